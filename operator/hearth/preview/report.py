"""A plan in words: lines made of pieces of text, each with the name of a style."""

import difflib
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hearth.api import names
from hearth.engine.events import listed
from hearth.preview.model import Change, Difference, Effect, Plan
from hearth.preview.unknowns import spelled_out
from hearth.template import UNKNOWN, writing

Line = list[tuple[str, str]]

_LOOKS = {
    Effect.CREATE: ("+", "green", "to create"),
    Effect.ADOPT: ("<", "cyan", "to adopt"),
    Effect.MOVE: ("=", "cyan", "to move"),
    Effect.UPDATE: ("~", "yellow", "to update"),
    Effect.REPLACE: ("±", "bold magenta", "to replace"),
    Effect.DELETE: ("-", "red", "to delete"),
    Effect.RELEASE: (">", "cyan", "to release"),
    Effect.FAIL: ("!", "bold red", "would fail"),
    Effect.UNKNOWN: ("?", "yellow", "unknown"),
    Effect.NONE: (" ", "dim", "unchanged"),
}
_DONE = {
    Effect.CREATE: "created",
    Effect.ADOPT: "adopted",
    Effect.MOVE: "moved",
    Effect.UPDATE: "updated",
    Effect.REPLACE: "replaced",
    Effect.DELETE: "deleted",
    Effect.RELEASE: "released",
    Effect.FAIL: "failed",
}
_MOST_FIELDS = 25
_MOST_TEXT_LINES = 30
_LONGEST_VALUE = 120


def lines(plan: Plan) -> Iterator[Line]:
    yield [(f"Stack {plan.namespace}/{plan.stack}{'' if plan.exists else ' (new)'}", "bold")]
    yield from body(plan)
    yield []
    yield from ending(plan)


def body(plan: Plan) -> Iterator[Line]:
    """Each part begins with an empty line."""
    if plan.changes:
        yield []
    for change in plan.changes:
        yield from _change(change)
    for title, differences in (("Settings", plan.settings), ("Outputs", plan.outputs)):
        if differences:
            yield from ([], [(title, "bold")])
            for each in differences:
                yield from difference(each, "    ")
    if plan.notes:
        yield []
    for note in plan.notes:
        yield [(f"Note: {note}", "yellow")]


def counted(plan: Plan, *, done: bool = False) -> dict[Effect, str]:
    """Such as `2 to update`."""
    words = {effect: looks[2] for effect, looks in _LOOKS.items()} | (_DONE if done else {})
    return {effect: f"{count} {words[effect]}" for effect, count in plan.counts().items()}


def totals(plan: Plan, *, done: bool = False) -> str:
    """`done` says that it lists what has happened."""
    counts = ", ".join(counted(plan, done=done).values())
    title = "Done" if done else "Plan"
    return f"{title}: {counts or 'no resources'}." if plan.has_changes else "No changes."


def brief(summary: Mapping[str, int]) -> str:
    """Like `+1 ~2`, for a table."""
    changed = (each for each in Effect if each is not Effect.NONE and summary.get(each))
    return " ".join(f"{_LOOKS[each][0]}{summary[each]}" for each in changed)


def ending(plan: Plan, *, done: bool = False) -> Iterator[Line]:
    yield [(totals(plan, done=done), "bold")]
    if losses := [each.resource for each in plan.changes if each.data_loss]:
        yield [
            (f"This {'destroyed' if done else 'destroys'} data: {listed(losses, 10)}.", "bold red")
        ]


def verb(change: Change) -> str:
    sure = change.certain or change.effect in (Effect.UNKNOWN, Effect.CREATE)
    return change.effect.value if sure else f"may {change.effect.value}"


def _change(change: Change) -> Iterator[Line]:
    sign, style, _ = _LOOKS[change.effect]
    what = change.subject or change.type
    yield [(f"{sign} {verb(change)} ", style), (change.resource, "bold"), (f" ({what})", "dim")]
    if change.moved_from:
        yield [(f"    it was {change.moved_from}", "cyan")]
    if change.data_loss:
        yield [(f"    {change.data_loss}", "bold red")]
    explained = any(each.forces_replacement for each in change.differences)
    for line in [] if explained else change.reason.splitlines():
        yield [(f"    {line}", style)]
    yield from fields(change.differences)
    if change.manifest and change.effect is Effect.CREATE:
        for line in writing.dump(spelled_out(change.manifest)).rstrip("\n").split("\n"):
            yield [(f"    {line}", "green")]
    if change.hooks:
        yield [(f"    waits at hooks: {', '.join(change.hooks)}", "cyan")]
    for note in change.notes:
        yield [(f"    {note}", "dim")]


def fields(differences: Sequence[Difference]) -> Iterator[Line]:
    for each in sorted(differences, key=lambda each: not each.forces_replacement)[:_MOST_FIELDS]:
        yield from difference(each, "    ")
    if (more := len(differences) - _MOST_FIELDS) > 0:
        yield [(f"    and {more} more fields; -o json has them all", "dim")]


def changed_lines(each: Difference) -> list[str] | None:
    """A unified diff without its header, if the field is text of several lines."""
    before, after = each.before, each.after
    if not (isinstance(before, str) and isinstance(after, str)):
        return None
    if "\n" not in before.strip() + after.strip():
        return None
    return list(difflib.unified_diff(before.split("\n"), after.split("\n"), n=1))[3:]


def difference(each: Difference, indent: str, *, whole: bool = False) -> Iterator[Line]:
    """With `whole`, nothing is cut."""
    blame = [("  (forces replacement)", "bold magenta")] if each.forces_replacement else []
    before, after = each.before, each.after
    if (changed := changed_lines(each)) is not None:
        yield [(f"{indent}{each.path}:", ""), *blame]
        for line in itertools.islice(changed, None if whole else _MOST_TEXT_LINES):
            style = {"+": "green", "-": "red"}.get(line[0], "dim")
            yield [(f"{indent}  {'...' if line[0] == '@' else line}", style)]
        if len(changed) > _MOST_TEXT_LINES and not whole:
            yield [(f"{indent}  and more; -o json has it all", "dim")]
        return
    if isinstance(before, str) and isinstance(after, str) and not whole:
        # A long value is cut, which must not hide the part that differs.
        same = common_prefix(before, after)
        if same > _LONGEST_VALUE // 2 and max(len(before), len(after)) > _LONGEST_VALUE:
            before, after = (f"...{text[same - 20 :]}" for text in (before, after))
    values = [(shown(before, whole), "red"), (" -> ", ""), (shown(after, whole), "green")]
    yield [(f"{indent}{each.path}: ", ""), *values, *blame]


def common_prefix(one: str, other: str) -> int:
    """How many characters they begin with alike."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def shown(value: Any, whole: bool) -> str:
    if value is None:
        return "(none)"
    if value is UNKNOWN or value == names.MASK:
        return str(value)
    text = json.dumps(spelled_out(value), ensure_ascii=False)
    return text if whole or len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
