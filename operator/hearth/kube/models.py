"""Where a store keeps its objects: as text, and also as models while they are in use."""

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from hearth.api.base import Json, Object
from hearth.kube import packing
from hearth.kube.api import version_of
from hearth.kube.informer import Name

Kind = TypeVar("Kind", bound=Object)


class Models(Generic[Kind]):
    """A model takes ten times the memory of its text."""

    def __init__(self, model: type[Kind]) -> None:
        self._model = model
        self._texts: dict[Name, tuple[int, bytes] | None] = {}
        """Each object's version and text; None for one that the API server does not have."""
        self._unpacked: dict[Name, Kind] = {}
        self._used: set[Name] = set()
        """Since the last `pack`."""

    def __len__(self) -> int:
        return len(self._texts)

    def names(self) -> list[Name]:
        return list(self._texts)

    def version(self, name: Name) -> int | None:
        """None unless the API server has the object."""
        return found[0] if (found := self._texts.get(name)) else None

    def get(self, name: Name) -> Kind | None:
        if (subject := self._unpacked.get(name)) is None:
            if (found := self._texts.get(name)) is None:
                return None
            subject = self._unpacked[name] = self._model.model_validate(packing.unpack(found[1]))
        self._used.add(name)
        return subject

    def put(self, name: Name, subject: Kind, body: Json | None) -> None:
        """`body` is what the subject was read from, unless it is only staged."""
        self._texts[name] = (version_of(body), packing.pack_object(body)) if body else None
        self._unpacked[name] = subject
        self._used.add(name)

    def remove(self, name: Name) -> None:
        del self._texts[name]
        self._unpacked.pop(name, None)

    def unpacked(self) -> list[Kind]:
        return list(self._unpacked.values())

    def all(self, containing: str) -> Iterator[Kind]:
        """One at a time, so that they are never all unpacked."""
        word = containing.encode()
        for name, found in list(self._texts.items()):
            if subject := self._unpacked.get(name):
                yield subject
            elif found and word in packing.text_of(found[1]):
                yield self._model.model_validate(packing.unpack(found[1]))

    def pack(self, at_rest: Callable[[Kind], bool]) -> None:
        """Drop the models of those at rest that have not been used since the last call."""
        self._unpacked = {
            name: subject
            for name, subject in self._unpacked.items()
            if name in self._used or not (subject.stored and at_rest(subject))
        }
        self._used = set()
