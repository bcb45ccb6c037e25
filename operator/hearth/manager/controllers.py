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
from hearth.controllers.stack import reconciler as stack
from hearth.controllers.templates.reconciler import TemplateReconciler
from hearth.kube import fence, partitions
from hearth.kube.api import Api, Selection, version_of
from hearth.kube.informer import name_of
from hearth.kube.state_secrets import Purpose
from hearth.kube.store import Store
from hearth.kube.tasks import all_of
from hearth.manager import sweep
from hearth.manager.queue import WorkQueue

_UNTIL_LISTED = 0.5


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
        # Side by side: an API server serves later pages from its cache, once that has caught up.
        namespaces = only or self.namespaces
        await all_of(
            store.relist([Selection(store.resource, e, self.labels) for e in namespaces], self.pack)
            for store in self.stores
        )

    async def start(self) -> None:
        """No decision is made before the caches hold everything that exists."""
        runtime, unfinished = self.runtime, []

        async def list_unfinished() -> None:
            labels = f"{self.labels},{names.PURPOSE_LABEL} in ({Purpose.STASH},{Purpose.ORDERS})"
            for namespace in self.namespaces:
                unfinished.extend(await runtime.state_secrets.inventory(namespace, labels))

        changes = runtime.changes.start(self.namespaces, self.labels)
        await all_of([self.relist(), list_unfinished(), changes])
        runtime.listed = True
        await recreation.resume(runtime, unfinished)
        await runtime.write_ahead.resume(unfinished)
        await self.resource_types.start()
        await runtime.notifiers.start(self.namespaces)
        runtime.templates.start()
        if self._templates:
            self._templates.start()
        self._sweeping = sweep.begin(runtime, self.queue, self.namespaces, self.labels, self.pack)

    def pack(self) -> None:
        """Pack the objects at rest that have not been used since the last call.

        Whatever goes through all of them calls it after each page. Left to a timer, the peak of
        memory would grow with the speed of the machine.
        """
        started = self._sweeping is not None  # Until then, the sweep has to find the edited.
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
