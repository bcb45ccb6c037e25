"""Bookkeeping of the things that one resource stands for: current, retired and former."""

from hearth.api import names
from hearth.api.orders import Definition, Place, TraversalContext
from hearth.api.resource import Instance, Inventory, StackResource
from hearth.api.states import Hook
from hearth.engine.resource.outcomes import Identity, Learned

_PLACES_KEPT = 10


def find(inventory: Inventory, incarnation: int | None) -> Instance | None:
    everything = [*inventory.instances, *inventory.former]
    return next((each for each in everything if each.incarnation == incarnation), None)


def handles(inventory: Inventory) -> set[str]:
    """The identities, UIDs and provider ids by which two resources can share an instance."""
    found: set[str] = set()
    for each in inventory.instances:
        given = each.physical_id if each.traits.patient else each.data.get("uid")
        found.update(filter(None, (each.identity, given)))
    return found


def settled(instance: Instance) -> bool:
    """Whether its definition is in place, with nothing unfinished or in doubt."""
    unfinished = instance.pending or instance.owed or instance.suspect or instance.suspended
    return instance.completed and instance.applied and not unfinished


def untested(instance: Instance | None) -> bool:
    """Whether it is a check that a rollback has accepted as it stood when its run did not pass.

    That happens when there is nothing to go back to, as after a mark.
    """
    return bool(instance and instance.unpassed and instance.unpassed == instance.definition.digest)


def written_in(instance: Instance, epoch: int) -> bool:
    """Whether that traversal has created or updated it."""
    return epoch in (instance.created_in, instance.changed_in)


def learn(instance: Instance, learned: Learned) -> None:
    """Record on the instance what its type has reported."""
    for name in ("physical_id", "applied", "adopted", "durable", "finished", "uncommitted"):
        if (value := getattr(learned, name)) is not None:
            setattr(instance, name, value)
    if learned.owed:
        require_hooks(instance, *learned.owed)
    if learned.data:
        merged = instance.data | learned.data
        instance.data = {key: value for key, value in merged.items() if value is not None}


def require_hooks(instance: Instance, *hooks: Hook) -> None:
    order = (Hook.VERIFY, Hook.POST_CREATE, Hook.POST_UPDATE)
    instance.owed = [hook for hook in order if hook in hooks or hook in instance.owed]


def _last_accepted(inventory: Inventory) -> int | None:
    """The instance that a rejected `verify` would return to."""
    if current := inventory.current:
        return current.incarnation if current.completed else current.replaces
    return inventory.former[-1].incarnation if inventory.former else None


def _without(instances: list[Instance], unwanted: Instance) -> list[Instance]:
    return [each for each in instances if each is not unwanted]


def retire(inventory: Inventory, epoch: int) -> None:
    if current := inventory.current:
        current.used_through = max(current.used_through, epoch - 1)
        inventory.retired.append(current)
        inventory.current = None


def admit(inventory: Inventory, target: Definition, identity: Identity, epoch: int) -> Instance:
    """Record a new instance as current, before anything is made."""
    replaces = _last_accepted(inventory)
    retire(inventory, epoch)
    inventory.current = Instance(
        incarnation=inventory.incarnations,
        identity=identity.key,
        definition=target,
        data=dict(identity.data),
        traits=identity.traits,
        created_in=epoch,
        used_through=epoch,
        replaces=replaces,
        owed=[Hook.POST_CREATE],
    )
    if replaces is not None:
        require_hooks(inventory.current, Hook.VERIFY, Hook.POST_UPDATE)
    inventory.incarnations += 1
    return inventory.current


def origin(resource: str, instance: Instance) -> Place:
    """The resource and incarnation under which the instance was first created."""
    here = Place(resource=resource, incarnation=instance.incarnation)
    return instance.moved_from[0] if instance.moved_from else here


def released(resource: StackResource) -> list[str]:
    """Its incarnations whose things another resource has taken over, and then released."""
    return resource.annotations.get(names.RELEASED, "").split()


def stack_name(name: str, resource: StackResource | None) -> str:
    """`OS::stack_name` in a nested stack. It survives a move, since names are built from it."""
    current = resource.status.current if resource else None
    return origin(name, current).resource if current else name


def move_in(inventory: Inventory, source: Instance, place: Place, epoch: int) -> Instance:
    """Record the instance that is at `place` as current here too, before it is taken over."""
    retire(inventory, epoch)
    moved = inventory.current = source.draft()
    # Identities can derive from the number, so a successor's must be above the source's.
    moved.incarnation = max(inventory.incarnations, source.incarnation)
    inventory.incarnations = moved.incarnation + 1
    places = [*source.moved_from, place]
    moved.moved_from = [places[0], *places[1:][-_PLACES_KEPT:]]
    moved.used_through, moved.replaces, moved.lingering = epoch, None, []
    moved.arriving, moved.suspect = True, True
    moved.moved_away = moved.deleted = False
    return moved


def reinstate(inventory: Inventory, instance: Instance, epoch: int) -> None:
    """Make a predecessor current again, and retire the current instance."""
    retire(inventory, epoch)
    inventory.retired = _without(inventory.retired, instance)
    inventory.former = _without(inventory.former, instance)
    inventory.current, instance.moved_away = instance, False


def revive(inventory: Inventory, instance: Instance, epoch: int) -> None:
    """`reinstate`, as a change that is observed and passes the update hooks."""
    replaces = _last_accepted(inventory)
    reinstate(inventory, instance, epoch)
    instance.replaces = None if replaces == instance.incarnation else replaces
    instance.suspect, instance.condemned = True, False
    require_hooks(instance, Hook.POST_UPDATE, *([] if instance.replaces is None else [Hook.VERIFY]))


def forget(inventory: Inventory, instance: Instance, epoch: int, *, remember: bool = False) -> None:
    """Drop an instance that no longer exists, or never did."""
    inventory.retired = _without(inventory.retired, instance)
    if remember and instance.completed:
        instance.used_through = max(instance.used_through, epoch - 1)
        # The oldest is the one that the last good definition used; the newest undoes a `verify`.
        inventory.former = [*inventory.former[:1], instance]
    if inventory.current is instance:
        inventory.current = None
        predecessor = find(inventory, instance.replaces)
        if not instance.completed and predecessor and predecessor in inventory.retired:
            reinstate(inventory, predecessor, epoch)


def predecessor_for(
    inventory: Inventory, target: Definition, context: TraversalContext, *, returning: bool
) -> Instance | None:
    """The earlier instance to go back to, rather than changing the current one or making a copy."""
    current = inventory.current
    candidates = [each for each in inventory.retired if each.completed and not each.condemned]
    candidates += [each for each in inventory.former if each.finished]
    candidates.sort(key=lambda each: -each.incarnation)
    usable = current is not None and current.completed
    if current is None or not usable or current.definition.digest != target.digest:
        for each in candidates:
            if each.definition.digest == target.digest:
                return each
    if returning and (current is None or current.created_in > context.committed):
        for each in candidates:
            if each.created_in <= context.committed <= each.used_through:
                same = current and usable and current.definition.digest == target.digest
                return None if same else each
    return None


def needs_copy(resource: StackResource) -> bool:
    """Whether the inventory needs a copy in `hearth.dev/facts` to survive a lost status."""
    status, current = resource.status, resource.status.current
    # Work that goes on unhindered is soon done, and is not worth a write.
    held_up = status.pending_hook or not status.work
    if current is None or status.incarnations > 1:
        # With no copy, a resource is taken to have made what its spec says.
        return status.incarnations > 1 or bool(held_up)
    behind = current.owed or current.definition.digest != resource.spec.definition.digest
    unusual = current.durable or current.finished or current.adopted or current.pending
    return bool(unusual or current.moved_from or (held_up and behind))
