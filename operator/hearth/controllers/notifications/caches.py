"""The Notifiers, and an index of the outboxes that hold something for each."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from pydantic import ValidationError

from hearth.api import names
from hearth.api.base import STORED_FORMAT, Json
from hearth.api.notification import Notification
from hearth.api.notifier import Notifier, NotifierStatus
from hearth.api.stack import Stack
from hearth.controllers.keys import NOTIFIER, STACK, Key, Queue
from hearth.engine.notifications import outbox
from hearth.engine.notifications.deliveries import Deliveries
from hearth.kube.api import NOTIFIERS, Api, Selection
from hearth.kube.errors import Conflict, NotFound
from hearth.kube.informer import Informer, Name, name_of
from hearth.kube.store import Stale

log = logging.getLogger(__name__)

Edit = Callable[[NotifierStatus], None]
"""It may assign the fields of a status, but not change what is in them."""


class Notifiers:
    """Every shard watches all of them, and delivers for its own Stacks."""

    def __init__(self, api: Api, queue: Queue) -> None:
        self._api, self._queue = api, queue
        self._watches: dict[str, Informer] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._answered: list[asyncio.Event] = []
        self._known: dict[str, dict[str, Notifier]] = {}
        self._outboxes: dict[Name, dict[str, list[Notification]]] = {}
        self._edits = defaultdict[Name, tuple[asyncio.Lock, dict[Edit, None]]](
            lambda: (asyncio.Lock(), {})
        )
        self.deliveries: dict[Name, Deliveries] = {}
        self.outcomes: Counter[str] = Counter()

    async def start(self, namespaces: Iterable[str]) -> None:
        """Returns once they are listed, or that has been refused."""
        for namespace in () if self._tasks else namespaces:
            self._watch(namespace)
        for each in self._answered:
            await each.wait()

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _watch(self, namespace: str) -> None:
        answered = asyncio.Event()

        def settled() -> None:
            if not informer.synced:
                log.warning("notifiers cannot be listed: %s", informer.error)
            answered.set()
            for name in list(self._outboxes):
                self._changed(name)

        selection = Selection(NOTIFIERS, namespace)
        informer = Informer(self._api, selection, changed=self._changed, settled=settled)
        self._watches[namespace] = informer
        self._answered.append(answered)
        self._tasks.append(asyncio.create_task(informer.run(), name="watch notifiers"))

    def _watch_of(self, namespace: str) -> Informer | None:
        return self._watches.get(namespace) or self._watches.get("")

    def _changed(self, name: Name) -> None:
        known, watch = self._known.setdefault(name[0], {}), self._watch_of(name[0])
        known.pop(name[1], None)
        if watch and (body := watch.get(name)):
            try:
                known[name[1]] = Notifier.model_validate(body)
            except ValidationError:
                log.error("Notifier %s/%s cannot be read", *name)
        else:
            self._edits.pop(name, None)
            for stack in self.outboxes(name):
                self._queue.add(Key(STACK, name[0], stack))
        self._queue.add(Key(NOTIFIER, *name))

    def get(self, name: Name) -> Notifier | None:
        return self._known.get(name[0], {}).get(name[1])

    def subscribers(self, root: Stack) -> outbox.Subscribers:
        return outbox.subscribers(self._known.get(root.namespace, {}).values(), root)

    def outboxes(self, name: Name) -> dict[str, list[Notification]]:
        """What each Stack holds for that Notifier."""
        return self._outboxes.get(name, {})

    def is_due(self, notification: Notification, notifier: str) -> bool:
        """False once it is delivered or given up, or its Notifier is known to be gone."""
        name = notification.data.namespace, notifier
        watch, deliveries = self._watch_of(name[0]), self.deliveries.get(name)
        if self.get(name) is None:
            return not (watch and watch.synced and watch.get(name) is None)
        return not (deliveries and notification.id in deliveries.done)

    def stack_changed(self, old: Stack | None, new: Stack | None) -> None:
        before, after = _held(old), _held(new)
        if before == after or (stack := new or old) is None:
            return
        for notifier in sorted({name for each in (*before, *after) for name in each.to}):
            name = stack.namespace, notifier
            held = self._outboxes.setdefault(name, {})
            held[stack.name] = [each for each in after if notifier in each.to]
            if not held[stack.name]:
                del held[stack.name]
            if not held:
                del self._outboxes[name]
            self._queue.add(Key(NOTIFIER, *name))
        if old and new and old.metadata.uid == new.metadata.uid:
            self.count_losses(new, before, new.status.outbox.notifications)

    def count_losses(
        self, stack: Stack, before: Sequence[Notification], after: Sequence[Notification]
    ) -> None:
        """Note the notifications that have left an outbox for lack of room."""
        kept = {each.id for each in after}
        gone = (each for each in before if each.id not in kept)
        lost = Counter(name for each in gone for name in each.to if self.is_due(each, name))
        for notifier, count in lost.items():
            self.drop((stack.namespace, notifier), count, f"Stack {stack.name} has no more room")

    def drop(self, name: Name, count: int, why: str) -> None:
        log.warning("Notifier %s/%s has dropped %d notifications: %s", *name, count, why)
        self.outcomes["dropped"] += count
        self.deliveries.setdefault(name, Deliveries()).dropped += count
        self._queue.add(Key(NOTIFIER, *name))

    async def edit_status(self, name: Name, edit: Edit) -> None:
        """Raises Stale if another shard wrote first. Does nothing if the Notifier is gone.

        Edits that arrive during a write share the next one: Stacks are often deleted together.
        """
        turn, waiting = self._edits[name]
        waiting[edit] = None
        try:
            async with turn:
                if edit in waiting:
                    await self._write(name, batch := list(waiting))
                    for each in batch:
                        waiting.pop(each, None)
        finally:
            waiting.pop(edit, None)

    async def _write(self, name: Name, edits: list[Edit]) -> None:
        if (notifier := self.get(name)) is None or notifier.status.format > STORED_FORMAT:
            return
        status = notifier.status.model_copy()
        for edit in edits:
            edit(status)
        if status == notifier.status:
            return
        whole, status.format = status.inherited, STORED_FORMAT
        status.inherited = outbox.newest(whole, outbox.NOTIFIER_BYTES)
        version = notifier.metadata.resource_version
        metadata = {"namespace": name[0], "name": name[1], "resourceVersion": version}
        body = {"apiVersion": names.API_VERSION, "kind": NOTIFIER, "metadata": metadata}
        try:
            self._put(
                await self._api.replace(
                    NOTIFIERS, body | {"status": status.to_json()}, subresource="status"
                )
            )
        except NotFound:
            return
        except Conflict as error:
            if latest := await self._api.get(NOTIFIERS, *name):
                self._put(latest)
            raise Stale from error
        if lost := len(whole) - len(status.inherited):
            self.drop(name, lost, "its status has no more room for those of deleted Stacks")

    def _put(self, body: Json) -> None:
        if watch := self._watch_of(name_of(body)[0]):
            watch.put(body)


def _held(stack: Stack | None) -> list[Notification]:
    """Nothing once a deleted Stack is released: its Notifiers have inherited what it had."""
    if stack is None or (stack.deleting and names.FINALIZER not in stack.metadata.finalizers):
        return []
    return stack.status.outbox.notifications
