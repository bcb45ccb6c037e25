"""Runs slow work in threads, of which no tenant can take more than a few."""

import asyncio
import contextvars
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from hearth.kube.errors import PassingFault

_PER_TENANT = 2
"""Few, since each one that computes takes turns with the event loop at the interpreter's lock."""

claimant = contextvars.ContextVar("claimant", default=("", 0.0))
"""The namespace that the running task works for, and since when."""


class _Share:
    """A semaphore that serves the oldest reconcile first.

    In the order of asking, many large Stacks would go through their steps abreast: all in memory
    at once, and all writing at the same moment.
    """

    def __init__(self) -> None:
        self._free = _PER_TENANT
        self._waiting: dict[asyncio.Future[None], float] = {}

    async def acquire(self, since: float) -> None:
        if self._free:
            self._free -= 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting[turn] = since
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # It had just been served.
                self.release()
            raise

    def release(self) -> None:
        for turn in sorted(self._waiting, key=self._waiting.__getitem__):
            del self._waiting[turn]
            if not turn.cancelled():
                turn.set_result(None)
                return
        self._free += 1


_shares: WeakValueDictionary[str, _Share] = WeakValueDictionary()


async def offload(work: Callable[[], Any]) -> Any:
    namespace, since = claimant.get()
    share = _shares.setdefault(namespace, _Share())
    await share.acquire(since)
    try:
        return await _start(work)
    finally:
        share.release()


def _start(work: Callable[[], Any]) -> asyncio.Future[Any]:
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    try:
        return loop.run_in_executor(None, context.run, work)
    except RuntimeError as error:
        raise PassingFault(f"the operator is at its limit of threads: {error}") from error
