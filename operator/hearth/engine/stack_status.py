"""The closing step of every Stack reconcile: hooks, health and conditions."""

from collections.abc import Iterable

from hearth.api.resource import StackResource
from hearth.api.stack import HookWait, StackStatus
from hearth.api.states import Action, Ailment
from hearth.engine.conditions import Summary, set_conditions
from hearth.engine.lifecycle import Lifecycle
from hearth.engine.notices import listed

MOST_WAITS = 20
MOST_HOOKS = 500


def notable(resource: StackResource) -> bool:
    """Whether the Stacks above this resource have to mention it."""
    status = resource.status
    return bool(status.pending_hook or status.symptom or status.mark is not None)


def size(status: StackStatus) -> int:
    """How many resources the last traversal had before it."""
    total = status.progress.partition("/")[2]
    return int(total) if total.isdecimal() else 0


def close(life: Lifecycle, below: Iterable[StackResource]) -> None:
    """`below` has the notable resources at any depth under the Stack."""
    status, resources = life.status, sorted(below, key=lambda each: each.name)
    hooks = [
        HookWait(resource=each.name, hook=hook.name, token=hook.token)
        for each in resources
        if (hook := each.status.pending_hook)
        and status.running
        and each.acknowledged
        and each.spec.order.traversal.id == life.traversal.id
    ]
    status.pending_hooks = hooks[:MOST_HOOKS]
    waiting = listed([f"{each.resource} at {each.hook}" for each in hooks])
    if status.running:
        summary = Summary(False, _working(status), reconciling=True, hooks=waiting)
    else:
        ready, message = _verdict(life)
        fault = life.ledger.failure or life.ledger.unfinished or life.ledger.fault
        summary = Summary(ready, message, fault=fault, ailment=_ailment(resources))
    set_conditions(status, summary, life.traversal.generation, life.now)


def _working(status: StackStatus) -> str:
    if not status.waiting_on:
        return "working"
    first, more = status.waiting_on[0], len(status.waiting_on) - 1
    return f"{first.resource}: {first.reason}" + (" (and more: see waitingOn)" if more else "")


def _verdict(life: Lifecycle) -> tuple[bool, str]:
    ledger, action = life.ledger, life.traversal.action
    if failure := ledger.failure or ledger.unfinished:
        return False, failure.message
    if ledger.fault:
        prefix = "rolled back after: " if action is Action.ROLLBACK else ""
        return False, prefix + ledger.fault.message
    if action is Action.DELETE:
        return False, "deleted"
    in_place = not life.is_root or (bool(ledger.applied) and ledger.applied == ledger.wanted)
    if ledger.suspended:
        return in_place, "suspended" if in_place else "suspended; changes wait until it is resumed"
    if not in_place:
        return False, "a snapshot is in place, not the spec; `retry` returns to the spec"
    return True, "all resources are in place"


def _ailment(resources: list[StackResource]) -> tuple[Ailment, str] | None:
    found = []
    for each in resources:
        if each.status.mark is not None:
            found.append((Ailment.MARKED_UNHEALTHY, f"{each.name}: marked: {each.status.mark}"))
        elif symptom := each.status.symptom:
            found.append((symptom.ailment, f"{each.name}: {symptom.message}"))
    found.sort(key=lambda each: list(Ailment).index(each[0]))
    return (found[0][0], listed([message for _, message in found], 3)) if found else None
