"""The status of a Stack: a headline, the tree, and what holds it up."""

import textwrap
from collections.abc import Callable, Sequence

from rich.console import Console
from rich.text import Text

from hearth.api.base import Json, timestamp
from hearth.api.stack import Stack
from hearth.api.states import ConditionType
from hearth.cli.text import printable
from hearth.cli.views import tree
from hearth.cli.views.family import Family
from hearth.cli.views.holdups import Holdup, holdups
from hearth.cli.views.terminal import age, aligned, column_widths, duration, state_text, text

Suggest = Callable[..., str]

FOLDED_ROWS = 40
FOLDED_HOLDUPS = 5


def headline(stack: Stack) -> Text:
    status, traversal = stack.status, stack.status.traversal
    parts = [text(stack.name, "bold"), state_text(status.state)]
    if status.progress:
        parts.append(text(status.progress))
    if traversal and traversal.finished_at:
        took = duration((traversal.finished_at - traversal.started_at).total_seconds())
        when = f"took {took}, ended {age(traversal.finished_at)} ago"
        parts.append(text(f"traversal {traversal.number} {when}", "dim"))
    elif traversal:
        when = f"has run for {age(traversal.started_at)}"
        parts.append(text(f"traversal {traversal.number} {when}", "dim"))
    return Text("  ").join(parts)


def holdup_lines(found: Sequence[Holdup], suggest: Suggest, most: int | None) -> list[Text]:
    lines: list[Text] = []
    for each in found[:most]:
        kind = text(each.kind, "red" if each.grave else "yellow")
        since = f" ({age(each.since)})" if each.since else ""
        lines.append(
            Text.assemble(text(each.subject, "bold"), "  ", kind, since, ": ", text(each.why))
        )
        moves = [
            [text(f"  {suggest(*words)}"), text(f"# {effect}", "dim")]
            for words, effect in each.moves
        ]
        lines += [aligned(move, column_widths(moves)) for move in moves]
    if most is not None and len(found) > most:
        lines.append(text(f"… and {len(found) - most} more; `status --all` lists them", "dim"))
    return lines


def report(family: Family, console: Console, suggest: Suggest, *, fold: bool = True) -> list[Text]:
    """In a terminal, a tree that is folded if it is long. Elsewhere, every row in full."""
    fold = fold and console.is_terminal
    if console.is_terminal:
        rows = tree.tree_rows(family, console.width, FOLDED_ROWS if fold else None)
    else:
        rows = tree.plain_rows(family)
    advice = holdup_lines(holdups(family), suggest, FOLDED_HOLDUPS if fold else None)
    return [headline(family.stack), *rows, *([Text(), *advice] if advice else [])]


def _footer(family: Family, width: int, height: int, suggest: Suggest) -> list[Text]:
    lines: list[Text] = []
    for each in holdups(family)[:3]:
        answers = [f": {suggest(*words)}" for words, _ in each.moves if words[0] == "approve"]
        why = printable(f"{each.subject}: {each.why}{''.join(answers)}")
        wrapped = textwrap.wrap(why, width, break_on_hyphens=False, max_lines=3, placeholder="…")
        lines += [Text(line, "dim") for line in wrapped]
    return [Text(), *lines][:height] if lines and height > 1 else []


def frame(family: Family, width: int, height: int, suggest: Suggest | None) -> list[Text]:
    """The live view. It never outgrows the window, since what scrolls off cannot be redrawn.

    With `suggest`, it ends with what is being waited for.
    """
    footer = _footer(family, width, height // 3, suggest) if suggest else []
    rows = tree.tree_rows(family, width, max(1, height - len(footer) - 2))
    lines = [headline(family.stack), *rows, *footer]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return lines


def report_data(family: Family, suggest: Suggest) -> Json:
    stack, status = family.stack, family.stack.status
    current = status.observed_generation == stack.metadata.generation
    return {
        "name": stack.name,
        "namespace": stack.namespace,
        "state": status.state,
        "ready": current and status.holds(ConditionType.READY),
        "progress": status.progress,
        "traversal": status.traversal and status.traversal.number,
        "conditions": [each.to_json() for each in status.conditions],
        "pendingHooks": [each.to_json() for each in status.pending_hooks],
        "holdups": [
            {
                "subject": each.subject,
                "kind": str(each.kind),
                "why": each.why,
                "since": each.since and timestamp(each.since),
                "commands": [suggest(*words) for words, _ in each.moves],
            }
            for each in holdups(family)
        ],
        "resources": _resources_data(family, stack.name),
    }


def _resources_data(family: Family, stack: str) -> list[Json]:
    return [
        {
            "name": each.name,
            "resource": each.spec.resource,
            "type": each.spec.type,
            "state": each.status.state,
            "physicalId": each.status.physical_id,
            "detail": tree.detail(each, family),
            "resources": _resources_data(family, each.name),
        }
        for each in family.members.get(stack, ())
    ]
