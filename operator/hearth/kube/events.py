"""Posts Events in the background. Nothing waits for them, and nothing depends on them."""

import asyncio
import logging
from collections import deque
from datetime import datetime

from hearth.api import names
from hearth.api.base import Json, Object
from hearth.engine.notices import Notice, clip
from hearth.kube.api import EVENTS, Api
from hearth.kube.errors import ApiError, Conflict, PassingFault

log = logging.getLogger(__name__)

_BACKLOG = 50_000
_TRIES = 6


def event_body(subject: Object, notice: Notice, sequence: int, now: datetime) -> Json:
    metadata, kind = subject.metadata, type(subject).__name__
    # A repeated name is refused, which makes a retry safe, and `describe` sorts by name.
    name = f"{metadata.name[:230].rstrip('.-')}.{metadata.uid[:8]}.{sequence:010d}"
    labels = {names.STACK_LABEL: names.root_of(metadata.name)}
    if notice.traversal:
        labels[names.TRAVERSAL_LABEL] = notice.traversal
    return {
        "apiVersion": EVENTS.api_version,
        "kind": "Event",
        "metadata": {
            "name": name,
            "namespace": metadata.namespace,
            "labels": labels,
            "annotations": {names.SEQUENCE: str(sequence)},
        },
        "regarding": {
            "apiVersion": names.API_VERSION,
            "kind": kind,
            "name": metadata.name,
            "namespace": metadata.namespace,
            "uid": metadata.uid,
            # Orders Events of different objects: it grows with every write to the cluster.
            "resourceVersion": metadata.resource_version,
        },
        "eventTime": now.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        "type": "Warning" if notice.warning else "Normal",
        "reason": notice.reason,
        "action": "Reconcile",
        "note": clip(notice.note, 1024),
        "reportingController": f"{names.GROUP}/operator",
        "reportingInstance": "hearth",
    }


class EventPoster:
    """Posts each root Stack's Events one at a time and in order, a few Stacks at once."""

    def __init__(self, api: Api, *, lanes: int = 4) -> None:
        self._api = api
        self._queues: dict[tuple[str, str], deque[Json]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._lanes = asyncio.Semaphore(lanes)
        self.backlog = 0
        self.dropped = 0

    def post(self, body: Json) -> None:
        if self.backlog >= _BACKLOG:
            self.dropped += 1
            return
        root = body["metadata"]["namespace"], body["metadata"]["labels"][names.STACK_LABEL]
        if root not in self._queues:
            self._queues[root] = deque()
            task = asyncio.create_task(self._drain(root), name="post events")
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._queues[root].append(body)
        self.backlog += 1

    async def flush(self, seconds: float) -> None:
        """Give what is queued some time, and drop the rest."""
        if self._tasks and seconds:
            await asyncio.wait(self._tasks, timeout=seconds)
        for task in self._tasks:
            task.cancel()

    async def _drain(self, root: tuple[str, str]) -> None:
        queue = self._queues[root]
        while queue:
            if not await self._send(queue.popleft()):
                self.dropped += 1
            self.backlog -= 1
        del self._queues[root]

    async def _send(self, body: Json) -> bool:
        for attempt in range(_TRIES):
            try:
                async with self._lanes:
                    await self._api.create(EVENTS, body)
            except Conflict:
                pass
            except PassingFault as fault:
                await asyncio.sleep(fault.retry_after or 0.2 * 2**attempt)
                continue
            except ApiError as error:
                log.debug("Event %s was refused: %s", body["metadata"]["name"], error)
                return False
            return True
        return False
