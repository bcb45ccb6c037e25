"""Carries out the scheduler's step `Write`, with as few writes ahead of the work as is safe."""

from collections.abc import Awaitable, Iterable, Mapping
from dataclasses import dataclass

from hearth.api.orders import Verb
from hearth.controllers.runtime import Runtime
from hearth.engine.stack.steps import GiveOrder, Remove
from hearth.engine.stack.view import View
from hearth.kube.errors import ApiError
from hearth.kube.store import Stale, owned_metadata
from hearth.kube.tasks import all_of
from hearth.resources import payloads
from hearth.resources.payloads import Payload
from hearth.resources.protocol import Intent


@dataclass(frozen=True)
class Writer:
    runtime: Runtime
    view: View
    properties: Mapping[str, Payload]
    """Resolved properties by digest, to be stored with the orders that name them."""

    async def write(self, writes: list[GiveOrder | Remove]) -> set[str]:
        """Returns the names of those that were written; the others met a conflict."""
        orders = [each for each in writes if isinstance(each, GiveOrder)]
        await _succeeded(self._store_properties(e) for e in orders if e.spec.definition.secret)
        log, root = self.runtime.write_ahead, self.view.root
        logged = [each for each in orders if self._intent(each) is Intent.IN_LOG]
        written: set[str] = set()
        if len(logged) >= log.fewest and not any(e.stored for e in self.view.below(root.name)):
            # Only a stored StackResource can show that the Stack was deleted with --cascade=orphan.
            written = await _succeeded([self._write(logged.pop(0))])
            if not written:
                return written
        ahead = [each for each in orders if self._intent(each) is Intent.NOWHERE]
        if len(logged) >= log.fewest and await log.store(root, {e.name: e.spec for e in logged}):
            ahead += logged
        done = written | {each.name for each in ahead}
        written |= {each.name for each in ahead if log.stage(root, each.name, each.spec)}
        return written | await _succeeded(self._write(e) for e in writes if e.name not in done)

    def _intent(self, order: GiveOrder) -> Intent:
        if order.resource or order.spec.order.moved_from:
            return Intent.IN_RESOURCE
        return self.runtime.catalog[order.spec.definition.type].intent

    async def _store_properties(self, order: GiveOrder) -> str:
        definition = order.spec.definition
        if payload := self.properties.get(definition.digest):
            await payloads.store(self.runtime.state_secrets, self.view.root, definition, payload)
        return order.name

    async def _write(self, write: GiveOrder | Remove) -> str:
        resources, root = self.runtime.resources, self.view.root
        if isinstance(write, Remove):
            await self.runtime.write_ahead.strike_out(root, write.name)
            await resources.remove(write.resource)
        elif write.resource is None:
            await resources.create(owned_metadata(root, write.name), write.spec.to_json())
        else:
            try:
                await resources.write_spec(write.resource, write.spec.to_json())
            except ApiError:
                if write.resource.stored or write.spec.order.verb not in (Verb.DELETE, Verb.CLEAN):
                    raise
                # Its object must not outlive the Stack for want of a record. The log still has it.
                resources.restage(write.resource, spec=write.spec)
        return write.name


async def _succeeded(writes: Iterable[Awaitable[str]]) -> set[str]:
    """The answers of those that met no conflict."""
    return set(await all_of(writes, ignoring=(Stale,)))
