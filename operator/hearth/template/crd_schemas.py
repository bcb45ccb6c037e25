"""Keeps the schemas in a template's CRDs as text, which takes a fraction of the memory of a tree.

They are most of a large application, and a template is held for as long as its traversal lasts.
"""

import copy
import json
from dataclasses import dataclass
from typing import Any

from hearth.template import misspelling, versions
from hearth.template.expressions import Evaluation, Expression
from hearth.template.reading import load_mapping, weight_of

_SCHEMA = "openAPIV3Schema"
_LARGE = 16 * 1024


@dataclass(slots=True)
class _Text(Expression):
    text: str

    def evaluate(self, evaluation: Evaluation) -> Any:
        return json.loads(self.text)


def load_packed(text: str, file: str | None) -> dict[str, Any]:
    """A template in which each large part of a schema that calls no function is an expression."""
    document = load_mapping(text, file)
    if _SCHEMA in text and isinstance(resources := document.get("resources"), dict):
        document["resources"] = packed = copy.copy(resources)
        packed.update({name: _pack(each, in_schema=False)[0] for name, each in resources.items()})
    return document


def _pack(value: Any, *, in_schema: bool) -> tuple[Any, bool]:
    """The packed value, and whether it is rather for the caller to pack as a whole."""
    if not isinstance(value, dict | list):
        return value, True
    if isinstance(value, dict) and _concerns_the_parser(value):
        return value, False
    entries: Any = value if isinstance(value, dict) else dict(enumerate(value))
    parts = {k: _pack(item, in_schema=in_schema or k == _SCHEMA) for k, item in entries.items()}
    if in_schema and all(whole for _, whole in parts.values()):
        return value, True
    packed = copy.copy(value)  # An alias may stand for it elsewhere.
    for key, (item, whole) in parts.items():
        packed[key] = _Text(json.dumps(item)) if whole and weight_of(item) >= _LARGE else item
    return packed, False


def _concerns_the_parser(mapping: dict[str, Any]) -> bool:
    """Whether it is a call, or draws the warning that it was meant as one."""
    if len(mapping) != 1:
        return not misspelling.UNMISTAKABLE.isdisjoint(mapping)
    ((name, arguments),) = mapping.items()
    return name in versions.INTRODUCED or bool(misspelling.function_meant(name, arguments))
