"""The objects of one selection as one user sees them, kept current."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from hearth.api import names
from hearth.api.base import Json
from hearth.api.change import StackChange
from hearth.api.policy import ChangePolicy
from hearth.api.resource import StackResource
from hearth.api.stack import Stack
from hearth.api.stack_template import StackTemplate
from hearth.client.streams import event_of
from hearth.kube import api as kinds
from hearth.kube.api import Api, Resource, Selection
from hearth.kube.informer import Name, name_of
from hearth.kube.reflector import Reflector


def _stack(body: Json) -> Stack:
    """No page needs the template, which is most of a Stack."""
    return Stack.model_validate(body | {"spec": body["spec"] | {"template": None, "files": {}}})


def _template(body: Json) -> StackTemplate:
    versions = [{"name": each["name"]} for each in body["spec"].get("versions", ())]
    return StackTemplate.model_validate(body | {"spec": body["spec"] | {"versions": versions}})


_READERS: dict[Resource, Callable[[Json], Any]] = {
    kinds.STACKS: _stack,
    kinds.STACK_RESOURCES: StackResource.model_validate,
    kinds.STACK_CHANGES: StackChange.model_validate,
    kinds.CHANGE_POLICIES: ChangePolicy.model_validate,
    kinds.STACK_TEMPLATES: _template,
    kinds.EVENTS: event_of,
}


class Watch(Reflector[None]):
    """Unlike an Informer it reports the first failure, so that no page passes for live."""

    _longest_pause = 2.0

    def __init__(self, api: Api, selection: Selection, *, raw: bool = False) -> None:
        super().__init__(api, selection)
        self._read = _READERS[selection.resource] if not raw else dict
        self._objects: dict[Name, Any] = {}
        self._unread: dict[Name, Json] = {}
        self._answered = asyncio.Event()
        self.listeners: set[asyncio.Event] = set()
        self._task = asyncio.create_task(self._run(), name="watch for the web view")

    @property
    def linger(self) -> float:
        """Long enough to go to another page and back. One that has failed is tried afresh."""
        return 0 if self.error else 30

    async def close(self) -> None:
        self._task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await self._task

    async def objects(self) -> list[Any]:
        """Versions that no page looked at are never parsed."""
        await self._answered.wait()
        if self.error:
            raise self.error.with_traceback(None)
        self._objects |= {name: self._read(body) for name, body in self._unread.items()}
        self._unread.clear()
        return list(self._objects.values())

    async def _run(self) -> None:
        async for _ in self.stream():
            self._tell()

    def _tell(self) -> None:
        self._answered.set()
        for each in self.listeners:
            each.set()

    async def _list(self, resumable: bool) -> tuple[None]:
        pages = [page async for page in self._api.pages(self._selection)]
        self._objects, self._unread, self.error = {}, {}, None
        for items, self._position in pages:
            for each in items:
                self._apply(each, deleted=False)
        return (None,)

    def _apply(self, body: Json, deleted: bool) -> None:
        if deleted:
            self._objects.pop(name_of(body), None)
            self._unread.pop(name_of(body), None)
            return
        body["metadata"].pop("managedFields", None)
        body["metadata"].get("annotations", {}).pop(names.LAST_APPLIED, None)
        self._unread[name_of(body)] = body

    def _fail(self, error: Exception) -> None:
        self.error = error
        self._tell()
