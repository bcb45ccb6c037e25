"""When the work queue runs what, on a virtual clock."""

import asyncio

import pytest

from hearth.controllers import threads
from hearth.controllers.keys import RESOURCE, STACK, Key
from hearth.kube.errors import ApiError, PassingFault
from hearth.kube.store import Stale
from hearth.manager.queue import WorkQueue
from tests.simulation.clock import on_virtual_clock

KEY = Key(STACK, "default", "s")


def resources(root, count, namespace="default"):
    return [Key(RESOURCE, namespace, f"{root}.{number}") for number in range(count)]


class Worker:
    """Each reconcile takes `seconds`, and then returns or raises the next of `outcomes`."""

    def __init__(self, *outcomes, seconds=0.0, keys=(KEY,)):
        self.outcomes, self.seconds = list(outcomes), seconds
        self.started, self.ended = [], []
        self.queue = WorkQueue(self.reconcile)
        for key in keys:
            self.queue.add(key)
        self.queue.start()

    async def reconcile(self, key):
        self.started.append((round(asyncio.get_running_loop().time(), 3), key))
        await asyncio.sleep(self.seconds)
        self.ended.append(key)
        outcome = self.outcomes.pop(0) if self.outcomes else None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def times(self):
        await asyncio.sleep(1000)
        return [time for time, _ in self.started]


FAULT = PassingFault("no answer")


@pytest.mark.parametrize(
    ("outcomes", "times"),
    [
        ([], [0]),
        ([0], [0, 0]),
        ([5, 7], [0, 5, 12]),
        ([Stale(), Stale()], [0, 0, 0]),
        ([FAULT] * 3, [0, 0.1, 0.3, 0.7]),
        ([FAULT] * 9, [0, 0.1, 0.3, 0.7, 1.5, 3.1, 6.3, 12.7, 22.7, 32.7]),
        ([FAULT, FAULT, 1, FAULT], [0, 0.1, 0.3, 1.3, 1.4]),
        ([PassingFault("429", retry_after=30)], [0, 30]),
        ([ApiError(400, {}), KeyError("a bug")], [0, 0.1, 0.3]),
    ],
)
@on_virtual_clock
async def test_when_a_key_runs_again(outcomes, times):
    assert await Worker(*outcomes).times() == times


@pytest.mark.parametrize(
    ("outcomes", "added_at", "times"),
    [
        ([], [0.1, 0.2, 0.3], [0, 0.5]),
        ([60], [10], [0, 10]),
        ([60], [0.1], [0, 0.5]),
        ([PassingFault("429", retry_after=30)], [0.1], [0, 30.5]),
    ],
    ids=["once more, not thrice", "the timer is dropped", "none is set", "no early retry"],
)
@on_virtual_clock
async def test_a_key_that_is_added_again(outcomes, added_at, times):
    worker = Worker(*outcomes, seconds=0.5)
    for time in added_at:
        asyncio.get_running_loop().call_at(time, worker.queue.add, KEY)
    assert await worker.times() == times


@on_virtual_clock
async def test_nothing_runs_before_the_start_and_a_reconcile_does_not_wake_itself():
    ran = []

    async def reconcile(key):
        ran.append(key)
        if len(ran) == 1:
            queue.add(key)

    queue = WorkQueue(reconcile)
    queue.add(KEY)
    queue.add(KEY)
    await asyncio.sleep(1)
    assert (ran, queue.depth) == ([], 1)
    queue.start()
    await asyncio.sleep(1)
    assert (ran, queue.depth) == ([KEY], 0)


def roots(count, namespace="default"):
    return [Key(STACK, namespace, f"s{number}") for number in range(count)]


@pytest.mark.parametrize(
    ("keys", "seconds", "at", "running"),
    [
        (resources("s", 100), 0.5, 0.1, 20),
        (roots(100), 0.5, 0.1, 32),
        (roots(100), 60, 1.5, 64),
        (roots(100), 60, 30, 64),
        (roots(100) + roots(10, "other"), 60, 30, 74),
    ],
    ids=[
        "of a root",
        "of a namespace, at first",
        "slow ones give way",
        "of a namespace",
        "which holds up no other",
    ],
)
@on_virtual_clock
async def test_how_many_run_at_once(keys, seconds, at, running):
    worker = Worker(seconds=seconds, keys=keys)
    await asyncio.sleep(at)
    assert len(worker.started) == running
    await asyncio.sleep(1000)
    assert sorted(worker.ended) == sorted(keys)


@on_virtual_clock
async def test_a_small_stack_does_not_wait_for_the_backlog_of_large_ones():
    worker = Worker(seconds=0.5, keys=resources("a", 500) + resources("b", 500))
    worker.queue.add(KEY)
    await worker.times()
    assert (0.5, KEY) in worker.started


@on_virtual_clock
async def test_a_reconcile_can_have_its_lane_to_itself():
    first, lonely, late = resources("s", 3)
    log, loop = [], asyncio.get_running_loop()

    async def reconcile(key):
        if key == lonely:
            async with queue.alone(key):
                log.append((loop.time(), key))
                await asyncio.sleep(5)
        else:
            log.append((loop.time(), key))
            await asyncio.sleep(3)

    queue = WorkQueue(reconcile)
    queue.start()
    for key in (first, lonely, late, KEY):
        queue.add(key)
        await asyncio.sleep(0.5)
    assert (queue.busy_with("default", "s"), queue.busy_with("default", "t")) == (True, False)
    await asyncio.sleep(20)
    assert log == [(0, first), (1.5, KEY), (3, lonely), (8, late)]
    assert not queue.busy_with("default", "s")


@pytest.mark.parametrize(("grace", "ended"), [(0, 0), (1, 0), (10, 20)])
@on_virtual_clock
async def test_a_stop_starts_nothing_more_and_cancels_what_outlasts_its_grace(grace, ended):
    worker = Worker(1, seconds=5, keys=resources("s", 30))
    await asyncio.sleep(0.1)
    await worker.queue.stop(grace)
    assert (len(await worker.times()), len(worker.ended)) == (20, ended)


@pytest.mark.parametrize("seconds", [0.1, 60])
@on_virtual_clock
async def test_a_tenant_starts_at_once_beside_another_with_any_number_of_stacks(seconds):
    worker = Worker(seconds=seconds, keys=roots(2000, "busy"))
    await asyncio.sleep(0.25)
    worker.queue.add(KEY)
    await asyncio.sleep(0.001)
    assert (0.25, KEY) in worker.started
    await worker.queue.stop()


@on_virtual_clock
async def test_a_busy_tenant_holds_back_for_as_long_as_another_has_work():
    worker = Worker(seconds=0.1, keys=roots(2000, "busy"))

    async def running_after(seconds):
        await asyncio.sleep(seconds)
        return len(worker.started) - len(worker.ended)

    assert await running_after(0.05) == 32
    for key in resources("s", 20):
        worker.queue.add(key)
    assert await running_after(0.17) == 4 + 4
    assert worker.queue.saturated
    assert await running_after(1) == 32
    await worker.queue.stop()


@pytest.mark.parametrize(
    "keys",
    [roots(500), [Key(STACK, f"tenant-{number}", "s") for number in range(500)]],
    ids=["Stacks", "tenants"],
)
@on_virtual_clock
async def test_of_very_many_a_few_are_finished_before_the_others_begin(keys):
    steps, most = {}, 0

    async def reconcile(key):
        nonlocal most
        steps[key] = steps.get(key, 0) + 1
        most = max(most, sum(each < 10 for each in steps.values()))
        await asyncio.sleep(0.01)
        return 0 if steps[key] < 10 else None

    queue = WorkQueue(reconcile)
    for key in keys:
        queue.add(key)
    queue.start()
    await asyncio.sleep(100)
    assert (steps, queue.idle) == (dict.fromkeys(keys, 10), True)
    assert most <= 80


@on_virtual_clock
async def test_stacks_that_never_finish_starve_no_other():
    last, seen = Key(STACK, "default", "last"), asyncio.Event()

    async def reconcile(key):
        if key == last:
            seen.set()
        await asyncio.sleep(0.01)
        return 0

    queue = WorkQueue(reconcile)
    for key in (*roots(64), last):
        queue.add(key)
    queue.start()
    await asyncio.wait_for(seen.wait(), 60)
    await queue.stop()


@on_virtual_clock
async def test_a_reconcile_that_gives_way_goes_on_once_its_root_has_nothing_else_to_do():
    steps, keys = [], resources("s", 50)

    async def reconcile(key):
        await asyncio.sleep(0.1)
        steps.append("apply")
        await queue.give_way(key)
        steps.append("record")

    queue = WorkQueue(reconcile)
    for key in keys:
        queue.add(key)
    queue.start()
    await asyncio.sleep(0.35)
    assert steps == ["apply"] * 50 + ["record"] * 50
    assert not queue.busy_with("default", "s")


@on_virtual_clock
async def test_a_reconcile_that_goes_on_at_once_keeps_its_claim_to_threads_for_a_while():
    claims, delays = [], [0, 5, 0, 0, 0, 0, None]

    async def reconcile(_):
        claims.append(threads.claimant.get()[1])
        await asyncio.sleep(1)
        return delays.pop(0)

    queue = WorkQueue(reconcile)
    queue.add(KEY)
    queue.start()
    await asyncio.sleep(60)
    assert [round(each - claims[0]) for each in claims] == [0, 0, 7, 7, 7, 7, 11]
