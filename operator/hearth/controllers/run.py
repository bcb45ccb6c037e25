"""One walk of a traversal: hands out orders as their turn comes, and collects the results."""

import asyncio
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hearth.api import names
from hearth.api.orders import Order, Verb
from hearth.api.resource import ResourceSpec, StackResource
from hearth.api.stack import Stack, Traversal, Wait
from hearth.api.states import Cause, Fault
from hearth.controllers.runtime import Runtime
from hearth.engine import ordering
from hearth.engine.dispatch import Standing
from hearth.engine.graphs import Chore
from hearth.engine.notices import clip
from hearth.engine.stack_status import MOST_WAITS
from hearth.engine.walk import Walk
from hearth.kube.store import Stale, family_metadata
from hearth.resources import payloads
from hearth.resources.payloads import Payload
from hearth.template import Template

_WINDOW = 48
"""Orders that may be unanswered at once. A cancel finds the rest not started."""
_SLICE = 400
"""Visits after which the reconcile returns, so that signals and other Stacks get their turn."""


@dataclass(frozen=True)
class Give:
    """Write this spec."""

    spec: ResourceSpec
    resource: StackResource | None
    payload: Payload | None = None


@dataclass(frozen=True)
class Remove:
    """Delete a StackResource that stands for nothing any more."""

    resource: StackResource


Visit = Standing | Give | Remove | Fault


class Run:
    def __init__(self, runtime: Runtime, root: Stack, stack: Stack, traversal: Traversal) -> None:
        self.runtime, self.root, self.traversal = runtime, root, traversal
        self.namespace, self.name = stack.namespace, stack.name
        self.mandate = traversal.mandate()
        self.walk: Walk[Chore] = Walk({})
        self.effort = 0
        self.wake_at: float | None = None
        self.reasons: dict[Chore, str] = {}
        """Why a chore is held up, where its StackResource cannot say."""
        self._started: dict[str, dict[Chore, None]] = {}
        self._due: dict[Chore, None] = {}
        self._unanswered: set[str] = set()
        self._undoing: set[str] = set()

    def lay_out(self, graph: Mapping[Chore, list[Chore]]) -> None:
        self.walk, self._started, self._due = Walk(graph), {}, {}
        self._unanswered.clear()

    async def visit(self, chore: Chore, resource: StackResource | None) -> Visit:
        raise NotImplementedError

    def drops(self, resource: str) -> bool:
        return False

    def outline(self) -> Template | None:
        return None

    def touch(self, resource: str) -> None:
        self._unanswered.discard(resource)
        self._due |= self._started.get(resource, {})

    @property
    def size(self) -> int:
        return self.walk.total

    @property
    def finished(self) -> bool:
        return self.walk.finished

    @property
    def more(self) -> bool:
        """Whether `advance` has something to do right away."""
        room = len(self._unanswered) < _WINDOW and not self._undoing
        return bool(self._due or (self.walk.ready and room))

    def resource(self, name: str) -> StackResource | None:
        return self.runtime.resources.get(self.namespace, names.resource_name(self.name, name))

    def order(self, verb: Verb, name: str, resource: StackResource | None, **more: object) -> Order:
        full_name = names.resource_name(self.name, name)
        above = self.runtime.above(self.namespace, full_name)
        return ordering.next_order(
            verb,
            full_name,
            name,
            resource,
            mandate=self.mandate,
            root=self.root,
            above=above,
            more=more,
        )

    def reorder(self, verb: Verb, resource: StackResource, **more: object) -> Give:
        """A new order about the definition that the resource already has."""
        order = self.order(verb, resource.spec.resource, resource, **more)
        return Give(resource.spec.model_copy(update={"order": order}), resource)

    def fault_of(self, resource: StackResource) -> Fault:
        result = resource.result
        assert result is not None
        nested = result.message.startswith(f"{resource.name}.")
        message = result.message if nested else f"{resource.name}: {result.message}"
        return Fault(cause=result.cause or Cause.RESOURCE_FAILED, message=message)

    async def advance(self) -> Fault | None:
        """Do one bounded round."""
        self.effort, self.wake_at = 0, None
        writes: dict[str, tuple[Chore, Give | Remove]] = {}
        deferred: list[Chore] = []
        try:
            while self.more and self.effort < _SLICE:
                chore = self._take()
                deferred.append(chore)
                if chore.resource in writes:  # One order at a time; the answer brings it back.
                    continue
                self.effort += 1
                visit = await self._look_at(chore)
                if isinstance(visit, Fault):
                    return visit
                if isinstance(visit, Give | Remove):
                    writes[chore.resource] = chore, visit
                    self._unanswered.add(chore.resource)
                else:
                    deferred.pop()
            if self._undoing:
                return None
            answers = await asyncio.gather(
                *(self._write(visit) for _, visit in writes.values()), return_exceptions=True
            )
            for (chore, visit), answer in zip(list(writes.values()), answers, strict=True):
                if answer is None and isinstance(visit, Give):
                    deferred.remove(chore)
                    del writes[chore.resource]
            for answer in answers:
                if answer is not None and not isinstance(answer, Stale):
                    raise answer
        finally:
            self._unanswered -= writes.keys()
            for chore in (
                each for each in deferred if each in self._started.get(each.resource, ())
            ):
                if self._undoing and chore.resource in writes:
                    self.walk.ready.append(chore)
                else:
                    self._due[chore] = None
        return None

    def _take(self) -> Chore:
        if self._due:  # Results first: a failure among them means that nothing more starts.
            chore = next(iter(self._due))
            del self._due[chore]
        else:
            chore = self.walk.ready.popleft()
            self._started.setdefault(chore.resource, {})[chore] = None
        return chore

    async def _look_at(self, chore: Chore) -> Visit:
        if chore not in self.walk.open:
            return Standing.DONE
        resource, walk = self.resource(chore.resource), self.walk
        work = resource.status.work if resource else None
        if resource and work and work.undo_to and resource.spec.order.traversal == self.mandate:
            self._undoing.add(chore.resource)
        else:
            self._undoing.discard(chore.resource)
        self.reasons.pop(chore, None)
        visit = await self.visit(chore, resource)
        if visit is Standing.FAILED and resource:
            return self.fault_of(resource)
        if visit is Standing.DONE and walk is self.walk:
            del self._started[chore.resource][chore]
            walk.finish(chore)
        return visit

    async def _write(self, visit: Give | Remove) -> None:
        store = self.runtime.resources
        if isinstance(visit, Remove):
            await store.remove(visit.resource)
            return
        if visit.payload:
            await payloads.store(
                self.runtime.vault, self.root, visit.spec.definition, visit.payload
            )
        if visit.resource:
            await store.write_spec(visit.resource, visit.spec.to_json())
        else:
            name = names.resource_name(self.name, visit.spec.resource)
            await store.create(family_metadata(self.root, name), visit.spec.to_json())

    def waits(self) -> list[Wait]:
        return list(itertools.islice(self._waits(), MOST_WAITS))

    def _waits(self) -> Iterator[Wait]:
        for chore in itertools.islice(self.walk.open, 10 * MOST_WAITS):
            resource, name = (
                self.resource(chore.resource),
                names.resource_name(self.name, chore.resource),
            )
            work = resource.status.work if resource else None
            child = self.runtime.stacks.get(self.namespace, name)
            if chore in self.reasons:
                reason = clip(self.reasons[chore], 1024)
                yield Wait(resource=name, reason=reason, since=self.traversal.started_at)
            elif (
                resource
                and work
                and child
                and child.status.waiting_on
                and not resource.status.pending_hook
            ):
                yield from child.status.waiting_on
            elif resource and work:
                hook, reason = resource.status.pending_hook, work.waiting or resource.status.state
                if resource.spec.order.traversal.id != self.mandate.id:
                    reason = (
                        f"earlier work has to end first ({reason}); to stop it: kubectl annotate "
                        f"-n {self.namespace} sr {name} {names.MARK_UNHEALTHY}=stuck"
                    )
                yield Wait(
                    resource=name,
                    reason=clip(reason, 1024),
                    since=hook.since if hook else work.started_at,
                )
