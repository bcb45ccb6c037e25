"""Field by field, how two definitions differ, with whatever may be sensitive masked."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from hearth.api import names
from hearth.api.base import Json
from hearth.engine.redaction import redact
from hearth.preview.model import Difference
from hearth.resources.objects import claims, manifests
from hearth.template import UNKNOWN
from hearth.template.values import encode, strings_in

_BOOKKEEPING = (
    *(names.STACK_LABEL, names.NAMESPACE_LABEL, names.OWNER, names.ADOPTED, names.SUSPENDED),
    names.LAST_APPLIED,
    "deprecated.daemonset.template.generation",
)


def between(before: Json, after: Json) -> list[Difference]:
    return list(_compare("", before, after))


def between_objects(before: Json, after: Json) -> list[Difference]:
    found = manifests.differences(_without_bookkeeping(before), _without_bookkeeping(after))
    return [each for path, old, new in found for each in _compare(path, old, new)]


def _compare(path: str, before: Any, after: Any) -> Iterator[Difference]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(before.keys() | after.keys()):
            yield from _compare(f"{path}.{key}" if path else key, before.get(key), after.get(key))
    elif isinstance(before, list) and isinstance(after, list):
        # Lined up first, so that one more item does not show as a change to all that follow.
        old, new = ([encode(item, canonical=True) for item in each] for each in (before, after))
        for _, start, end, new_start, new_end in difflib.SequenceMatcher(
            None, old, new
        ).get_opcodes():
            for was, now in zip_longest(range(start, end), range(new_start, new_end)):
                pair = None if was is None else before[was], None if now is None else after[now]
                yield from _compare(f"{path}[{was if now is None else now}]", *pair)
    elif before != after:
        yield Difference(path, before, after)


def _without_bookkeeping(body: Json) -> Json:
    body = claims.unheld(body)
    kept = {
        part: {
            key: value
            for key, value in (body["metadata"].get(part) or {}).items()
            if key not in _BOOKKEEPING
        }
        for part in ("labels", "annotations")
    }
    return manifests.with_metadata(body, **kept)


def blamed(differences: Iterable[Difference], named: Collection[str]) -> Iterator[Difference]:
    """The differences, with those in or under the `named` fields marked as forcing replacement."""
    inside = tuple(name + joint for name in named for joint in ".[")
    for each in differences:
        # A Secret's stringData is stored, and so refused, as data.
        path = re.sub(r"^stringData\b", "data", each.path)
        yield replace(each, forces_replacement=path in named or path.startswith(inside))


@dataclass(frozen=True)
class Mask:
    """Shows a value only if a definition spells it out and it holds no secret.

    Looking for secrets alone would miss those that the server rewrote or someone edited.
    """

    secrets: frozenset[str]
    public: frozenset[str]

    @classmethod
    def of(cls, secrets: Iterable[str], *properties: Json) -> "Mask":
        hidden = frozenset(secrets)
        texts = strings_in(list(properties))
        return cls(hidden, frozenset(t for t in texts if not any(each in t for each in hidden)))

    def text(self, text: str) -> str:
        return redact(text, self.secrets)

    def value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        shown = value is None or value is UNKNOWN or str(value) in self.public
        return value if shown else names.MASK

    def difference(self, each: Difference) -> Difference:
        before, after = self.value(each.before), self.value(each.after)
        return replace(each, path=self.text(each.path), before=before, after=after)
