"""A cache of some objects, kept current by list and watch."""

import logging
from collections.abc import Callable

from hearth.api.base import Json
from hearth.kube import packing
from hearth.kube.api import Api, Selection, version_number, version_of
from hearth.kube.errors import ApiError, PassingFault
from hearth.kube.reflector import Reflector

log = logging.getLogger(__name__)

_MOST_DEPARTED = 200
_MOST_FAILURES = 6
"""Passing faults in a row, some 12 seconds of them, after which the cache is not trusted."""

Name = tuple[str, str]
"""Namespace and name."""


def name_of(body: Json) -> Name:
    return body["metadata"].get("namespace", ""), body["metadata"]["name"]


class Informer(Reflector[None]):
    def __init__(
        self,
        api: Api,
        selection: Selection,
        *,
        changed: Callable[[Name], None],
        settled: Callable[[], None] = lambda: None,
        failed: Callable[[], None] = lambda: None,
        trim: Callable[[Json], Json] = lambda body: body,
        polling: Callable[[], float | None] = lambda: None,
    ) -> None:
        """`trim` gives the part of an object that is worth keeping."""
        super().__init__(api, selection, polling)
        self._trim = trim
        self._changed, self._settled, self._failed = changed, settled, failed
        self._objects: dict[Name, tuple[int, bytes]] = {}
        self._departed: dict[Name, bytes] = {}
        self.synced = False
        """Whether an object that is not here can be taken to be absent."""

    def get(self, name: Name) -> Json | None:
        found = self._objects.get(name)
        return packing.unpack(found[1]) if found else None

    def everything(self) -> list[Json]:
        return [packing.unpack(text) for _, text in self._objects.values()]

    def last_seen(self, name: Name) -> Json | None:
        """The final state of an object that was deleted a short while ago."""
        return packing.unpack(self._departed[name]) if name in self._departed else None

    def put(self, body: Json) -> None:
        """Take in the answer to a request, unless the watch has already gone past it."""
        # The watch will find this version known, so the news has to be told here.
        if version_of(body) > version_number(self._position) and self._store(body):
            self._changed(name_of(body))

    def _store(self, body: Json) -> bool:
        name, version = name_of(body), version_of(body)
        if version and name in self._objects and self._objects[name][0] >= version:
            return False
        self._objects[name] = version, packing.pack_object(self._trim(body))
        return True

    def _drop(self, name: Name, version: int) -> None:
        if name not in self._objects or self._objects[name][0] <= version or not version:
            self._objects.pop(name, None)
            self._changed(name)

    def _remember(self, body: Json) -> None:
        if "status" in body:
            self._departed[name_of(body)] = packing.pack_object(self._trim(body))
            if len(self._departed) > _MOST_DEPARTED:
                del self._departed[next(iter(self._departed))]

    @property
    def outage(self) -> Exception | None:
        """Why changes go unseen, if they do."""
        return None if self.synced else self.error

    async def run(self) -> None:
        """Until cancelled, whatever goes wrong."""
        async for _ in self.stream():
            pass

    def _fail(self, error: Exception) -> None:
        if isinstance(error, ApiError | PassingFault):
            log.debug("watch of %s failed: %s", self._selection, error)
        else:  # Its text may quote a sensitive value, so only its type and its place are logged.
            bug = RuntimeError(type(error).__name__).with_traceback(error.__traceback__)
            log.error("the watch of %s ran into a bug", self._selection, exc_info=bug)
        passing = isinstance(error, PassingFault)
        if passing and self._failures < _MOST_FAILURES and self.synced:
            self.error = error
            return
        news = self.synced or (not passing and self.error is None)
        self.synced, self.error = False, error
        self._failed()
        if news:
            self._settled()

    async def _list(self, resumable: bool) -> tuple[()]:
        """Replace the cache with a listing, even by older versions, as after a restore of etcd."""
        seen, version, before = set(), "", dict(self._objects)
        reached, resumable = version_number(self._position), resumable and self.synced
        async for items, page_version in self._api.pages(self._selection):
            version = page_version
            for item in items:
                seen.add(name := name_of(item))
                old = self._objects.get(name)
                if old and old is before.get(name) and old[0] > version_of(item):
                    del self._objects[name]
                if self._store(item):
                    resumable = resumable and version_of(item) > reached
                    self._changed(name)
        gone = [each for each in self._objects if each not in seen]
        if gone and resumable and version_number(version) >= reached:
            return ()  # Nothing went back, and only the watch can tell how these ended.
        self._position = version
        for name in gone:
            outdated = self._objects[name] is before.get(name)
            self._drop(name, 0 if outdated else version_number(version))
        if not self.synced:
            self.synced, self.error = True, None
            self._settled()
        return ()

    def _apply(self, body: Json, deleted: bool) -> None:
        if deleted:
            self._remember(body)
            self._drop(name_of(body), version_of(body))
        elif self._store(body):
            self._changed(name_of(body))
