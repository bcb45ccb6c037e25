"""The write-ahead log of orders, which lets objects be applied before their StackResources exist.

The first orders of many new resources go into one state Secret. Their StackResources then start
out in the cache alone, and each is created with its first status. After a crash those that are
missing go into the cache again, where they are replayed like any order that is not acknowledged.
"""

import contextlib
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from hearth.api import names
from hearth.api.base import Json
from hearth.api.resource import ResourceSpec, StackResource
from hearth.api.stack import Stack
from hearth.kube.api import SECRETS, Api
from hearth.kube.errors import ApiError, NotFound, PassingFault
from hearth.kube.informer import Name
from hearth.kube.state_secrets import Purpose, StateSecrets, Unreadable, secret_name, whole_of
from hearth.kube.store import Store, owned_metadata
from hearth.kube.tasks import all_of

log = logging.getLogger(__name__)


class _State(Enum):
    SENT = auto()
    UNANSWERED = auto()
    KNOWN = auto()


@dataclass
class _Entry:
    """One state Secret of orders."""

    resources: set[str]
    state: _State


class WriteAhead:
    def __init__(
        self, api: Api, stacks: Store[Stack], resources: Store[StackResource], secrets: StateSecrets
    ) -> None:
        self._api, self._stacks, self._resources, self._secrets = api, stacks, resources, secrets
        self._entries: dict[Name, dict[str, _Entry]] = {}
        self.fewest = 16
        """Fewer orders than this do not repay the writes that make and delete a Secret."""

    def _of(self, root: Stack) -> dict[str, _Entry]:
        return self._entries.get((root.namespace, root.name), {})

    def _add(self, root: Stack, secret: str, entry: _Entry) -> None:
        self._entries.setdefault((root.namespace, root.name), {})[secret] = entry

    def stage(self, root: Stack, name: str, spec: ResourceSpec) -> bool:
        """Put a new StackResource into the cache alone. False if its place is taken."""
        if self._stacks.get(root.namespace, root.name) is None:
            return False
        if self._resources.get(root.namespace, name):
            return False
        metadata = owned_metadata(root, name) | {"generation": 1}
        self._resources.stage(StackResource.model_validate({"metadata": metadata, "spec": spec}))
        return True

    async def store(self, root: Stack, specs: Mapping[str, ResourceSpec]) -> bool:
        """Store these orders in one write. False if that is refused, as by a quota."""
        await self.prune(root)
        document = {name: spec.to_json() for name, spec in specs.items()}
        suffix = names.short_hash(*((name, spec.order) for name, spec in specs.items()), length=16)
        secret, entry = (
            secret_name(root.name, Purpose.ORDERS, suffix),
            _Entry({*specs}, _State.SENT),
        )
        self._add(root, secret, entry)
        try:
            await self._secrets.store(root, Purpose.ORDERS, secret, document)
        except PassingFault:
            entry.state = _State.UNANSWERED
            raise
        except ApiError:
            entry.state = _State.KNOWN
            return False
        entry.state = _State.KNOWN
        return True

    async def read_unanswered(self, namespace: str, name: str) -> None:
        """If a write that got no answer took effect, its orders stand, as a crash would find."""
        if root := self._stacks.get(namespace, name):
            for secret, entry in list(self._of(root).items()):
                if entry.state is _State.UNANSWERED:
                    specs = await self._load(root, secret)
                    if entry.state is _State.UNANSWERED:
                        entry.state = _State.KNOWN
                        self._replay(root, specs.items())

    async def resume(self, secrets: Iterable[Json]) -> None:
        """Take up the orders that an earlier operator left, given state Secrets' metadata."""
        found: list[tuple[Stack, str, ResourceSpec]] = []
        for metadata in secrets:
            secret, marks = metadata["name"], metadata.get("annotations", {})
            root = self._stacks.get(metadata["namespace"], names.root_of(secret))
            is_log = metadata.get("labels", {}).get(names.PURPOSE_LABEL) == Purpose.ORDERS
            if root and is_log and secret == whole_of(secret):
                specs = await self._load(root, secret)
                self._add(root, secret, _Entry({*specs}, _State.KNOWN))
                found += [(root, *each) for each in specs.items() if _mark(each[0]) not in marks]
        for root, name, spec in sorted(found, key=lambda each: -each[2].order.traversal.epoch):
            self._replay(root, [(name, spec)])

    async def _load(self, root: Stack, secret: str) -> dict[str, ResourceSpec]:
        try:
            document = await self._secrets.find(root, secret) or {}
            return {name: ResourceSpec.model_validate(spec) for name, spec in document.items()}
        except (Unreadable, ValueError, AttributeError):
            log.error("the orders in the state Secret %s/%s are damaged", root.namespace, secret)
            return {}

    def _replay(self, root: Stack, specs: Iterable[tuple[str, ResourceSpec]]) -> None:
        for name, spec in specs:
            # A traversal that completed has had the answers to all orders up to its own.
            spent = spec.order.traversal.epoch <= root.status.ledger.baseline
            ours = spec.order.stack_uid == root.metadata.uid and name.startswith(f"{root.name}.")
            if ours and not spent:
                self.stage(root, name, spec)

    async def strike_out(self, root: Stack, name: str) -> None:
        """Before a StackResource is removed: see that no restart replays its first order."""
        for secret, entry in list(self._of(root).items()):
            if name in entry.resources:
                # Unlike a new Secret, this gets past a quota and a terminating namespace.
                patch = {"metadata": {"annotations": {_mark(name): name}}}
                with contextlib.suppress(NotFound):
                    await self._api.patch(SECRETS, root.namespace, secret, patch)
                entry.resources.discard(name)

    async def prune(self, root: Stack) -> None:
        """Delete the Secrets all of whose orders are in StackResources by now."""

        async def delete(secret: str) -> None:
            await self._secrets.remove(root, secret)
            self._of(root).pop(secret, None)

        spent = [secret for secret, entry in self._of(root).items() if self._is_spent(root, entry)]
        await all_of(map(delete, spent))
        if not self._of(root):
            self._entries.pop((root.namespace, root.name), None)

    def _is_spent(self, root: Stack, entry: _Entry) -> bool:
        cached = (self._resources.get(root.namespace, each) for each in entry.resources)
        return entry.state is _State.KNOWN and all(each.stored for each in cached if each)

    def forget(self, root: Stack) -> None:
        """The root is gone, or has moved to a shard that takes up its orders."""
        self._entries.pop((root.namespace, root.name), None)
        for each in self._resources.below(root.namespace, root.name):
            if not each.stored:
                self._resources.unstage(each)


def _mark(resource: str) -> str:
    return f"{names.REMOVED_PREFIX}{names.short_hash(resource, length=16)}"
