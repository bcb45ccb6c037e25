"""A work queue that deduplicates, retries, and shares the workers fairly.

Namespaces take turns, and so do the root Stacks within each.
"""

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field

from hearth.controllers import threads
from hearth.controllers.boundary import log_bug
from hearth.controllers.keys import RESOURCE, STACK, Key
from hearth.engine import backoff
from hearth.kube.errors import ApiError, PassingFault
from hearth.kube.store import Stale
from hearth.manager.rotation import Rotation

log = logging.getLogger(__name__)

_SLOTS = 40
_SLOTS_PER_NAMESPACE = 32
"""Fewer than all, so that another tenant finds one free."""
_SLOTS_BESIDE_OTHERS = 4
"""While another tenant has one. In a busy API server, each request slows all the others."""
_PER_LANE = 20
_PER_NAMESPACE = 64
"""The most reconciles at once in a namespace, so that they do not swamp a slow API server."""
_SLOT_SECONDS = 1.0
"""A reconcile that takes longer gives up its slot, so slow ones cannot starve other Stacks."""
_LONGEST_SERIES = 4
"""So many reconciles in a row keep the place of the first in the line for threads."""
_SOON = 0.05
_MOST_GIVING_WAY = 1000
_LONGEST_WAIT = 10.0
"""Seconds for which a reconcile gives way at most."""


@dataclass
class _Tenant:
    """A namespace that has reconciles waiting or running."""

    roots: Rotation[str] = field(default_factory=Rotation)
    ready: dict[str, dict[Key, None]] = field(default_factory=dict)
    """For each root, the lanes that may start another reconcile."""
    unfinished: Counter[str] = field(default_factory=Counter)
    """For each root, its reconciles that wait, run or give way."""
    slots: set[Key] = field(default_factory=set)
    running: int = 0

    def may_start(self, all_slots: int) -> bool:
        most = _SLOTS_BESIDE_OTHERS if all_slots > len(self.slots) else _SLOTS_PER_NAMESPACE
        return len(self.slots) < most and self.running < _PER_NAMESPACE and bool(self.ready)

    def withdraw(self, lane: Key) -> None:
        lanes = self.ready.get(lane.name, {})
        lanes.pop(lane, None)
        if not lanes:
            self.ready.pop(lane.name, None)


class WorkQueue:
    def __init__(self, reconcile: Callable[[Key], Awaitable[float | None]]) -> None:
        """`reconcile` returns the seconds after which it wants to run again, if it does."""
        self._reconcile = reconcile
        self._waiting: dict[Key, dict[Key, None]] = {}
        self._namespaces: Rotation[str] = Rotation()
        self._running: dict[Key, asyncio.Task[None]] = {}
        self._busy: Counter[Key] = Counter()
        self._tenants: dict[str, _Tenant] = {}
        self._slots: dict[Key, asyncio.TimerHandle] = {}
        self._giving_way: dict[Key, dict[Key, None]] = {}
        self._paused: dict[Key, asyncio.Future[None]] = {}
        self._soon: set[Key] = set()
        self._again: set[Key] = set()
        self._going_on: dict[Key, tuple[float, int]] = {}
        """Those that run again at once: when the series began, and its length so far."""
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._failures: dict[Key, int] = {}
        self._closed_lanes: set[Key] = set()
        self._open = False

    @property
    def depth(self) -> int:
        return sum(map(len, self._waiting.values()))

    @property
    def idle(self) -> bool:
        """Whether nothing waits, and nothing but slow reconciles runs."""
        return not (self._waiting or self._slots)

    @property
    def saturated(self) -> bool:
        """Whether all slots are taken, or all that some tenant with more work may have."""
        tenants = self._tenants.values()
        return len(self._slots) >= _SLOTS or any(each.slots and each.ready for each in tenants)

    def in_line(self, key: Key) -> bool:
        """Whether resources under the same root Stack are waiting for their turn."""
        lane = key.lane._replace(kind=RESOURCE)
        return lane in self._waiting or lane in self._giving_way

    def busy_with(self, namespace: str, root: str) -> bool:
        lanes = (Key(kind, namespace, root) for kind in (STACK, RESOURCE))
        return self._open and any(lane in self._busy or lane in self._waiting for lane in lanes)

    def add(self, key: Key) -> None:
        if task := self._running.get(key):
            # A reconcile knows of its own writes.
            if task is not asyncio.current_task():
                self._again.add(key)
            return
        if key not in self._waiting.get(key.lane, ()):
            self._join(key.lane)
            self._line_up(key)

    def add_soon(self, key: Key) -> None:
        """Add a Stack: after a moment if more results are to come, to take many at once."""
        if not self.in_line(key):
            self.add(key)
        elif key not in self._soon:
            self._soon.add(key)
            asyncio.get_running_loop().call_later(_SOON, self._add_now, key)

    def _add_now(self, key: Key) -> None:
        self._soon.discard(key)
        self.add(key)

    async def give_way(self, key: Key) -> None:
        """Pause the reconcile of `key` until its root Stack has nothing else to do."""
        loop = asyncio.get_running_loop()
        turn = self._paused[key] = loop.create_future()
        line = self._giving_way.setdefault(key.lane, {})
        line[key] = None
        self._vacate(key)
        if len(line) > _MOST_GIVING_WAY:
            self._resume(next(iter(line)))
        self._go_on(key)
        latest = loop.call_later(_LONGEST_WAIT, self._resume, key)
        try:
            await turn
        finally:
            latest.cancel()

    def _resume(self, key: Key) -> None:
        """Have a reconcile that gave way wait for a slot again."""
        if key in (line := self._giving_way.get(key.lane, {})):
            del line[key]
            if not line:
                del self._giving_way[key.lane]
            self._line_up(key)

    @contextlib.asynccontextmanager
    async def alone(self, key: Key) -> AsyncIterator[None]:
        """Wait for the other reconciles of `key`'s lane to end, and start none inside the block."""
        self._closed_lanes.add(key.lane)
        self._tenants[key.namespace].withdraw(key.lane)
        try:
            others = [t for k, t in self._running.items() if k.lane == key.lane and k != key]
            if others:
                await asyncio.wait(others)
            yield
        finally:
            self._closed_lanes.discard(key.lane)
            self._offer(key.lane)

    def take_back(self) -> list[Key]:
        """Before the start: empty the queue, and return what was in it."""
        keys = [key for lane in self._waiting.values() for key in lane]
        self._waiting, self._tenants, self._namespaces = {}, {}, Rotation()
        return keys

    def start(self) -> None:
        self._open = True
        self._fill()

    async def stop(self, grace: float = 0) -> None:
        """Start nothing more, and cancel what has not ended within `grace` seconds."""
        self._open = False
        for turn in self._paused.values():
            turn.cancel()
        if self._running and grace:
            await asyncio.wait(self._running.values(), timeout=grace)
        for timer in self._timers.values():
            timer.cancel()
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    def _join(self, lane: Key) -> None:
        if (tenant := self._tenants.get(lane.namespace)) is None:
            tenant = self._tenants[lane.namespace] = _Tenant()
            self._namespaces.join(lane.namespace)
        tenant.roots.join(lane.name)
        tenant.unfinished[lane.name] += 1

    def _leave(self, lane: Key) -> None:
        tenant = self._tenants[lane.namespace]
        tenant.unfinished[lane.name] -= 1
        if not tenant.unfinished[lane.name]:
            del tenant.unfinished[lane.name]
            tenant.roots.leave(lane.name)
        if not tenant.unfinished:
            del self._tenants[lane.namespace]
            self._namespaces.leave(lane.namespace)

    def _line_up(self, key: Key) -> None:
        self._waiting.setdefault(key.lane, {})[key] = None
        self._offer(key.lane)

    def _offer(self, lane: Key) -> None:
        self._enlist(lane)
        self._fill()

    def _enlist(self, lane: Key) -> None:
        room = self._busy[lane] < _PER_LANE and lane not in self._closed_lanes
        if lane in self._waiting and room:
            self._tenants[lane.namespace].ready.setdefault(lane.name, {}).setdefault(lane)

    def _fill(self) -> None:
        def may_start(namespace: str) -> bool:
            return self._tenants[namespace].may_start(len(self._slots))

        while self._open and len(self._slots) < _SLOTS:
            if (namespace := self._namespaces.take_turn(may_start)) is None:
                return
            tenant = self._tenants[namespace]
            root = tenant.roots.take_turn(tenant.ready.__contains__)
            assert root is not None
            self._begin(tenant, next(iter(tenant.ready[root])))

    def _begin(self, tenant: _Tenant, lane: Key) -> None:
        key = next(iter(self._waiting[lane]))
        del self._waiting[lane][key]
        if not self._waiting[lane]:
            del self._waiting[lane]
        self._busy[lane] += 1
        tenant.running += 1
        tenant.withdraw(lane)
        self._enlist(lane)
        if timer := self._timers.pop(key, None):
            timer.cancel()
        loop = asyncio.get_running_loop()
        self._slots[key] = loop.call_later(_SLOT_SECONDS, self._on_slow, key)
        tenant.slots.add(key)
        if turn := self._paused.pop(key, None):
            turn.set_result(None)
        else:
            self._running[key] = loop.create_task(self._work(key), name=f"reconcile {key.name}")

    def _on_slow(self, key: Key) -> None:
        self._free_slot(key)
        self._go_on(key)

    def _free_slot(self, key: Key) -> None:
        if slow := self._slots.pop(key, None):
            slow.cancel()
            self._tenants[key.namespace].slots.discard(key)

    def _vacate(self, key: Key) -> None:
        self._free_slot(key)
        self._tenants[key.namespace].running -= 1
        self._busy[key.lane] -= 1
        if not self._busy[key.lane]:
            del self._busy[key.lane]

    def _go_on(self, key: Key) -> None:
        """After `key` has given up its slot."""
        self._offer(key.lane)
        resources, stacks = (key.lane._replace(kind=kind) for kind in (RESOURCE, STACK))
        if resources in self._waiting or stacks in self._waiting or stacks in self._busy:
            return
        # An apply that is so slow that it has lost its slot holds up no other's record.
        line = self._giving_way.get(resources)
        if line and not any(each.lane == resources for each in self._slots):
            for each in list(line):
                self._resume(each)

    async def _work(self, key: Key) -> None:
        since, length = self._going_on.pop(key, (asyncio.get_running_loop().time(), 1))
        threads.claimant.set((key.namespace, since))
        try:
            delay = await self._attempt(key)
        finally:
            del self._running[key]
            if not self._paused.pop(key, None):
                self._vacate(key)
        if key in self._again or delay == 0:
            self._again.discard(key)
            if length < _LONGEST_SERIES:
                self._going_on[key] = since, length + 1
            self.add(key)
        elif delay is not None and self._open:
            self._timers[key] = asyncio.get_running_loop().call_later(delay, self._due, key)
        self._leave(key.lane)
        self._go_on(key)

    def _due(self, key: Key) -> None:
        del self._timers[key]
        self.add(key)

    async def _attempt(self, key: Key) -> float | None:
        least = 0.0
        try:
            delay = await self._reconcile(key)
        except Stale:
            return 0
        except (PassingFault, ApiError) as fault:
            log.warning("%s %s/%s will be tried again: %s", *key, fault)
            least = getattr(fault, "retry_after", None) or 0
        except Exception as error:
            log_bug(key, error)
        else:
            self._failures.pop(key, None)
            return delay
        self._again.discard(key)  # The retry covers it, and must not come early.
        failures = self._failures[key] = self._failures.get(key, 0) + 1
        return max(least, backoff.exponential(failures, first=0.1, most=10))
