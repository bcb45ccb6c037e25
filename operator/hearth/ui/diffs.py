"""A field's change as lines, each with the part that differs."""

from dataclasses import dataclass
from typing import Any

import yaml

from hearth.preview import report
from hearth.preview.model import Difference
from hearth.preview.unknowns import spelled_out


@dataclass(frozen=True)
class Line:
    sign: str
    """+, - or a space."""
    head: str
    changed: str = ""
    tail: str = ""


def as_yaml(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=1000).rstrip("\n")


def _text(value: Any) -> str:
    several = isinstance(value, dict | list) and value
    return as_yaml(spelled_out(value)) if several else report.shown(value, True)


def lines_of(each: Difference) -> list[Line]:
    if (changed := report.changed_lines(each)) is not None:
        return [Line(" ", "…") if line[0] == "@" else Line(line[0], line[1:]) for line in changed]
    before, after = _text(each.before), _text(each.after)
    if isinstance(each.before, str) and isinstance(each.after, str) and before != after:
        head = report.common_prefix(before, after)
        tail = report.common_prefix(before[head:][::-1], after[head:][::-1])
        return [
            Line(sign, text[:head], text[head : len(text) - tail], text[len(text) - tail :])
            for sign, text in (("-", before), ("+", after))
        ]
    sides = ("-", each.before, before), ("+", each.after, after)
    present = [(sign, text) for sign, value, text in sides if value is not None]
    return [Line(sign, line) for sign, text in present for line in text.split("\n")]
