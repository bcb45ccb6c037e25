"""The ChangePolicies and the open StackChanges. An edit of one wakes its Stacks."""

import asyncio
import logging
from collections.abc import Callable, Iterable

from pydantic import ValidationError

from hearth.api import names
from hearth.api.base import Json
from hearth.api.change import StackChange
from hearth.api.policy import ChangePolicy
from hearth.kube.api import CHANGE_POLICIES, STACK_CHANGES, Api, Selection
from hearth.kube.informer import Informer, Name, name_of

log = logging.getLogger(__name__)


class ChangeCaches:
    def __init__(self, api: Api, wake: Callable[[str, str | None], None]) -> None:
        """`wake` takes a namespace and a root Stack's name, or None for all of them."""
        self._api, self._wake = api, wake
        self._record_watches: dict[str, Informer] = {}
        self._policy_watches: dict[str, Informer] = {}
        self._records: dict[Name, dict[str, StackChange]] = {}
        self._policies: dict[str, dict[str, ChangePolicy]] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._answered: list[asyncio.Event] = []

    async def start(self, namespaces: Iterable[str], shard: str) -> None:
        """`shard` is a label selector. Returns once each is listed, or has been refused."""
        for namespace in () if self._tasks else namespaces:
            # With an old etcd, a consistent list would read the whole history in one request.
            labels = f"{shard},{names.OPEN_LABEL}=true"
            records = Selection(STACK_CHANGES, namespace, labels, recent=True)
            self._record_watches[namespace] = self._watch(records, self._record_changed)
            policies = Selection(CHANGE_POLICIES, namespace)
            self._policy_watches[namespace] = self._watch(policies, self._policy_changed)
        for each in self._answered:
            await each.wait()

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _watch(self, selection: Selection, changed: Callable[[Name], None]) -> Informer:
        answered, plural = asyncio.Event(), selection.resource.plural

        def settled() -> None:
            if not informer.synced:
                log.warning("%s cannot be listed: %s", plural, informer.error)
            answered.set()

        informer = Informer(self._api, selection, changed=changed, settled=settled)
        self._answered.append(answered)
        self._tasks.append(asyncio.create_task(informer.run(), name=f"watch {plural}"))
        return informer

    def has_records(self, namespace: str) -> bool:
        """Whether StackChanges are listed; not if their CRD is missing or may not be read."""
        return _serving(self._record_watches, namespace).synced

    def open_records(self, namespace: str, stack: str) -> dict[str, StackChange]:
        return dict(self._records.get((namespace, stack), {}))

    def policies(self, namespace: str) -> list[ChangePolicy] | None:
        """The namespace's ChangePolicies; None while they cannot be listed."""
        synced = _serving(self._policy_watches, namespace).synced
        return list(self._policies.get(namespace, {}).values()) if synced else None

    def put(self, record: Json) -> None:
        """Take in the answer to a request."""
        _serving(self._record_watches, name_of(record)[0]).put(record)

    def forget(self, namespace: str, name: str) -> None:
        root = namespace, names.root_of(name)
        self._records.get(root, {}).pop(name, None)
        if not self._records.get(root):
            self._records.pop(root, None)

    def _index(self, name: Name) -> None:
        body = _serving(self._record_watches, name[0]).get(name)
        self.forget(*name)
        if body and names.OPEN_LABEL in body["metadata"].get("labels", {}):
            try:
                record = StackChange.model_validate(body)
            except ValidationError:
                log.warning("StackChange %s/%s cannot be read", *name)
                return
            self._records.setdefault((name[0], names.root_of(name[1])), {})[name[1]] = record

    def _record_changed(self, name: Name) -> None:
        root = name[0], names.root_of(name[1])
        was_open = name[1] in self._records.get(root, ())
        self._index(name)
        if was_open or name[1] in self._records.get(root, ()):
            self._wake(*root)

    def _policy_changed(self, name: Name) -> None:
        namespace, known = name[0], self._policies.setdefault(name[0], {})
        known.pop(name[1], None)
        if body := _serving(self._policy_watches, namespace).get(name):
            known[name[1]] = ChangePolicy.model_validate(body)
        self._wake(namespace, None)


def _serving(watches: dict[str, Informer], namespace: str) -> Informer:
    """The informer that covers the namespace."""
    return watches.get(namespace) or watches[""]
