"""Tables of Stacks, of past traversals, of outputs and of Events."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from rich.text import Text

from hearth.api.base import timestamp
from hearth.api.stack import Stack
from hearth.api.states import ConditionType
from hearth.cli.views.terminal import (
    age,
    aligned,
    duration,
    state_style,
    state_text,
    table,
    text,
)
from hearth.client import Event

_EVENT_COLUMNS = (20, 18, 24, 0)
"""Fixed, so that the lines of `--follow` stay aligned with those before them."""


def stacks_table(stacks: Sequence[Stack], *, namespaces: bool) -> list[Text]:
    headings = ("NAMESPACE", "NAME", "READY", "STATE", "PROGRESS", "AGE", "MESSAGE")
    first = 0 if namespaces else 1
    return table(headings[first:], [_stack_row(each)[first:] for each in stacks])


def _stack_row(stack: Stack) -> list[Text]:
    status = stack.status
    ready, hooks = map(status.condition, (ConditionType.READY, ConditionType.HOOK_PENDING))
    degraded = status.condition(ConditionType.DEGRADED)
    current = status.observed_generation == stack.metadata.generation
    if ready is None or not current:
        message = "not taken up by the operator yet"
    elif hooks and hooks.status == "True":
        message = f"waits for an answer: {hooks.message}"
    elif degraded and degraded.status == ready.status == "True":
        message = f"{degraded.reason}: {degraded.message}"
    else:
        message = ready.message
    return [
        text(stack.namespace),
        text(stack.name),
        text(current and status.holds(ConditionType.READY)),
        state_text(status.state),
        text(status.progress or "-"),
        text(age(stack.metadata.creation_timestamp)),
        text(message),
    ]


def history_table(stack: Stack) -> list[Text]:
    status = stack.status
    rows = [
        [
            text(each.number),
            text(each.action),
            text(each.generation),
            state_text(each.outcome),
            text(timestamp(each.started_at)),
            text(duration((each.finished_at - each.started_at).total_seconds())),
            text(f"{each.reason}: {each.message}" if each.reason else ""),
        ]
        for each in status.history
    ]
    if (now := status.traversal) and now.running:
        times = [text(timestamp(now.started_at)), text(age(now.started_at)), Text()]
        rows.append(
            [*map(text, (now.number, now.action, now.generation)), text("Running", "cyan"), *times]
        )
    lines = table(("NUMBER", "ACTION", "GENERATION", "OUTCOME", "STARTED", "TOOK", "CAUSE"), rows)
    if status.snapshots:
        pinned = [
            [text(each.name), text(each.generation), text(timestamp(each.taken_at))]
            for each in status.snapshots
        ]
        lines += [Text(), *table(("SNAPSHOT", "GENERATION", "TAKEN"), pinned)]
    return lines


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def outputs_table(outputs: Mapping[str, Any]) -> list[Text]:
    rows = [[text(name, "bold"), text(as_text(value))] for name, value in outputs.items()]
    return table(("OUTPUT", "VALUE"), rows)


def event_line(event: Event) -> Text:
    kind = "stack" if event.kind == "Stack" else "sr"
    cells = [
        text(timestamp(event.time) if event.time else "-", "dim"),
        text(event.reason, "red" if event.warning else state_style(event.reason)),
        text(f"{kind}/{event.name}", "bold" if kind == "stack" else ""),
        text(event.note),
    ]
    return aligned(cells, _EVENT_COLUMNS)
