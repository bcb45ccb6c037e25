"""Keeps the catalog in step with the cluster's ResourceTypes."""

import asyncio
import contextlib
import logging

from pydantic import ValidationError

from hearth.api.resource_type import RESERVED_PREFIXES, ResourceType, ResourceTypeSpec
from hearth.controllers.keys import RESOURCE, Key
from hearth.controllers.runtime import Runtime
from hearth.kube.api import RESOURCE_TYPES, Selection
from hearth.kube.errors import ApiError
from hearth.kube.informer import Informer, Name
from hearth.resources.remote.delivery import Sender
from hearth.resources.remote.exchange import Exchange
from hearth.template import BUILTIN_TYPES

log = logging.getLogger(__name__)


class ResourceTypes:
    def __init__(self, runtime: Runtime, namespace: str) -> None:
        self._runtime, self._sender = runtime, Sender(runtime.api, namespace)
        self._informer = Informer(
            runtime.api, Selection(RESOURCE_TYPES), changed=self._changed, settled=self._settled
        )
        self._answered = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._specs: dict[str, ResourceTypeSpec] = {}

    async def start(self) -> None:
        """Returns once they are listed: without them, a sound template would be judged invalid."""
        if self._task is None:
            self._task = asyncio.create_task(self._informer.run(), name="watch resourcetypes")
        await self._answered.wait()
        if (refusal := self._informer.error) and not self._informer.synced:
            raise refusal

    async def stop(self) -> None:
        if task := self._task:
            self._task = None
            task.cancel()
        await self._sender.close()

    async def catch_up(self) -> None:
        with contextlib.suppress(ApiError):  # The watch reports a refusal.
            for body in await self._runtime.api.list(Selection(RESOURCE_TYPES)):
                self._informer.put(body)

    def _settled(self) -> None:
        if self._informer.synced:
            self._register()
        else:
            log.warning("ResourceTypes cannot be listed: %s", self._informer.error)
        self._answered.set()

    def _changed(self, _: Name) -> None:
        if self._answered.is_set():  # The first list is registered as a whole.
            self._register()

    def _register(self) -> None:
        runtime, before = self._runtime, self._specs
        specs = self._specs = self._usable()
        runtime.type_specs = list(specs.values())
        runtime.catalog.register([Exchange(each, self._sender) for each in specs.values()])
        for stack in runtime.stacks.unpacked() if specs.keys() - before.keys() else ():
            if stack.status.running:  # It may be waiting for the new type.
                runtime.wake_stack(stack.namespace, stack.name)
        changed = {name for name in (*before, *specs) if before.get(name) != specs.get(name)}
        for resource in runtime.resources.unpacked() if changed else ():
            status = resource.status
            if status.work and any(each.definition.type in changed for each in status.instances):
                runtime.queue.add(Key(RESOURCE, resource.namespace, resource.name))

    def _usable(self) -> dict[str, ResourceTypeSpec]:
        """The valid specs by type name. The oldest wins, so none can take another's requests."""
        specs: dict[str, ResourceTypeSpec] = {}
        for body in sorted(
            self._informer.everything(),
            key=lambda each: (each["metadata"]["creationTimestamp"], each["metadata"]["name"]),
        ):
            name = body["metadata"]["name"]
            try:
                spec = ResourceType.model_validate(body).spec
            except ValidationError as error:
                log.error("ResourceType %s is ignored: %s", name, error.errors(include_input=False))
                continue
            if spec.type_name in BUILTIN_TYPES or spec.type_name.startswith(RESERVED_PREFIXES):
                log.warning("ResourceType %s is ignored: %s is built in", name, spec.type_name)
            elif specs.setdefault(spec.type_name, spec) is not spec:
                log.warning("ResourceType %s is ignored: an older one has %s", name, spec.type_name)
        return specs
