"""Who may take, keep or delete a thing that several resources of one root Stack name.

The types ask, since only an object's own annotation says for certain who has it.
"""

from collections.abc import Iterator

from hearth.api import names
from hearth.api.orders import TraversalContext
from hearth.api.resource import Instance, StackResource
from hearth.api.states import Action
from hearth.engine.resource import inventory
from hearth.engine.stack.view import View


def around(view: View, resource: StackResource) -> list[StackResource]:
    """The StackResources of the nested stacks that contain the resource, nearest first."""
    above = names.levels_of(resource.name)[1:]
    return list(filter(None, (view.resource(each) for each in above)))


def on_its_way_out(view: View, resource: StackResource) -> bool:
    """Whether the resource, or a nested stack around it, is being dropped or replaced."""
    for above in around(view, resource):
        if above.status.current and not above.status.current.traits.composite:
            return True  # Its nested stack has been replaced by a plain resource.
    return view.is_dropped(resource.name)


def _reads(reader: Instance, instance: Instance) -> bool:
    if not instance.traits.patient:
        return reader.identity == instance.identity
    # A provider chooses the id, so the identity says nothing about it.
    named = reader.definition.type, reader.definition.external_id
    return named == (instance.definition.type, instance.physical_id)


def still_read(view: View, resource: StackResource, instance: Instance) -> bool:
    """Whether another resource goes on naming the instance's thing as its `external_id`."""
    return not view.root.deleting and any(
        (current := each.status.current)
        and _reads(current, instance)
        and each.name != resource.name
        and not on_its_way_out(view, each)
        for each in view.readers()
    )


def held_elsewhere(view: View, resource: StackResource, instance: Instance) -> bool:
    """Whether a provider gave another resource the same thing, which is then that one's to delete.

    It is if that resource stays, or had it first: two that both go never leave it to each other.
    It also is if that resource has released it, and may be gone.
    """
    if str(instance.incarnation) in inventory.released(resource):
        return True
    thing = instance.definition.type, instance.physical_id
    for other in view.holders(instance.physical_id):
        for each in other.status.instances if other.name != resource.name else ():
            if (each.definition.type, each.physical_id) != thing or each.definition.external_id:
                continue
            if _seniority(each) < _seniority(instance):
                return True
            in_use = each is other.status.current and each.completed and not view.root.deleting
            if in_use and not on_its_way_out(view, other):
                return True
    return False


def awaiting_cleanup(view: View, instance: Instance) -> Iterator[tuple[StackResource, int]]:
    """The resources and incarnations that it has moved from, and that have yet to let it go."""
    for place in instance.moved_from:
        source = view.resource(place.resource)
        held = inventory.find(source.status, place.incarnation) if source else None
        if source and held and held.physical_id == instance.physical_id:
            in_use = held is source.status.current and not view.root.deleting
            if not in_use or on_its_way_out(view, source):
                yield source, place.incarnation


def lives_on(view: View, resource: StackResource, instance: Instance) -> bool:
    """Whether another resource goes on with its thing, as after a move that was interrupted."""
    if instance.traits.patient:
        return held_elsewhere(view, resource, instance)
    if not instance.traits.lasting:  # Nothing would be lost, so it is not worth the search.
        return False
    made = inventory.origin(resource.name, instance)
    return any(
        (current := other.status.current)
        and other.name != resource.name
        and inventory.origin(other.name, current) == made
        and current.created_in == instance.created_in
        and not on_its_way_out(view, other)
        for other in view.holders(instance.identity)
    )


def has_other_holder(view: View, resource: StackResource, instance: Instance) -> bool:
    """Whether its thing has moved, or moved back, to a resource that stays."""
    return lives_on(view, resource, instance) or any(
        (current := other.status.current)
        and other.name != resource.name
        and current.identity == instance.identity
        and not on_its_way_out(view, other)
        for other in view.holders(instance.identity)
    )


def _seniority(instance: Instance) -> tuple[int, int]:
    """A sort key for claims on one thing: the oldest first, then the one that moved most."""
    return instance.created_in, -len(instance.moved_from)


def may_take(view: View, instance: Instance, holder: StackResource, incarnation: int) -> bool:
    """Whether `instance` may have the thing that is that incarnation of `holder`."""
    current, held = holder.status.current, inventory.find(holder.status, incarnation)
    if holder.acknowledged and not (current and current.incarnation == incarnation):
        return True
    if instance.arriving and held and inventory.origin(holder.name, held) == instance.moved_from[0]:
        return True
    return on_its_way_out(view, holder)


def is_taking_back(view: View, taker: StackResource) -> bool:
    """Whether the taker returns to an earlier definition, in which the thing was its own."""
    context, lost = taker.spec.order.traversal, names.HANDED_OVER in taker.annotations
    reverted = lost and context.definition == view.root.status.ledger.applied != ""
    return reverted or context.action in (Action.ROLLBACK, Action.RESTORE)


def held_at_baseline(view: View, holder: str, incarnation: int, context: TraversalContext) -> bool:
    """Whether that resource had the thing when a traversal last completed."""
    resource = view.resource(holder)
    held = inventory.find(resource.status, incarnation) if resource else None
    return held is not None and 0 < held.created_in <= context.baseline


def other_holders(
    view: View, resource: StackResource, instance: Instance, uid: str
) -> Iterator[tuple[StackResource, Instance]]:
    """The other instances that have managed the object with that UID."""
    # A cluster-scoped object has as many identities as its manifests name namespaces.
    for other in (*view.holders(instance.identity), *view.holders(uid)):
        own = other.name == resource.name
        for each in other.status.instances:
            same = each.data.get("uid") == uid or (not own and each.identity == instance.identity)
            itself = own and each.incarnation == instance.incarnation
            if same and not itself and each.completed and each.latest.external_id is None:
                yield other, each


def heir(
    view: View, resource: StackResource, instance: Instance, uid: str
) -> tuple[StackResource, Instance] | None:
    """The resource to hand an object to instead of deleting it: one that uses it, or may again."""
    if view.root.deleting:
        return None
    final = view.root.status.ledger.committed >= resource.spec.order.traversal.epoch
    for other, each in other_holders(view, resource, instance, uid):
        if not final or (each is other.status.current and not on_its_way_out(view, other)):
            return other, each
    return None
