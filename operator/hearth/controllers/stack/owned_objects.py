"""The StackResources, child Stacks and state Secrets of a root Stack: claimed, and deleted."""

import contextlib
import logging
from typing import Any

from hearth.api import names
from hearth.api.base import Json, Object
from hearth.api.stack import Stack
from hearth.controllers.changes import records
from hearth.controllers.keys import RESOURCE, Key
from hearth.controllers.runtime import Runtime
from hearth.engine.events import listed
from hearth.engine.stack.draft import StackDraft
from hearth.kube.api import SECRETS, Resource, Selection
from hearth.kube.errors import NotFound
from hearth.kube.state_secrets import Purpose, whole_of
from hearth.kube.store import Stale, Store, owned_metadata
from hearth.kube.tasks import all_of
from hearth.resources import snapshots

log = logging.getLogger(__name__)

ORPHAN_GRACE = 30.0
"""Seconds for which objects wait for their Stack, which a restore may create after them."""


async def claim(runtime: Runtime, draft: StackDraft) -> int:
    """Take over what carries this Stack's name: after a restore, or a move between shards.

    Returns the highest traversal number that any of it has seen.
    """
    root, ledger = draft.stack, draft.ledger
    # Every new Stack asks, and nearly always there is nothing to find. A consistent list would
    # prove no more than the server's cache does, since a restore may create them after the Stack.
    blank = root.status.traversal is None
    new = blank and not runtime.resources.below(root.namespace, root.name)
    labels = f"{names.STACK_LABEL}={root.name}"
    selection = Selection(runtime.resources.resource, root.namespace, labels, recent=new)
    # A shard that the Stack has left again must not take the members from the one that has it.
    if not blank and (await runtime.barrier.root(root.namespace, root.name)).value != root:
        raise Stale
    resources = await _members(runtime, root, selection)
    if resources or not blank:
        runtime.unclaimed.add((root.namespace, root.name))
        # Child Stacks first, or the old shard could take its resources' departure for their end.
        stacks = Selection(runtime.stacks.resource, root.namespace, labels)
        await _claim_all(runtime, root, runtime.stacks, await _members(runtime, root, stacks))
        await _claim_all(runtime, root, runtime.resources, resources)
        secrets = await runtime.state_secrets.owned_by((root.namespace, root.name))
        for metadata in secrets:
            await _relabel(runtime, root, SECRETS, metadata)
            if metadata["labels"].get(names.PURPOSE_LABEL) == Purpose.DEFINITION:
                # Any one has the salt, without which sensitive properties would all look changed.
                ledger.wanted = ledger.wanted or whole_of(metadata["name"])
        await runtime.write_ahead.resume(secrets)
        if blank:
            held = {each["name"] for each in secrets}
            draft.status.snapshots = await snapshots.recover(runtime.state_secrets, root, held)
    if runtime.awaits_claim(root):
        _let_members_run(runtime, root)
    ledger.shard = runtime.shard
    if blank:
        ledger.inherited = bool(resources)
    return max(
        (each["spec"]["order"]["traversal"].get("epoch", 0) for each in resources), default=0
    )


async def _members(runtime: Runtime, root: Stack, selection: Selection) -> list[Json]:
    found = await runtime.api.list(selection)
    return [each for each in found if each["metadata"]["name"].startswith(f"{root.name}.")]


async def _claim_all(runtime: Runtime, root: Stack, store: Store[Any], found: list[Json]) -> None:
    for body in found:
        store.put(await _relabel(runtime, root, store.resource, body["metadata"]) or body)


def _let_members_run(runtime: Runtime, root: Stack) -> None:
    runtime.unclaimed.discard((root.namespace, root.name))
    for each in runtime.resources.below(root.namespace, root.name):
        runtime.queue.add(Key(RESOURCE, root.namespace, each.name))
    for child in runtime.stacks.below(root.namespace, root.name):
        runtime.wake_stack(root.namespace, child.name)


async def _relabel(
    runtime: Runtime, root: Stack, resource: Resource, metadata: Json
) -> Json | None:
    wanted = owned_metadata(root, metadata["name"])
    patch: Json = {}
    if metadata["labels"].get(names.SHARD_LABEL, "") != runtime.shard:
        patch["labels"] = {names.SHARD_LABEL: runtime.shard or None}
    if not metadata.get("deletionTimestamp") and not root.deleting:
        if metadata.get("ownerReferences") != wanted["ownerReferences"]:
            patch["ownerReferences"] = wanted["ownerReferences"]
        if names.FINALIZER not in (finalizers := metadata.get("finalizers", [])):
            patch["finalizers"] = [*finalizers, names.FINALIZER]
    with contextlib.suppress(NotFound):
        if patch:
            return await runtime.api.patch(
                resource, root.namespace, metadata["name"], {"metadata": patch}
            )
    return None


async def delete_all(runtime: Runtime, namespace: str, name: str) -> None:
    """Remove all of a root Stack's own objects, and nothing that they stand for."""
    resources = runtime.resources.below(namespace, name)
    if left := [
        each.status.physical_id or each.name
        for each in resources
        if each.status.instances or not (each.stored or each.acknowledged)
    ]:
        log.warning(
            "Stack %s/%s is gone and has not deleted: %s", namespace, name, listed(left, 50)
        )
    removals = [(runtime.resources, each) for each in resources]
    members: list[tuple[Store[Any], Object]] = [*removals]
    members += [(runtime.stacks, each) for each in runtime.stacks.below(namespace, name)]
    for start in range(0, len(members), 16):
        await all_of(store.remove(each) for store, each in members[start : start + 16])
    await records.delete_all(runtime, namespace, name)
    for metadata in await runtime.state_secrets.owned_by((namespace, name)):
        await runtime.state_secrets.discard(metadata)


async def collect_orphans(runtime: Runtime, key: Key) -> float | None:
    """Release what a root Stack left behind when someone removed its finalizer."""
    members: list[Object] = [*runtime.resources.below(key.namespace, key.name)]
    members += runtime.stacks.below(key.namespace, key.name)
    # Only what is being deleted: the rest may be waiting for its Stack to be restored.
    doomed = bool(members) and all(each.deleting for each in members)
    name = key.namespace, key.name
    memo = runtime.orphans[name]
    if doomed or (memo.left_secrets and not members):
        memo.since = memo.since or runtime.now()
        if runtime.now() < memo.since + ORPHAN_GRACE:
            return runtime.seconds_until(memo.since + ORPHAN_GRACE)
        if not await runtime.stacks.exists(*name):
            await delete_all(runtime, *name)
    runtime.orphans.pop(name, None)
    return None
