"""The StackTemplates, and a summary of each Stack that uses one."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable

from pydantic import ValidationError

from hearth.api.base import Json
from hearth.api.stack import Stack
from hearth.api.stack_template import StackTemplate
from hearth.engine.templates.members import Member, member_of
from hearth.kube.api import STACK_TEMPLATES, STACKS, Api, Selection
from hearth.kube.informer import Informer, Name

log = logging.getLogger(__name__)


class Templates:
    def __init__(self, api: Api) -> None:
        self._api, self._task = api, list[asyncio.Task[None]]()
        self.informer = Informer(api, Selection(STACK_TEMPLATES), changed=self._changed)
        self.known: dict[str, StackTemplate] = {}
        self.listeners: list[Callable[[str, StackTemplate | None], None]] = []
        """Called with a name, and the version before the change."""

    def start(self) -> None:
        """Nothing waits for the list: a Stack reads a StackTemplate live before it needs one."""
        if not self._task:
            self._task.append(asyncio.create_task(self.informer.run(), name="watch stacktemplates"))

    def stop(self) -> None:
        for task in self._task:
            task.cancel()

    def put(self, body: Json) -> None:
        """Take in the answer to a request."""
        self.informer.put(body)

    async def live(self, name: str) -> StackTemplate | None:
        body = await self._api.get(STACK_TEMPLATES, "", name)
        return StackTemplate.model_validate(body) if body else None

    def _changed(self, name: Name) -> None:
        before, body = self.known.pop(name[1], None), self.informer.get(name)
        try:
            if body:
                self.known[name[1]] = StackTemplate.model_validate(body)
        except ValidationError as error:
            why = error.errors(include_input=False)
            log.error("StackTemplate %s cannot be read: %s", name[1], why)
        for listener in self.listeners:
            listener(name[1], before)


class Fleet:
    """Watches the Stacks of every shard, and keeps only a `Member` of each."""

    def __init__(self, api: Api, wake: Callable[[str | None], None]) -> None:
        """`wake` takes a StackTemplate's name, or None for all of them."""
        self._api, self._wake = api, wake
        self._informers: dict[str, Informer] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._members: defaultdict[str, dict[Name, Member]] = defaultdict(dict)

    def start(self, namespaces: Iterable[str]) -> None:
        for namespace in (each for each in namespaces if each not in self._informers):
            informer = self._informers[namespace] = Informer(
                self._api,
                Selection(STACKS, namespace),
                changed=self._changed,
                settled=lambda: self._wake(None),
                trim=_trimmed,
            )
            self._tasks.append(asyncio.create_task(informer.run(), name="watch the fleet"))

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    @property
    def outage(self) -> Exception | None:
        return next(filter(None, (each.outage for each in self._informers.values())), None)

    def members(self, template: str) -> list[Member] | None:
        """None while some Stacks are not listed."""
        listed = all(each.synced for each in self._informers.values())
        return list(self._members.get(template, {}).values()) if listed else None

    def _changed(self, name: Name) -> None:
        body = (self._informers.get(name[0]) or self._informers[""]).get(name)
        try:
            member = member_of(Stack.model_validate(body)) if body and "spec" in body else None
        except ValidationError:  # Its own operator logs that.
            member = None
        used = {each.name for each in member.taken} if member else set()
        used |= {member.follows[0]} if member and member.follows else set()
        for template in used | self._members.keys():
            before = self._members[template].pop(name, None)
            if member and template in used:
                self._members[template][name] = member
            if before != self._members[template].get(name):
                self._wake(template)


def _trimmed(body: Json) -> Json:
    """All that `member_of` reads."""
    metadata, spec, status = body["metadata"], body["spec"], body.get("status", {})
    ledger = status.get("ledger", {})
    keys = {*spec, *status, *ledger} - {"template"}
    if not (keys & {"templateRef", "nestedTemplates"} or "template" in {*status, *ledger}):
        return {"metadata": {key: metadata[key] for key in ("namespace", "name")}}
    annotations = {k: v for k, v in metadata.get("annotations", {}).items() if len(v) < 20}
    return {
        "metadata": metadata | {"annotations": annotations},
        "spec": {key: spec[key] for key in ("templateRef", "suspend") if key in spec},
        "status": {key: each for key, each in status.items() if key not in ("history", "outputs")},
    }
