"""Makes a StackResource or child Stack again, with all it knew, after someone deleted it.

Its content goes into a state Secret before the finalizer is released, so a crash loses nothing.
"""

import contextlib
import logging
from typing import Any

from hearth.api import names
from hearth.api.base import Json, Object
from hearth.api.orders import Verb
from hearth.api.resource import StackResource
from hearth.api.stack import Stack
from hearth.api.states import Action
from hearth.controllers.boundary import Boundary
from hearth.controllers.keys import STACK, Key
from hearth.controllers.runtime import Runtime
from hearth.kube.api import version_number
from hearth.kube.errors import NamespaceTerminating
from hearth.kube.state_secrets import Purpose, Unreadable, secret_name, whole_of
from hearth.kube.store import Store, owned_metadata

log = logging.getLogger(__name__)


def _store(runtime: Runtime, key: Key) -> Store[Any]:
    return runtime.stacks if key.kind == STACK else runtime.resources


def _prefix(key: Key) -> str:
    return secret_name(names.root_of(key.name), Purpose.STASH, f"{names.short_hash(*key)}-")


def _spent(subject: Object) -> bool:
    """Whether it stands for nothing any more, so that its deletion is our own doing."""
    if isinstance(subject, StackResource):
        removing = subject.spec.order.verb in (Verb.DELETE, Verb.CLEAN)
        idle = subject.result is not None and not subject.status.instances
        return idle and (removing or names.FINALIZER not in subject.metadata.finalizers)
    assert isinstance(subject, Stack)
    order = subject.spec.parent
    return order is None or (
        order.action is Action.DELETE and subject.status.state == "DELETE_COMPLETE"
    )


def _held_only_by_us(subject: Object) -> bool:
    return subject.metadata.finalizers == [names.FINALIZER] and not _spent(subject)


def note_deletion(runtime: Runtime, key: Key, lost: Object) -> None:
    """Have an object that vanished made again, as when someone removed its finalizer."""
    root = runtime.root_of(lost)
    if root and not root.deleting and not _spent(lost):
        runtime.recreating.setdefault(key, lost)


def underway(runtime: Runtime, root: Stack) -> bool:
    """Whether any object under this root is being made again."""
    return any(
        key.namespace == root.namespace and names.root_of(key.name) == root.name
        for key in runtime.recreating
    )


async def resume(runtime: Runtime, secrets: list[Json]) -> None:
    """Pick up what an earlier operator left half done, given state Secrets' metadata."""
    found = (each for each in secrets if each["labels"][names.PURPOSE_LABEL] == Purpose.STASH)
    for metadata in sorted(found, key=lambda each: version_number(each["resourceVersion"])):
        root = runtime.stacks.get(metadata["namespace"], names.root_of(metadata["name"]))
        try:
            stash = root and await runtime.state_secrets.find(root, whole_of(metadata["name"]))
        except Unreadable:
            continue
        if root and stash:
            model = Stack if stash["kind"] == STACK else StackResource
            subject = model.model_validate(stash["object"])
            key = Key(stash["kind"], root.namespace, subject.name)
            if names.root_of(subject.name) == root.name != subject.name:
                runtime.recreating[key] = subject
                runtime.queue.add(key)


async def recreate_if_deleted(runtime: Runtime, key: Key, boundary: Boundary) -> None:
    store, root_name = _store(runtime, key), names.root_of(key.name)
    present = store.get(key.namespace, key.name)
    doomed = present is not None and present.deleting and key.name != root_name
    if not doomed and key not in runtime.recreating:
        return
    root = runtime.stacks.get(key.namespace, root_name)
    if root and not root.deleting:
        # The garbage collector's marks can reach us before the root's deletion does.
        root = (await runtime.barrier.root(key.namespace, root_name)).value
    stashed = key in runtime.recreating and (present is None or not doomed)
    try:
        if root and stashed:
            await _restore(runtime, key, root, present)
        # While someone else's finalizer holds it, it goes on working as it is.
        elif root and not root.deleting and present and _held_only_by_us(present):
            runtime.recreating[key] = present
            if await _stash(runtime, key, root, present, boundary):
                await store.release(present)
                await _restore(runtime, key, root, None)
    except NamespaceTerminating:
        pass
    if runtime.recreating.pop(key, None):
        for each in (root_name, *(s.name for s in runtime.stacks.below(key.namespace, root_name))):
            runtime.wake_stack(key.namespace, each)


async def _stash(
    runtime: Runtime, key: Key, root: Stack, present: Object, boundary: Boundary
) -> bool:
    """Copy the object into a state Secret. If that fails, it stays and goes on working."""
    name = _prefix(key) + present.metadata.resource_version
    document = {"kind": key.kind, "object": present.to_json()}
    with (
        boundary.step("make it again after its deletion"),
        contextlib.suppress(NamespaceTerminating),
    ):
        await runtime.state_secrets.store(root, Purpose.STASH, name, document)
        return True
    return False


async def _restore(runtime: Runtime, key: Key, root: Stack, present: Any) -> None:
    store = _store(runtime, key)
    old: Any = runtime.recreating[key]
    if present is None:
        log.info("%s %s/%s was deleted by someone else, and is made again", *key)
        metadata = owned_metadata(root, key.name) | {"annotations": old.annotations}
        present = await store.create(metadata, old.spec.to_json())
    if present and not present.status.format and old.status.format:
        await store.write_status(present, old.status)
    for each in await runtime.state_secrets.owned_by((root.namespace, root.name)):
        if each["name"].startswith(_prefix(key)):
            await runtime.state_secrets.discard(each)
