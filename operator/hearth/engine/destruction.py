"""The one gate that every delete and every replacement passes."""

from dataclasses import dataclass
from enum import Enum, auto

from hearth.api.orders import Policy, TraversalContext
from hearth.api.resource import Instance, Traits
from hearth.api.states import Action


class Ground(Enum):
    """The reason for deleting or replacing an instance."""

    DROPPED = auto()
    """The definition no longer has its resource, or the Stack is being deleted."""
    REPLACED = auto()
    """It is a predecessor, and its replacement has passed this gate on one of the grounds below."""
    SCALED_DOWN = auto()
    """A StatefulSet with `whenScaled: Delete` has fewer Pods, and their claims are to go."""
    CHANGED = auto()
    """The template changed its name, its kind, or a field that cannot change."""
    MARKED = auto()
    """Someone marked it unhealthy."""
    MOVED = auto()
    """Another resource takes it over."""
    UNDONE = auto()
    """It took another's place in a change that is being taken back."""
    ROLLBACK = auto()
    """A rollback cannot take back a change that was made to it in place."""
    FAILED = auto()
    """It is broken, and `retry` or `converge` would make another."""
    LEFTOVER = auto()
    """Its creation failed, and there are attempts left."""


class Fate(Enum):
    DELETE = auto()
    RELEASE = auto()
    """It leaves the Stack, and stays in the world."""


@dataclass(frozen=True)
class Refused:
    reason: str


def decide(
    instance: Instance,
    ground: Ground,
    policy: Policy,
    context: TraversalContext,
    *,
    same_name: bool = False,
) -> Fate | Refused:
    """Whether the instance is deleted or released on this ground, or why neither is allowed.

    `same_name` says that its successor cannot exist beside it.
    """
    retained = policy.retain or instance.retain
    if ground in (Ground.DROPPED, Ground.REPLACED):
        stays = retained or context.abandon or _kept_for_heir(instance, context)
        return Fate.RELEASE if stays else Fate.DELETE
    if ground is Ground.SCALED_DOWN:
        return Fate.RELEASE if context.action is Action.ROLLBACK else Fate.DELETE
    if instance.definition.external_id is not None and ground is not Ground.LEFTOVER:
        reason = "it is external, so Hearth does not replace it"
        return Refused(reason) if same_name else Fate.RELEASE
    if same_name and retained:
        return Refused("replacing it under a fixed name would delete what deletion_policy retains")
    if ground in (Ground.MOVED, Ground.UNDONE):
        return Fate.DELETE
    at_stake = _data_at_stake(instance, ground, policy, context, same_name=same_name)
    if ground is Ground.ROLLBACK and at_stake:
        return Refused(
            f"it {at_stake}, so going back does not replace it; apply a spec that fits it"
        )
    if policy.recreate or (ground is Ground.ROLLBACK and _uncommitted(instance, context)):
        return Fate.DELETE
    if at_stake and instance.traits.composite:
        return Refused("that deletes all that its nested stack holds, so it needs `recreate: true`")
    if at_stake:
        return Refused(
            f"it {at_stake}, so it is replaced only with `recreate: true`, and the new one "
            "starts without that data"
        )
    by_default = instance.traits.disposable and policy.recreate is None
    if same_name and not (ground is Ground.MARKED or by_default):
        return Refused(f"its name is fixed, so replacing it means {_consent(instance, policy)}")
    return Fate.DELETE


def holds_data(instance: Instance, policy: Policy) -> bool:
    return instance.traits.holds_data if policy.holds_data is None else policy.holds_data


def may_hold_data(instance: Instance, policy: Policy) -> bool:
    """As `holds_data`, but also true of a custom resource and of a StatefulSet."""
    traits = instance.traits
    unsure = policy.holds_data is None and (traits.may_hold_data or traits.data_by_name)
    return unsure or holds_data(instance, policy)


def irreplaceable(instance: Instance, policy: Policy) -> bool:
    """Whether it cannot, or must not, simply be made again."""
    lasting = instance.traits.lasting and policy.holds_data is None
    return holds_data(instance, policy) or lasting or instance.retain or instance.moved_away


def add_protection(instance: Instance, known: Traits) -> None:
    """Add the data traits that its type reports now. None is ever taken away."""
    kinds = ("holds_data", "may_hold_data", "data_by_name")
    gained = {name: True for name in kinds if getattr(known, name)}
    instance.traits = instance.traits.model_copy(update=gained)


def _uncommitted(instance: Instance, context: TraversalContext) -> bool:
    return instance.created_in > context.committed and not instance.adopted


def _kept_for_heir(instance: Instance, context: TraversalContext) -> bool:
    """Whether it gave up its place for a move. Where its heir goes too, that may never take it."""
    undone = context.action is Action.ROLLBACK and not context.committed
    all_go = undone or context.action is Action.DELETE
    return instance.moved_away and not (instance.traits.composite or all_go)


def _data_at_stake(
    instance: Instance,
    ground: Ground,
    policy: Policy,
    context: TraversalContext,
    *,
    same_name: bool,
) -> str | None:
    """A phrase such as "holds data", if a replacement on this ground could lose data."""
    traits = instance.traits
    # What a provider has not managed to make holds nothing, though it may have been given an id.
    made = instance.completed or (instance.applied if traits.patient else instance.physical_id)
    if not made or policy.holds_data is False:
        return None
    if holds_data(instance, policy) or (traits.data_by_name and not same_name):
        return "holds data"
    unasked = ground in (Ground.FAILED, Ground.LEFTOVER)
    if ground is Ground.ROLLBACK:
        unasked = not _uncommitted(instance, context)
    elif ground is Ground.CHANGED:
        unasked = context.action is Action.RESTORE
    if traits.may_hold_data and unasked:
        return "is a custom resource and may hold data (`holds_data: false` says otherwise)"
    return None


def _consent(instance: Instance, policy: Policy) -> str:
    """The end of a refusal: what the replacement would cost, and how to allow it."""
    if policy.holds_data is None and instance.traits.data_by_name:
        return "deleting it and its Pods first: allow that with `recreate: true`; its claims stay"
    if may_hold_data(instance, policy):
        return "deleting it first, with any data that it holds: allow that with `recreate: true`"
    return (
        "deleting it first: allow that with `recreate: true`, or leave out metadata.name to have "
        "the new one made beside it"
    )
