"""The list-and-watch loop, named after its counterpart in client-go."""

import abc
import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable, Iterable
from typing import Generic, TypeVar

from hearth.api.base import Json
from hearth.engine import backoff
from hearth.kube.api import Api, Selection
from hearth.kube.errors import ApiError, Expired, PassingFault

Item = TypeVar("Item")
_SOON = 0.5
_REFUSED_WITHIN = 1.0
"""Seconds after which a watch that has said nothing counts as open."""


class Reflector(abc.ABC, Generic[Item]):
    """Decides when to list, to watch and to wait. A subclass keeps the objects."""

    _pause, _longest_pause = 0.2, 10.0
    """Seconds between two watches, and the most that passing faults make of that."""

    def __init__(
        self, api: Api, selection: Selection, polling: Callable[[], float | None] = lambda: None
    ) -> None:
        """`polling` is asked before each watch, and may give the seconds until a list instead."""
        self._api, self._selection, self._polling = api, selection, polling
        self._position = ""
        """The resourceVersion from which the next watch starts."""
        self._failures = 0
        self._retry = asyncio.Event()
        self.error: Exception | None = None

    @abc.abstractmethod
    async def _list(self, resumable: bool) -> Iterable[Item]:
        """List, and set `_position`. If `resumable`, the watch may go on from the old one."""

    @abc.abstractmethod
    def _apply(self, body: Json, deleted: bool) -> Item:
        """Take in one event of the watch."""

    @abc.abstractmethod
    def _fail(self, error: Exception) -> None:
        """Raise to end the loop, or return to have it try again."""

    async def stream(self) -> AsyncGenerator[Item, None]:
        """What `_list` and `_apply` return, in order."""
        listed = resumable = refused = False
        while True:
            least, most = 0.0, self._longest_pause
            try:
                if refused:  # A list would pass for the end of the outage.
                    await self._try_watching()
                    refused = False
                if not listed:
                    for item in await self._list(resumable):
                        yield item
                    listed = resumable = True
                if seconds := self._polling():
                    listed, resumable, self._failures = False, False, 0
                    await asyncio.sleep(seconds)
                    continue
                watch = self._api.watch(self._selection, self._position)
                async with contextlib.aclosing(watch) as events:
                    async for event in events:
                        body = event["object"]
                        self._position = body["metadata"]["resourceVersion"]
                        self._failures, self.error = 0, None
                        if event["type"] != "BOOKMARK":
                            yield self._apply(body, event["type"] == "DELETED")
                self._failures = 0
            except Expired:
                listed = resumable = refused = False
            except Exception as error:
                refused = (listed or refused) and isinstance(error, ApiError)
                # etcd may have been restored meanwhile, which a resumed watch would not tell.
                listed = False
                self._failures += 1
                self._fail(error)
                if isinstance(error, PassingFault):
                    least = error.retry_after or 0
                else:  # A refusal usually lasts until someone mends it.
                    most = 60
            delay = backoff.exponential(self._failures + 1, first=self._pause, most=most)
            await self._rest(max(least, min(delay, _SOON)), delay)

    def retry_soon(self) -> None:
        """Cut the pause after a failure short."""
        self._retry.set()

    async def _rest(self, least: float, most: float) -> None:
        self._retry.clear()
        await asyncio.sleep(least)
        if most > least:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(most - least):
                    await self._retry.wait()

    async def _try_watching(self) -> None:
        async with contextlib.aclosing(self._api.watch(self._selection, self._position)) as events:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_REFUSED_WITHIN):
                    await anext(events, None)
