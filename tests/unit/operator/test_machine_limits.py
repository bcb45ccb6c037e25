"""What happens when threads or sockets run short."""

import asyncio
import threading
from functools import partial

from hearth.controllers import threads
from hearth.kube.api import CONFIG_MAPS
from hearth.kube.watches import Watches
from tests.simulation.clock import on_virtual_clock


async def work_for(namespace, work, since=0):
    threads.claimant.set((namespace, since))
    return await threads.offload(work)


def test_a_tenant_whose_work_hangs_leaves_threads_to_the_others():
    release = threading.Event()

    async def both():
        hanging = [asyncio.create_task(work_for("busy", release.wait)) for _ in range(100)]
        try:
            return await asyncio.wait_for(asyncio.create_task(work_for("other", lambda: 7)), 30)
        finally:
            release.set()
            await asyncio.gather(*hanging)

    assert asyncio.run(both()) == 7


def test_the_oldest_work_gets_the_next_thread_and_cancelled_work_keeps_none():
    gates, served = [threading.Event(), threading.Event()], []

    async def contend():
        running = [asyncio.create_task(work_for("n", each.wait)) for each in gates]
        waiting = {
            since: asyncio.create_task(work_for("n", partial(served.append, since), since))
            for since in (4, 1, 3, 2)
        }
        await asyncio.sleep(0)
        waiting.pop(1).cancel()
        gates[0].set()
        try:
            await asyncio.wait_for(asyncio.gather(*waiting.values()), 30)
        finally:
            gates[1].set()
            await asyncio.gather(*running)

    asyncio.run(contend())
    assert served == [2, 3, 4]


class Account:
    """Sees one object, and never hears an event."""

    def __init__(self):
        self.version, self.watches = 1, 0

    async def pages(self, _):
        metadata = {"namespace": "n", "name": "a", "resourceVersion": str(self.version)}
        yield [{"metadata": metadata, "data": {}}] if self.version else [], "99"

    async def watch(self, *_):
        self.watches += 1
        yield await asyncio.Event().wait()


@on_virtual_clock
async def test_a_watch_without_a_socket_polls_until_it_gets_one():
    woken, first, second = [], Account(), Account()
    watches = Watches(woken.append)
    watches.sockets.most = 1
    watches.follow_one("first", first, CONFIG_MAPS, "n", "a")
    polled = watches.follow_one("second", second, CONFIG_MAPS, "n", "a", metadata_only=True)
    await asyncio.sleep(60)
    assert (first.watches, second.watches, watches.shortage("first")) == (1, 0, None)
    assert "limit of open files" in watches.shortage("second")
    assert list(polled.cached()) == ["metadata"]

    for second.version in 2, 0:
        woken.clear()
        await asyncio.sleep(60)
        assert woken == ["second"]
    assert polled.cached() is None

    woken.clear()
    watches.release("first")
    await asyncio.sleep(60)
    assert (second.watches, watches.shortage("second"), woken) == (1, None, ["second"])
    watches.close()
