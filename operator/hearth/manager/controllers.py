"""Puts the caches, the queue and the reconcilers together. How events arrive is not its concern."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from hearth.api import names
from hearth.api.base import Json
from hearth.controllers import recreation, resting, routing
from hearth.controllers.exposed import objects as exposed
from hearth.controllers.keys import NOTIFIER, RESOURCE, STACK, TEMPLATE, Key
from hearth.controllers.notifications.reconciler import NotifierReconciler
from hearth.controllers.resource import reconciler as resource
from hearth.controllers.resource_types import ResourceTypes
from hearth.controllers.runtime import Runtime, System
from hearth.controllers.stack import pruning
from hearth.controllers.stack import reconciler as stack
from hearth.controllers.templates.reconciler import TemplateReconciler
from hearth.kube import fence, partitions
from hearth.kube.api import Api, Selection, version_of
from hearth.kube.informer import name_of
from hearth.kube.store import Store
from hearth.manager.queue import WorkQueue

_UNTIL_LISTED = 0.5
_BATCH = 50
"""How many objects at rest are queued at once after a start."""
_BATCH_SECONDS = 1.0
"""How long a batch gives way to other work, at most."""


class Controllers:
    def __init__(
        self,
        api: Api,
        *,
        shard: str = "",
        namespaces: Sequence[str] = (),
        namespace: str = "default",
        manage_templates: bool = True,
        expose_groups: Sequence[str] = (),
        system: System | None = None,
    ) -> None:
        """`namespaces` are those to serve; `namespace` is the operator's own."""
        self.queue = WorkQueue(self._reconcile)
        self.runtime = runtime = Runtime(api, self.queue, shard, system or System())
        self.resource_types = ResourceTypes(runtime, namespace)
        runtime.barrier.types = self.resource_types.catch_up
        self.labels = f"{names.SHARD_LABEL}={shard}" if shard else f"!{names.SHARD_LABEL}"
        self.namespaces = list(namespaces) or [""]
        self._fence: Callable[[], None] | None = None
        self.in_doubt: set[str] = set()
        """The namespaces whose caches may be wrong. Nothing is reconciled there until a relist."""
        runtime.stacks.listeners.append(partial(routing.stack_changed, runtime))
        runtime.resources.listeners.append(partial(routing.resource_changed, runtime))
        runtime.templates.listeners.append(partial(routing.template_changed, runtime))
        runtime.stacks.listeners.append(runtime.notifiers.stack_changed)
        for store in self.stores:
            store.found_elsewhere = partial(routing.found_elsewhere, runtime)
        self.notifications = NotifierReconciler(runtime)
        self._templates = (
            TemplateReconciler(runtime, self.namespaces, expose_groups)
            if manage_templates
            else None
        )
        self._sweeping: asyncio.Task[None] | None = None

    @property
    def stores(self) -> tuple[Store[Any], ...]:
        return self.runtime.stacks, self.runtime.resources

    def would_serve(self, body: Json) -> bool:
        """Whether this is a Stack that one of this operator's replicas would reconcile."""
        in_reach = not {"", body["metadata"].get("namespace")}.isdisjoint(self.namespaces)
        return in_reach and self.runtime.stacks.accepts(body)

    def confine(self, share: partitions.Partitions, check: Callable[[], None]) -> None:
        """Before the start: leave all other partitions to other replicas. `check` is the fence."""
        self._fence = check
        for store in self.stores if share != partitions.ALL else ():
            store.serves = lambda namespace: partitions.of(namespace) in share
            store.shared = [Selection(store.resource, e, self.labels) for e in self.namespaces]

    async def _reconcile(self, key: Key) -> float | None:
        # The objects of exposed kinds, in every namespace, go with their StackTemplates.
        is_exposed = key.kind not in (STACK, RESOURCE, TEMPLATE, NOTIFIER)
        if not self.runtime.stacks.serves("" if is_exposed else key.namespace):
            return None
        if self._fence:  # This task may descend from a watch that is older than the share.
            fence.install(self._fence)
        if self.in_doubt & {"", key.namespace}:
            return _UNTIL_LISTED
        if key.kind == TEMPLATE and self._templates:
            return await self._templates.reconcile(key)
        if key.kind == NOTIFIER:
            return await self.notifications.reconcile(key)
        if is_exposed and self._templates:
            return await exposed.reconcile(self.runtime, self._templates.exposed, key)
        reconcile = stack.reconcile if key.kind == STACK else resource.reconcile
        return await reconcile(self.runtime, key)

    def hear(self, store: Store[Any], kind: str | None, body: Json) -> None:
        """Take in one event of a watch."""
        if kind == "DELETED":
            store.drop(name_of(body), version_of(body))
        else:
            store.put(body)

    async def relist(self, *only: str) -> None:
        for store in self.stores:
            await store.relist(
                Selection(store.resource, each, self.labels) for each in only or self.namespaces
            )

    async def start(self) -> None:
        """No decision is made before the caches hold everything that exists."""
        await self.relist()
        self.runtime.listed = True
        for namespace in self.namespaces:
            await recreation.resume(self.runtime, namespace, self.labels)
            secrets = await self.runtime.state_secrets.inventory(namespace, self.labels)
            await self.runtime.write_ahead.resume(secrets)
            pruning.find_leftovers(self.runtime, secrets)
        await self.resource_types.start()
        await self.runtime.changes.start(self.namespaces, self.labels)
        await self.runtime.notifiers.start(self.namespaces)
        self.runtime.templates.start()
        if self._templates:
            self._templates.start()
        self._start_queue()

    def _start_queue(self) -> None:
        """Everything that exists is queued by now. What is at rest must not delay the rest."""
        runtime, later = self.runtime, []
        active = {
            *(
                Key(STACK, e.namespace, e.name)
                for e in runtime.stacks.unpacked()
                if not resting.stack_rests(e)
            ),
            *(
                Key(RESOURCE, e.namespace, e.name)
                for e in runtime.resources.unpacked()
                if not resting.resource_rests(e)
            ),
        }
        roots = {(each.namespace, each.lane.name) for each in active}
        for key in self.queue.take_back():
            if key.kind not in (STACK, RESOURCE) or (key.namespace, key.lane.name) in roots:
                self.queue.add(key)
            else:
                later.append(key)
        later.sort(key=lambda each: (each.namespace, each.name))
        self._sweeping = asyncio.create_task(self._sweep(later), name="look at what is at rest")
        self.queue.start()

    async def _sweep(self, keys: list[Key]) -> None:
        loop, opening = asyncio.get_running_loop(), self.runtime.watches.sockets.opening
        for at in range(0, len(keys), _BATCH):
            for key in keys[at : at + _BATCH]:
                self.queue.add(key)
            latest = loop.time() + _BATCH_SECONDS
            await asyncio.sleep(0)
            while (self.queue.depth or len(opening) > _BATCH // 5) and loop.time() < latest:
                await asyncio.sleep(0.005)

    def pack(self) -> None:
        """Pack the objects at rest that have not been used since the last call."""
        started = self._sweeping is not None  # Until then, `_start_queue` has to find the edited.
        self.runtime.stacks.pack(
            lambda each: (
                resting.stack_is_unremarkable(each) and (started or resting.stack_rests(each))
            )
        )
        self.runtime.resources.pack(resting.resource_rests)

    async def stop(self, grace: float = 0) -> None:
        if self._sweeping:
            self._sweeping.cancel()
        await self.queue.stop(grace)
        self.runtime.watches.close()
        self.runtime.changes.stop()
        self.runtime.notifiers.stop()
        await self.notifications.stop()
        self.runtime.templates.stop()
        if self._templates:
            self._templates.stop()
        await self.resource_types.stop()
        await self.runtime.events.flush(grace)
