"""Runs slow work in threads, of which no tenant can take more than a few."""

import asyncio
import contextvars
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from hearth.kube.errors import PassingFault

_PER_TENANT = 2
"""Few, since each one that computes takes turns with the event loop at the interpreter's lock."""

tenant = contextvars.ContextVar("tenant", default="")
"""The namespace that the running task works for."""

_shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()


async def offload(work: Callable[[], Any]) -> Any:
    share = _shares.setdefault(tenant.get(), asyncio.Semaphore(_PER_TENANT))
    async with share:
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()
        try:
            running = loop.run_in_executor(None, context.run, work)
        except RuntimeError as error:
            raise PassingFault(f"the operator is at its limit of threads: {error}") from error
        return await running
