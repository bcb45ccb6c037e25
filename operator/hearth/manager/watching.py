"""kopf watches Hearth's kinds and feeds the controllers' caches.

kopf is given a session of ours. Its requests so carry the current token, and show what kopf does
not report: that it has listed again, where its watches resume, and whether they hear anything.
"""

import asyncio
import itertools
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, cast

import aiohttp
import kopf
from kopf._core.reactor.inventory import ResourceMemories, ResourceMemory
from yarl import URL

from hearth.api import names
from hearth.api.base import Json
from hearth.engine import backoff
from hearth.kube.api import version_number
from hearth.kube.credentials import Credentials
from hearth.kube.errors import ApiError, PassingFault
from hearth.kube.store import Store
from hearth.kube.transport import REQUEST_TIMEOUT
from hearth.manager.controllers import Controllers

log = logging.getLogger(__name__)


@dataclass
class _Watch:
    heard: float = field(default_factory=time.monotonic)
    stream: aiohttp.StreamReader | None = None
    received: int = 0
    listed: bool = False

    def silence(self) -> float:
        if self.stream and self.stream.total_bytes != self.received:
            self.received, self.heard = self.stream.total_bytes, time.monotonic()
        return time.monotonic() - self.heard


class _Backoffs:
    """kopf's retry delays. They never run out, since an API server may be away for long."""

    def __iter__(self) -> Iterator[float]:
        return (backoff.exponential(each, first=0.2, most=2) for each in itertools.count(1))


class _NoDiffs(kopf.DiffBaseStorage):
    """kopf would copy every object on every event, for a comparison that no handler uses."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        pass


class _NoMemories(ResourceMemories):
    """kopf would keep a kilobyte for each object, for daemons and indices, which are not used."""

    async def recall(self, *_: Any, **__: Any) -> ResourceMemory:
        return ResourceMemory()


def _discard(body: Json) -> None:
    """kopf holds the last event of a watch until the next one, which may be hours away."""
    body.pop("spec", None)
    body.pop("status", None)
    body["metadata"].pop("managedFields", None)


def _empty_list(url: URL) -> URL:
    """The list of one name that nothing has, which costs the API server a single lookup.

    The controllers list for themselves, so kopf needs only the version from which to watch.
    """
    everywhere = url.parent.name == names.VERSION and url.parent.parent.name == names.GROUP
    within = url.parent / "namespaces" / "default" / url.name if everywhere else url
    return within.with_query(url.query).update_query(fieldSelector="metadata.name=-")


class Feed:
    def __init__(
        self,
        engine: Controllers,
        access: Credentials,
        requests: Counter[tuple[str, int]],
        watch_silence: float,
    ) -> None:
        self._controllers, self._access, self._requests = engine, access, requests
        self._watch_silence = watch_silence
        self._watches: dict[str, _Watch] = {}
        self._prefix = URL(access.server).path.rstrip("/")
        """What a server's URL has before `/apis`, as behind Rancher."""
        self._gap = asyncio.Event()
        self.watching = asyncio.Event()
        """Set once every watch has been opened."""
        self._unlisted: set[str] = set()
        self._server_away = False

    def follow(self, engine: Controllers) -> None:
        """Feed these controllers from now on. They have yet to list, so they miss nothing."""
        engine.namespaces[:] = self._controllers.namespaces
        engine.in_doubt |= self._controllers.in_doubt
        self._controllers = engine

    def silence(self) -> float:
        """Seconds since the quietest watch was opened or last heard anything."""
        return max((each.silence() for each in self._watches.values()), default=0)

    async def run(self, reclaim_signals: Callable[[], None]) -> None:
        """Until cancelled. kopf takes the process's signals whenever it starts."""
        self._watches = {
            store.resource.path(namespace): _Watch()
            for store in self._controllers.stores
            for namespace in self._controllers.namespaces
        }
        async with asyncio.TaskGroup() as group:
            group.create_task(self._list_after_gaps(), name="list after gaps")
            while True:
                await self._run_kopf(reclaim_signals)
                await asyncio.sleep(1)

    async def _run_kopf(self, reclaim_signals: Callable[[], None]) -> None:
        # `kopf.operator` would cancel every task of the loop when it ends, reconciles included.
        namespaces, stop = list(filter(None, self._controllers.namespaces)), asyncio.Event()
        async with self._access.session(middlewares=[self._observe]) as session:
            tasks = await kopf.spawn_tasks(
                registry=self._registry(session),
                settings=self._settings(),
                memories=_NoMemories(),
                standalone=True,
                # kopf would look up the user's name, and the image's user has none.
                identity=cast(Any, "hearth"),
                clusterwide=not namespaces,
                namespaces=namespaces,
                stop_flag=stop,
            )
            reclaim_signals()
            try:
                ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                why = [each.exception() for each in ended if not each.cancelled()]
                log.warning("the watches have ended, and are started again: %s", why)
            finally:
                stop.set()
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    def _settings(self) -> kopf.OperatorSettings:
        settings = kopf.OperatorSettings()
        settings.posting.enabled = False
        settings.scanning.disabled = True
        settings.persistence.diffbase_storage = _NoDiffs()
        settings.watching.inactivity_timeout = self._watch_silence
        settings.watching.connect_timeout = 10
        settings.watching.chunk_size = 500
        settings.queueing.idle_timeout = 1
        settings.queueing.exit_timeout = 0.1
        settings.networking.request_timeout = REQUEST_TIMEOUT
        settings.networking.error_backoffs = _Backoffs()
        for store in self._controllers.stores:
            selector = names.GROUP, store.resource.plural
            settings.watching.label_selectors[selector] = self._controllers.labels
        return settings

    def _registry(self, session: aiohttp.ClientSession) -> kopf.OperatorRegistry:
        registry = kopf.OperatorRegistry()

        @kopf.on.login(registry=registry)
        async def login(**_: Any) -> kopf.AiohttpSession:
            return kopf.AiohttpSession(server=self._access.server, aiohttp_session=session)

        def feed(index: int, plural: str) -> None:
            def store() -> Store[Any]:
                return self._controllers.stores[index]

            def news(event: Any, **_: Any) -> bool:
                if known := event["type"] != "DELETED" and store().has(event["object"]):
                    _discard(event["object"])
                return not known

            @kopf.on.event(
                names.GROUP, names.VERSION, plural, id=plural, when=news, registry=registry
            )
            async def hear(event: Any, **_: Any) -> None:
                self._controllers.hear(store(), event["type"], event["object"])
                _discard(event["object"])

        for index, each in enumerate(self._controllers.stores):
            feed(index, each.resource.plural)
        return registry

    async def _observe(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        streaming, code = "watch" in request.url.query, 0
        path = request.url.path.removeprefix(self._prefix)
        for store in self._controllers.stores:
            if streaming and request.url.name == store.resource.plural:
                store.reached(version_number(request.url.query.get("resourceVersion", "")))
            elif request.url.name == store.resource.plural:
                request.url = _empty_list(request.url)
        try:
            response = await self._access.authorize(request, send)
            code = response.status
        finally:
            self._requests["WATCH" if streaming else request.method, code] += 1
            if (code == 0 or code >= 500) and self.watching.is_set():
                self._lost_server()
        if code == 401:
            # kopf would give the session up for good; a connection error it tries again.
            response.close()
            raise aiohttp.ClientConnectionError("the API server refused the operator's token")
        if code == 200 and (watch := self._watches.get(path)):
            watch.heard = time.monotonic()
            if streaming:
                self._opened(watch, response.content)
            else:
                watch.listed = True
        return response

    def _lost_server(self) -> None:
        """Stop reconciling until a relist: the server may come back with a restored etcd."""
        if not self._server_away:  # Watches that keep failing must not hold up all work for good.
            self._server_away = True
            self._controllers.in_doubt.update(self._controllers.namespaces)
            self._note_gap()

    def _note_gap(self) -> None:
        self._unlisted.update(self._controllers.namespaces)
        self._gap.set()

    def _opened(self, watch: _Watch, stream: aiohttp.StreamReader) -> None:
        # A watch that was cut or fell silent counts too: one that resumes from a version which a
        # restore has undone is accepted, and hears nothing.
        if watch.stream and (watch.listed or not watch.stream.is_eof()):
            self._note_gap()
        watch.stream, watch.received, watch.listed = stream, 0, False
        self._server_away = False
        if all(each.stream for each in self._watches.values()):
            self.watching.set()

    async def _list_after_gaps(self) -> None:
        """Relist after each gap in the watches.

        When kopf lists again, it reports neither what was deleted in the gap nor a restore.
        """
        while True:
            await self._gap.wait()
            await asyncio.sleep(1)  # The other watches have usually had the same gap.
            self._gap.clear()
            for namespace in sorted(self._unlisted):
                await self._list(namespace)

    async def _list(self, namespace: str) -> None:
        doubted = namespace in self._controllers.in_doubt
        self._unlisted.discard(namespace)
        try:
            await self._controllers.relist(namespace)
        except (PassingFault, ApiError) as fault:
            log.warning("cannot list after a gap in the watches: %s", fault)
            await asyncio.sleep(getattr(fault, "retry_after", None) or 0)
            self._unlisted.add(namespace)
            self._gap.set()
        else:
            if doubted:
                self._controllers.in_doubt.discard(namespace)
