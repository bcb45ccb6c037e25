"""Breakpoints set by annotation, and the answers to hooks."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from hearth.api import names
from hearth.api.resource import PendingHook
from hearth.api.states import Hook

VALID_HOOKS = ", ".join(Hook)
_BY_NAME = {hook.value: hook for hook in Hook}


def _entries(annotation: str) -> Iterator[tuple[str, str]]:
    """`db=pre-update,verify,web-*=verify`: a hook with no pattern takes the one before it."""
    pattern = ""
    for entry in filter(None, (each.strip() for each in annotation.split(","))):
        if "=" in entry:
            pattern, _, entry = entry.rpartition("=")
        yield pattern.strip(), entry.strip()


def breakpoint_mistake(annotations: Mapping[str, str], *, on_stack: bool) -> str | None:
    for pattern, hook in _entries(annotations.get(names.HOOKS, "")):
        if hook not in _BY_NAME:
            return f"{names.HOOKS}: {hook!r} is not a hook; the hooks are {VALID_HOOKS}"
        if on_stack and not pattern:
            return f"{names.HOOKS}: on a Stack, name the resource too: RESOURCE={hook}"
    return None


def breakpoints(
    name: str,
    resource: str,
    own: Mapping[str, str],
    stacks: Mapping[str, Mapping[str, str]],
) -> list[Hook]:
    """The hooks that annotations set on the StackResource `name`.

    `stacks` has the annotations of each Stack above it. A pattern there is a dotted path from
    that Stack, whose wildcards stay within one level.
    """
    found = {hook for _, hook in _entries(own.get(names.HOOKS, ""))}
    for stack, annotations in stacks.items():
        path = name.removeprefix(f"{stack}.").split(".")
        for pattern, hook in _entries(annotations.get(names.HOOKS, "")):
            parts = pattern.split(".", len(path) - 1)
            if len(parts) == len(path) and any(
                all(map(fnmatchcase, spelling, parts))
                for spelling in (path, [*path[:-1], resource])
            ):
                found.add(hook)
    return [hook for hook in Hook if hook in found]


def split_answer(value: str) -> tuple[str, str]:
    """`HOOK: reason` or `TOKEN: reason`."""
    subject, _, reason = value.partition(":")
    return subject.strip(), reason.strip()


def answer_mistake(subject: str, pending: PendingHook | None) -> str | None:
    """Why an approval or rejection fits nothing, if it does not."""
    if pending and subject in (pending.name, pending.token):
        return None
    if subject in _BY_NAME or re.fullmatch("[0-9a-f]{16}", subject):
        problem = f"{subject} is not waiting"
    else:
        problem = f"{subject!r} is neither a token nor a hook ({VALID_HOOKS})"
    if pending is None:
        return f"{problem}; no hook is waiting, and an answer is never kept for later"
    return f"{problem}; valid now: {pending.name} or {pending.token}"
