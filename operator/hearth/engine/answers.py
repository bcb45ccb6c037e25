"""Approvals and rejections of a resource's hooks."""

from hearth.api import names
from hearth.api.resource import Do, Step
from hearth.api.states import Action, Cause, Fault, Hook
from hearth.engine import holdings, hooks, planning, receipts
from hearth.engine.conditions import MESSAGE_LIMIT
from hearth.engine.machine import Machine
from hearth.engine.notices import clip
from hearth.engine.work import Worksheet

_KNOWN = (names.APPROVE, names.REJECT, names.REPLY, names.MARK_UNHEALTHY, names.HOOKS)
_OWN = (names.RECEIPT, names.FACTS, names.CEDED, names.RESIZE)


def refuse(sheet: Worksheet, annotation: str, why: str) -> None:
    receipts.take(annotation, sheet.resource.annotations, sheet.status, refused=why)
    sheet.notify("SignalRefused", f"{annotation}: {why}", warning=True)


def take_answers(machine: Machine) -> None:
    sheet = machine.sheet
    annotations = sheet.resource.annotations
    for key in annotations:
        if key.startswith(f"{names.GROUP}/") and key not in _KNOWN + _OWN:
            valid = ", ".join([*_KNOWN, f"{names.SIGNAL_PREFIX}ID"])
            refuse(sheet, key, f"not for a StackResource; valid: {valid}")
    if mistake := hooks.breakpoint_mistake(annotations, on_stack=False):
        refuse(sheet, names.HOOKS, mistake.removeprefix(f"{names.HOOKS}: "))
    # Given both at once, the rejection wins.
    for key in (names.REJECT, names.APPROVE):
        if key not in annotations:
            continue
        subject, reason = hooks.split_answer(annotations[key])
        standing = sheet.situation.live and sheet.resource.acknowledged
        pending = sheet.status.pending_hook if standing else None
        if mistake := hooks.answer_mistake(subject, pending):
            refuse(sheet, key, mistake)
            continue
        assert pending is not None
        sheet.take(key)
        if key == names.APPROVE:
            sheet.notify("HookApproved", f"hook {pending.name} was approved")
            machine.pass_hook()
            continue
        message = f"hook {pending.name} was rejected" + (f": {reason}" if reason else "")
        sheet.notify("HookRejected", message, warning=True)
        if not (pending.name is Hook.VERIFY and _undo(sheet, clip(message, MESSAGE_LIMIT))):
            sheet.withdraw(Fault(cause=Cause.HOOK_REJECTED, message=message))


def _undo(sheet: Worksheet, rejection: str) -> bool:
    """Turn the work around, if there is something earlier to go back to."""
    status, work, rejected = sheet.status, sheet.work, sheet.status.current
    assert rejected is not None
    steps, afterwards = [], []
    if predecessor := holdings.find(status, rejected.replaces):
        work.undo_to = predecessor.definition
        holdings.retire(status, sheet.mandate.epoch)
        if predecessor in status.retired:
            holdings.reinstate(status, predecessor, sheet.mandate.epoch)
            holdings.owe(predecessor, Hook.POST_UPDATE)
        rejected.condemned = True
        # One that was accepted in an earlier traversal may have dependants; cleanup takes it.
        if not rejected.completed:
            steps = planning.removal(rejected, hooks=False)
    elif rejected.completed and rejected.pending:
        work.undo_to = rejected.definition
        # Back at the last good definition, a nested stack can drop what the rejected change made.
        if rejected.traits.composite and rejected.used_through <= sheet.mandate.baseline:
            afterwards = [Step(do=Do.COMMIT)]
    else:
        return False
    sheet.next_step()
    work.steps = [*steps, Step(do=Do.PLAN), *afterwards]
    work.action, work.rejection, work.calls = Action.ROLLBACK, rejection, work.calls + 1
    return True
