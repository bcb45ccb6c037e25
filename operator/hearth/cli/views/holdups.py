"""What keeps a Stack from being ready, since when, and the commands that move it on."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from hearth.api import names
from hearth.api.stack import Phase, Stack, Traversal
from hearth.api.states import Action, Cause, ConditionType, Status
from hearth.cli.views.family import Family

Move = tuple[tuple[str, ...], str]
"""The words of a `hearth` command, and what it would do."""


@dataclass(frozen=True)
class Holdup:
    subject: str
    kind: str
    """Waiting, or the reason of the Stalled or Degraded condition."""
    why: str
    since: datetime | None = None
    moves: list[Move] = field(default_factory=list)
    grave: bool = False


def holdups(family: Family) -> list[Holdup]:
    stack, traversal = family.stack, family.stack.status.traversal
    if traversal is None or stack.status.observed_generation < stack.metadata.generation:
        shard = stack.metadata.labels.get(names.SHARD_LABEL)
        operator = f"an operator with --shard {shard}" if shard else "the operator"
        why = (
            f"generation {stack.metadata.generation} has not been taken up; is {operator} running?"
        )
        return [Holdup(stack.name, "Waiting", why)]
    if traversal.running:
        return list(_waits(family, traversal))
    return [*_verdict(stack, traversal), *_ailments(family)]


def _waits(family: Family, traversal: Traversal) -> Iterator[Holdup]:
    status = family.stack.status
    for each in status.pending_hooks:
        resource = family.resources.get(each.resource)
        hook = resource.status.pending_hook if resource else None
        about = f", about {hook.physical_id}" if hook and hook.physical_id else ""
        moves: list[Move] = [
            (("approve", each.resource, each.hook), "go on"),
            (("reject", each.resource, each.hook), "stop here"),
        ]
        why = f"hook {each.hook} needs an answer{about}"
        yield Holdup(each.resource, "Waiting", why, hook.since if hook else None, moves)
    hooked = {each.resource for each in status.pending_hooks}
    waits = [each for each in status.waiting_on if each.resource not in hooked]
    for wait in waits:
        moves = _ways_out(family.stack, traversal) if wait is waits[-1] else []
        yield Holdup(wait.resource, "Waiting", wait.reason, wait.since, moves)


def _ways_out(stack: Stack, traversal: Traversal) -> list[Move]:
    root = names.root_of(stack.name)
    if traversal.action is Action.DELETE:
        return [(("delete", root, "--abandon"), "or give up, and leave what remains")]
    changing = traversal.action in (Action.CREATE, Action.UPDATE, Action.RESTORE)
    if changing and traversal.phase is Phase.FORWARD and stack.status.ledger.applied:
        return [(("rollback", root), "or give up, and go back")]
    return [(("abort", root), "or give up")]


def _verdict(stack: Stack, traversal: Traversal) -> Iterator[Holdup]:
    status, root = stack.status, names.root_of(stack.name)
    stalled, ready = status.condition(ConditionType.STALLED), status.condition(ConditionType.READY)
    since = traversal.finished_at
    if stalled and stalled.status == "True":
        moves = _remedies(stack, traversal, stalled.reason)
        yield Holdup(stack.name, stalled.reason, stalled.message, since, moves, grave=True)
    elif stack.spec.suspend and ready:
        yield Holdup(stack.name, "Suspended", ready.message, since, [(("resume", root), "go on")])
    elif ready and ready.status != "True" and not stack.deleting:
        moves = [(("retry", root), "apply the spec")]
        yield Holdup(stack.name, "NotReady", ready.message, since, moves)


def _remedies(stack: Stack, traversal: Traversal, cause: str) -> list[Move]:
    root, ledger = names.root_of(stack.name), stack.status.ledger
    stopped = cause in (Cause.CANCELLED, Cause.HOOK_REJECTED, Cause.MARKED_UNHEALTHY)
    retry: Move = ("retry", root), "go on" if stopped else "once the cause is fixed"
    if stack.deleting:
        return [retry, (("delete", root, "--abandon"), "or leave what remains")]
    if stack.spec.suspend:
        return [(("resume", root), "go on")]
    if traversal.action is Action.CHECK and ledger.failure:
        return [(("converge", root), "repair, and replace what is broken")]
    moves = [retry]
    if cause == Cause.INVALID_TEMPLATE:
        moves = [(("apply", "FILE"), "once the template is corrected")]
    changes = [each for each in stack.status.history if each.action.applies_definition]
    if changes and changes[-1].state == "ROLLBACK_COMPLETE":
        return [(("retry", root), "try the spec again; or apply a corrected one")]
    uncommitted = ledger.fault and changes and ledger.committed != changes[-1].number
    if uncommitted and ledger.applied and ledger.latest != ledger.applied:
        moves.append((("rollback", root), "or go back"))
    return moves


def _since(status: Status, kind: ConditionType) -> datetime | None:
    found = status.condition(kind)
    return found.last_transition_time if found else None


def _ailments(family: Family) -> Iterator[Holdup]:
    """What is amiss with single resources between traversals, beyond what the Stack says."""
    root = names.root_of(family.stack.name)
    stalled = family.stack.status.condition(ConditionType.STALLED)
    told = stalled.message if stalled else ""
    for name, resource in family.resources.items():
        status, result = resource.status, resource.status.result
        since = _since(status, ConditionType.DEGRADED)
        moves: list[Move]
        if status.mark is not None:
            moves = [
                (("retry", root), "replace it"),
                (("mark-unhealthy", name, "--clear"), "or keep it"),
            ]
            yield Holdup(name, "MarkedUnhealthy", status.mark, since, moves)
        elif name in family.nested:
            continue  # Its members speak for it.
        elif status.work:
            why = f"still under way: {status.work.waiting or status.state}"
            moves = [(("abort", root), "stop it")] if family.stack.status.ledger.failure else []
            yield Holdup(name, "Waiting", why, status.work.started_at, moves)
        elif f"{name}: " in told:
            continue
        elif result and result.cause:
            since = _since(status, ConditionType.STALLED)
            yield Holdup(name, result.cause, result.message, since, grave=True)
        elif status.symptom:
            moves = [(("converge", root), "repair it")]
            yield Holdup(name, status.symptom.ailment, status.symptom.message, since, moves)
