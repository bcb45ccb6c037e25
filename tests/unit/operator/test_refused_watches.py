"""A shared watch whose account lacks a right, and then gets it."""

import asyncio

from hearth.kube.api import CONFIG_MAPS
from hearth.kube.errors import error_for
from hearth.kube.watches import Watches
from tests.simulation.clock import on_virtual_clock


class Account:
    def __init__(self, *verbs, list_seconds=0.01):
        self.verbs, self.list_seconds = set(verbs), list_seconds

    async def _request(self, verb, seconds):
        await asyncio.sleep(seconds)
        if verb not in self.verbs:
            raise error_for(403, {"message": f"cannot {verb}"})

    async def pages(self, _):
        await self._request("list", self.list_seconds)
        yield [], "1"

    async def watch(self, *_):
        await self._request("watch", 0.01)
        yield await asyncio.Event().wait()


async def outages(watches, account, seconds):
    """Whether there is one, for a subscriber that follows again ten times a second."""
    seen = []
    for _ in range(seconds * 10):
        watches.release("key")
        seen.append(bool(watches.follow_one("key", account, CONFIG_MAPS, "n", "a").informer.outage))
        await asyncio.sleep(0.1)
    return seen


@on_virtual_clock
async def test_a_right_that_arrives_is_used_soon_however_slow_the_list():
    watches, account = Watches(lambda _: None), Account(list_seconds=0.8)
    assert (await outages(watches, account, 120))[-1]
    account.verbs = {"list", "watch"}
    assert not (await outages(watches, account, 2))[-1]
    watches.close()


@on_virtual_clock
async def test_a_list_alone_does_not_end_the_outage_of_a_refused_watch():
    woken, account = [], Account("list")

    def wake(_):
        woken.append(bool(informer.outage))

    watches = Watches(wake)
    informer = watches.follow_one("key", account, CONFIG_MAPS, "n", "a").informer
    await outages(watches, account, 120)
    assert woken[0] is False and all(woken[1:]) and len(woken) > 20
    account.verbs.add("watch")
    assert not (await outages(watches, account, 2))[-1]
    watches.close()
