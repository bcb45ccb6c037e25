"""Watches that are shared, started on demand and dropped when no one needs them."""

import asyncio
import logging
import math
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from hearth.api.base import Json
from hearth.engine import backoff
from hearth.kube.api import Api, Resource, Selection
from hearth.kube.errors import Forbidden
from hearth.kube.informer import Informer, Name

log = logging.getLogger(__name__)

Key = TypeVar("Key", bound=Hashable)
ANY = "*"
"""In place of a name: every object of the selection."""
_LINGER = 30.0
"""Seconds for which an unused watch stays, since the next traversal often wants it again."""
_POLL = 5.0
"""Seconds between wakes of the subscribers of a watch that does not work."""
_POLLS_A_SECOND = 20


@dataclass(frozen=True)
class Followed:
    """One object whose changes wake a subscriber."""

    api: Api
    resource: Resource
    name: Name
    informer: Informer

    def cached(self) -> Json | None:
        return self.informer.get(self.name)

    async def live(self) -> Json | None:
        body = await self.api.get(self.resource, *self.name)
        if body is not None:
            self.informer.put(body)
        return body

    def require_watch(self) -> None:
        """Raise if the watch is forbidden, since a wait for a change would then never end."""
        if not self.informer.synced and isinstance(self.informer.error, Forbidden):
            raise self.informer.error


@dataclass
class Sockets:
    """Each watch holds a socket. Those that get none list now and then instead."""

    most: float = math.inf
    watching: set[object] = field(default_factory=set)
    polling: set[object] = field(default_factory=set)
    opening: set[object] = field(default_factory=set)
    """Those that have yet to hear the answer to their first list."""

    @property
    def shortage(self) -> str:
        return (
            f"the operator's limit of open files allows only {self.most} watches, so changes are "
            "noticed late; raise the limit or add a shard"
        )

    def claim(self, watch: object) -> bool:
        if watch in self.watching or len(self.watching) < self.most:
            self.polling.discard(watch)
            self.watching.add(watch)
            return True
        if not self.polling:
            log.warning(self.shortage)
        self.polling.add(watch)
        return False

    def release(self, watch: object) -> None:
        for each in self.watching, self.polling, self.opening:
            each.discard(watch)


def _metadata(body: Json) -> Json:
    kept = "name", "namespace", "uid", "resourceVersion", "deletionTimestamp"
    return {"metadata": {key: each for key, each in body["metadata"].items() if key in kept}}


class _Shared(Generic[Key]):
    def __init__(
        self, api: Api, selection: Selection, wake: Callable[[Key], None], sockets: Sockets
    ) -> None:
        self.subject, self._sockets = (api, selection), sockets
        sockets.opening.add(self)
        self.subscribers: dict[Name, dict[Key, None]] = {}
        self.expiry: asyncio.TimerHandle | None = None
        self._wake = wake
        self._poll: asyncio.TimerHandle | None = None
        self.informer = Informer(
            api,
            selection,
            changed=self._changed,
            settled=self._settled,
            failed=self._poll_soon,
            trim=_metadata if selection.metadata_only else lambda body: body,
            polling=self._list_again_in,
        )
        title = f"watch {selection.resource.plural}"
        self._task = asyncio.create_task(self.informer.run(), name=title)
        self._started = asyncio.get_running_loop().time()

    def _list_again_in(self) -> float | None:
        """None if it may watch."""
        self._sockets.opening.discard(self)
        polled = self in self._sockets.polling
        granted = self._sockets.claim(self)
        if granted == polled:  # The subscribers' statuses say whether it polls.
            self._settled()
        if granted:
            return None
        slowest = max(_POLL, len(self._sockets.polling) / _POLLS_A_SECOND)
        age = asyncio.get_running_loop().time() - self._started
        return backoff.proportional(age, least=1, most=slowest, share=1)

    def stop(self) -> None:
        self._sockets.release(self)
        self._task.cancel()
        for timer in filter(None, (self.expiry, self._poll)):
            timer.cancel()

    def _poll_soon(self) -> None:
        """No event will come, so the subscribers have to look for themselves now and then."""
        self._sockets.opening.discard(self)
        if self._poll is None:
            seconds = max(_POLL, len(self.subscribers) / _POLLS_A_SECOND)
            self._poll = asyncio.get_running_loop().call_later(seconds, self._poll_now)

    def _poll_now(self) -> None:
        self._poll = None
        if self.informer.outage:
            self._settled()
            self._poll_soon()

    def _changed(self, name: Name) -> None:
        for subject in (name, (name[0], ANY)):
            for key in self.subscribers.get(subject, ()):
                self._wake(key)

    def _settled(self) -> None:
        for name in self.subscribers:
            self._changed(name)


class Watches(Generic[Key]):
    """Each account has watches of its own, so none sees through another's rights."""

    def __init__(self, wake: Callable[[Key], None]) -> None:
        self._wake = wake
        self._shared: dict[tuple[Api, Selection], _Shared[Key]] = {}
        self._followed: dict[Key, list[tuple[_Shared[Key], Name]]] = {}
        self.sockets = Sockets()

    def shortage(self, key: Key) -> str | None:
        """What to tell the user, if something that the key follows is polled."""
        polled = any(each in self.sockets.polling for each, _ in self._followed.get(key, ()))
        return self.sockets.shortage if polled else None

    def follow(self, key: Key, api: Api, selection: Selection, name: str) -> Followed:
        shared = self._shared.get((api, selection))
        if shared is None:
            shared = self._shared[api, selection] = _Shared(
                api, selection, self._wake, self.sockets
            )
        if shared.expiry:
            shared.expiry.cancel()
            shared.expiry = None
        if shared.informer.outage:  # The right or the kind may just have arrived.
            shared.informer.retry_soon()
        full_name = selection.namespace, name
        if key not in (subscribers := shared.subscribers.setdefault(full_name, {})):
            subscribers[key] = None
            self._followed.setdefault(key, []).append((shared, full_name))
        return Followed(api, selection.resource, full_name, shared.informer)

    def follow_one(
        self,
        key: Key,
        api: Api,
        resource: Resource,
        namespace: str,
        name: str,
        *,
        metadata_only: bool = False,
    ) -> Followed:
        """Follow an object that carries none of our labels."""
        escaped = re.sub(r"([\\,=])", r"\\\1", name)
        selection = Selection(
            resource, namespace, fields=f"metadata.name={escaped}", metadata_only=metadata_only
        )
        return self.follow(key, api, selection, name)

    def release(self, key: Key) -> None:
        """End all of that key's subscriptions. Its reconcile follows again what it still needs."""
        for shared, name in self._followed.pop(key, ()):
            del shared.subscribers[name][key]
            if not shared.subscribers[name]:
                del shared.subscribers[name]
            if not shared.subscribers:
                loop = asyncio.get_running_loop()
                shared.expiry = loop.call_later(_LINGER, self._stop, *shared.subject)

    def _stop(self, api: Api, selection: Selection) -> None:
        self._shared.pop((api, selection)).stop()

    def close(self) -> None:
        for shared in self._shared.values():
            shared.stop()
