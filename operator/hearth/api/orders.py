"""What a Stack tells a StackResource, and a StackResource its child Stack."""

from enum import StrEnum

from hearth.api.base import Model, empty_list, empty_map
from hearth.api.states import Action, Hook

NESTED_TYPE = "Hearth::Nested"
"""The type under which every nested template and group runs."""


class Verb(StrEnum):
    APPLY = "Apply"
    CLEAN = "Clean"
    DELETE = "Delete"
    CHECK = "Check"
    SUSPEND = "Suspend"
    RESUME = "Resume"
    SNAPSHOT = "Snapshot"


class Definition(Model):
    type: str
    """The resource type."""
    digest: str
    """Equal for equal definitions. Keyed with a secret when the properties are sensitive."""
    properties: str = ""
    """The resolved properties as JSON, unless they are in `secret`."""
    secret: str = ""
    """The state Secret that holds properties which are sensitive or large."""
    sensitive: bool = False
    """Whether the properties derive from something hidden."""
    missing: list[str] = empty_list()
    """The first few attributes that its properties read and that had no value."""
    rendering: str = ""
    """For a release: the state Secret that holds what its chart rendered."""
    external_id: str | None = None
    """The existing thing that this resource only reads."""


class Policy(Model):
    hooks: list[Hook] = empty_list()
    """Where to stop for approval."""
    restricted_actions: list[str] = empty_list()
    """`update` and `replace`, where the environment forbids them."""
    attempts: int | None = None
    """Tries in all when an action fails."""
    timeout: float | None = None
    """Seconds allowed for one try."""
    ready_when: str | None = None
    """CEL over the live object."""
    failed_when: str | None = None
    """CEL over the live object."""
    ignore_fields: list[str] = empty_list()
    """Fields set at creation, then left to others."""
    adopt: bool = False
    """Take over an existing object that no Stack owns."""
    adopt_exact: bool = False
    """Also remove the fields that its installer set and the manifest lacks."""
    shared: bool = False
    """Leave the object to another Stack or resource that has it, as with a chart's `crds/`."""
    successor: str = ""
    """The field manager that gets the object's fields when it is released."""
    kept_for: dict[str, str] = empty_map()
    """Annotations that the object gets when it is retained, and by which it is adopted again."""
    holds_data: bool | None = None
    """Overrides whether the thing counts as holding data."""
    recreate: bool | None = None
    """Allow delete-then-create, and the replacement of kinds that hold data."""
    replace: str | None = None
    """`always`: every change of its definition makes a new one beside the old."""
    retain: bool = False
    """Release instead of deleting."""
    pool: str = ""
    """For a group: those of one Stack that name the same pool roll as one."""


class TraversalContext(Model):
    """The part of a root traversal that reaches every resource below it."""

    id: str
    """A UUID, shared by the nested stacks that take part."""
    action: Action
    """CREATE, UPDATE, ROLLBACK, DELETE, CHECK, SUSPEND, RESUME, SNAPSHOT or RESTORE."""
    number: int
    """1, 2, ... for each Stack."""
    epoch: int = 0
    """The number of the root Stack's traversal, which the whole tree shares."""
    baseline: int = 0
    """The epoch of the last definition that completed, cleanup included."""
    committed: int = 0
    """The epoch of the last traversal that committed: what a rollback returns to."""
    definition: str = ""
    """The state Secret that holds the root's template, parameters and files."""
    moves: str = ""
    """The state Secret that lists the resources whose path this traversal changes."""
    converge: bool = False
    """Observe every resource, and replace what is broken."""
    renew: bool = False
    """Replace every resource that holds no data: the nested stack was marked unhealthy."""
    snapshot: str = ""
    """The snapshot to take or restore."""
    keep_marked: bool = False
    """Replace no resource that is marked unhealthy: a rollback skips the ChangePolicies."""
    abandon: bool = False
    """Release everything and delete nothing."""
    hurried: bool = False
    """The namespace is terminating: skip hooks and go on after failures."""

    def context(self) -> "TraversalContext":
        """A copy with only these fields, and none of a subclass's."""
        return TraversalContext(
            **{name: getattr(self, name) for name in TraversalContext.model_fields}
        )

    def mandate(self) -> "TraversalContext":
        """The earlier name of `context`, kept for programs that call it."""
        return self.context()


class Place(Model):
    resource: str
    """The StackResource's name."""
    incarnation: int
    """Which of its instances."""


class Order(Model):
    serial: int
    """Grows with each order to the same StackResource."""
    verb: Verb
    """What to do."""
    traversal: TraversalContext
    """The traversal that asks."""
    stack_uid: str
    """The UID of the Stack that asks. An order restored from a backup is not carried out."""
    incarnations: list[int] = empty_list()
    """For Clean: the predecessors to delete, or the current nested stack to commit."""
    hooks: list[Hook] = empty_list()
    """The breakpoints that annotations set when the order was given."""
    basis: int = 0
    """The sum of its dependencies' order serials. If that changes, the order is given again."""
    revisit: bool = False
    """Look at the resource even if its definition is unchanged."""
    moved_from: Place | None = None
    """For Apply: the instance that this resource takes over from another."""
    may_replace: bool = True
    """For Apply: false if the approved plan has no replacement for it."""
    vacated: bool = False
    """For Apply: all of this resource's data moves to others, so it may be replaced."""
    returns_to: int | None = None
    """For Apply: the predecessor to go back to, although its definition differs."""


Mandate = TraversalContext
"""The earlier name, kept for programs that import it."""
