"""Deletes the state Secrets that nothing refers to. Old ones hold old passwords, and take quota."""

from collections import defaultdict
from collections.abc import Iterator

from hearth.api import names
from hearth.api.base import Json
from hearth.api.orders import Definition, TraversalContext
from hearth.api.resource import StackResource
from hearth.api.stack import Stack
from hearth.controllers.keys import STACK, Key
from hearth.controllers.runtime import Runtime
from hearth.engine.resource.resource_status import status_lost
from hearth.kube.informer import Name
from hearth.kube.state_secrets import Purpose, whole_of
from hearth.resources import snapshots

_EVERY = 4
"""Traversals after which a Stack is pruned even though it has not come to rest."""


def request(runtime: Runtime, root: Stack) -> None:
    number = root.status.traversal.number if root.status.traversal else 0
    runtime.to_prune.setdefault((root.namespace, root.name), number)


def find_leftovers(runtime: Runtime, page: list[Json]) -> None:
    """Find what an earlier operator did not get to, given some state Secrets' metadata."""
    by_root: dict[Name, list[Json]] = defaultdict(list)
    for metadata in page:
        by_root[metadata["namespace"], names.root_of(metadata["name"])].append(metadata)
    for name, secrets in by_root.items():
        root = runtime.stacks.get(*name)
        if root and _unused(runtime, root, secrets):
            request(runtime, root)
            runtime.wake_stack(*name)


async def prune_if_due(runtime: Runtime, root: Stack) -> None:
    """Delete the root's unused state Secrets, if that was requested.

    Call it before the reconcile stores anything that the status does not name yet.
    """
    key, traversal = Key(STACK, root.namespace, root.name), root.status.traversal
    if not root.status.running:
        await runtime.write_ahead.prune(root)
    since = runtime.to_prune.get((root.namespace, root.name))
    if since is None or traversal is None or root.deleting:
        return
    if traversal.running and traversal.number < since + _EVERY:
        return
    memo = runtime.traversals.get((root.namespace, root.name))
    if memo and memo.written_over == root.metadata.resource_version:
        return  # A status that got no answer may still land, and name what looks unused.
    # A child stores properties before the order that names them, so none may run meanwhile.
    async with runtime.queue.alone(key):
        # A stale list does no harm: it lacks the newest, and each delete names a UID.
        secrets = await runtime.state_secrets.owned_by((root.namespace, root.name), recent=True)
        for metadata in _unused(runtime, root, secrets):
            await runtime.state_secrets.discard(metadata)
    runtime.to_prune.pop((root.namespace, root.name), None)
    if traversal.running:
        request(runtime, root)


def _unused(runtime: Runtime, root: Stack, secrets: list[Json]) -> list[Json]:
    status, ledger = root.status, root.status.ledger
    stacks = [root, *runtime.stacks.below(root.namespace, root.name)]
    resources = runtime.resources.below(root.namespace, root.name)
    running = any(each.status.running for each in stacks)
    used = {ledger.wanted, ledger.applied, *(each.definition for each in status.snapshots)}
    used |= {each.definition for each in ledger.changes}
    used |= {status.gate.plan, status.gate.permit} if status.gate else set()
    used |= {each.status.outputs_secret for each in stacks}
    used |= {each for name in used for each in ledger.renderings.get(name, ())}
    for definition in filter(None, _definitions(stacks, resources)):
        used |= {definition.secret, definition.rendering}
    for context in _contexts(stacks, resources):
        used |= {context.definition, context.moves}
    for resource in resources if running else ():
        if (current := resource.status.current) and current.traits.composite:
            used.update(current.data.get("files", {}).values())  # To undo a rejected `verify`.
    purposes = [Purpose.DEFINITION]
    # After a restore from a backup, the statuses do not say yet what is referred to.
    if not (ledger.inherited or any(map(status_lost, resources))):
        purposes.append(Purpose.PROPERTIES)
        if not running:  # What is rendered ahead, or waits for approval, is not named anywhere yet.
            purposes.append(Purpose.RENDERING)
        # Work under way, which a failure leaves too, may be about to refer to one of these.
        if not (ledger.failure or running):
            purposes += [Purpose.OUTPUTS, Purpose.SNAPSHOT]
    pinned = tuple(snapshots.prefix(root.name, each.name, each.epoch) for each in status.snapshots)
    return [
        each
        for each in secrets
        if each.get("labels", {}).get(names.PURPOSE_LABEL) in purposes
        and (name := whole_of(each["name"])) not in used
        and not name.startswith(pinned)
    ]


def _definitions(
    stacks: list[Stack], resources: list[StackResource]
) -> Iterator[Definition | None]:
    for each in resources:
        yield each.spec.definition
        yield each.status.work.undo_to if each.status.work else None
        for instance in (*each.status.instances, *each.status.former):
            yield from (instance.definition, instance.pending)
    yield from (each.spec.parent.definition for each in stacks if each.spec.parent)


def _contexts(stacks: list[Stack], resources: list[StackResource]) -> Iterator[TraversalContext]:
    """The root's traversal, and those whose orders are still being carried out."""
    yield from (each.spec.order.traversal for each in resources if each.result is None)
    for stack in stacks:
        order, own = stack.spec.parent, stack.status.traversal
        if own and (own.running or order is None):
            yield own
        if order and (own is None or own.order != order.key):
            yield order.traversal
