"""Approvals and rejections of a resource's hooks."""

from collections.abc import Mapping

from hearth.api import names
from hearth.api.change import Verdict
from hearth.api.resource import Do, StackResource, Step
from hearth.api.stack import Stack
from hearth.api.states import Action, Cause, Fault, Hook
from hearth.engine import hooks, receipts
from hearth.engine.changes import attribution
from hearth.engine.conditions import MESSAGE_LIMIT
from hearth.engine.events import clip
from hearth.engine.freshness import Fresh
from hearth.engine.resource import inventory, parent_state, planning
from hearth.engine.resource.draft import ResourceDraft
from hearth.engine.resource.machine import Machine

_KNOWN = (names.APPROVE, names.REJECT, names.REPLY, names.MARK_UNHEALTHY, names.HOOKS)
_OWN = (
    names.RECEIPT,
    names.FACTS,
    names.HANDED_OVER,
    names.RELEASED,
    names.RESIZE,
    names.REQUESTED_BY,
)


def refuse(draft: ResourceDraft, annotation: str, why: str) -> None:
    receipts.take(annotation, draft.resource.annotations, draft.status, refused=why)
    draft.notify("SignalRefused", f"{annotation}: {why}", warning=True)


def refuse_mistakes(draft: ResourceDraft) -> None:
    annotations = draft.resource.annotations
    for key in annotations:
        if key.startswith(f"{names.GROUP}/") and key not in _KNOWN + _OWN:
            valid = ", ".join([*_KNOWN, f"{names.SIGNAL_PREFIX}ID"])
            refuse(draft, key, f"not for a StackResource; valid: {valid}")
    if mistake := hooks.breakpoint_mistake(annotations, on_stack=False):
        refuse(draft, names.HOOKS, mistake.removeprefix(f"{names.HOOKS}: "))


def answered(resource: StackResource) -> bool:
    return names.APPROVE in resource.annotations or names.REJECT in resource.annotations


def stack_goes_first(resource: StackResource, root: Stack) -> bool:
    """Whether an approval must wait for the root to take up an edit or an action."""
    approved = resource.status.pending_hook and names.APPROVE in resource.annotations
    edited = root.status.observed_generation != root.metadata.generation
    return bool(approved and (edited or names.ACTION in root.annotations))


def take_answers(machine: Machine, above: Fresh[list[Stack]], users: Mapping[str, str]) -> None:
    """Act on the approve and reject annotations. `users` says who set each."""
    draft, stacks = machine.draft, above.value
    annotations = draft.resource.annotations
    live = bool(stacks) and parent_state.is_live(draft.context, stacks[0], stacks[-1])
    # Given both at once, the rejection wins.
    for key in (names.REJECT, names.APPROVE):
        if key not in annotations:
            continue
        subject, reason = hooks.split_answer(annotations[key])
        open_to_answers = live and draft.resource.acknowledged
        pending = draft.status.pending_hook if open_to_answers else None
        checking = open_to_answers and _is_checking(draft)
        overrules = checking and subject == Hook.VERIFY
        if not overrules and (mistake := hooks.answer_mistake(subject, pending)):
            refuse(draft, key, mistake)
            continue
        draft.take(key)
        user = users.get(attribution.annotation(draft.resource.metadata, key), "")
        verdict = Verdict.APPROVE if key == names.APPROVE else Verdict.REJECT
        answer = draft.record(verdict, pending.name if pending else Hook.VERIFY, reason, user)
        if checking:  # Its type ends the step, since it may have a Job to remove first.
            draft.work.answer, draft.status.pending_hook = answer, None
            done = "approved" if key == names.APPROVE else "rejected"
            note = f"the check was {done}" + f" by {user}" * bool(user)
            draft.notify(f"Hook{done.title()}", note, warning=key == names.REJECT)
            continue
        assert pending is not None
        if key == names.APPROVE:
            draft.notify(
                "HookApproved", f"hook {pending.name} was approved" + f" by {user}" * bool(user)
            )
            machine.pass_hook()
            continue
        message = f"hook {pending.name} was rejected" + (f": {reason}" if reason else "")
        draft.notify("HookRejected", message, warning=True)
        if not (pending.name is Hook.VERIFY and _undo(draft, clip(message, MESSAGE_LIMIT))):
            draft.withdraw(Fault(cause=Cause.HOOK_REJECTED, message=message))


def _is_checking(draft: ResourceDraft) -> bool:
    work, current = draft.status.work, draft.status.current
    if not (work and work.steps and current and current.traits.verifies) or work.answer:
        return False
    return work.steps[0].do in (Do.CREATE, Do.UPDATE)


def _undo(draft: ResourceDraft, rejection: str) -> bool:
    """Replace the steps with ones that undo a rejected change. False if there is no way back."""
    status, work, rejected = draft.status, draft.work, draft.status.current
    assert rejected is not None
    steps, afterwards = [], []
    if predecessor := inventory.find(status, rejected.replaces):
        work.undo_to = predecessor.definition
        inventory.retire(status, draft.context.epoch)
        if predecessor in status.retired:
            inventory.reinstate(status, predecessor, draft.context.epoch)
            inventory.require_hooks(predecessor, Hook.POST_UPDATE)
        rejected.condemned = True
        # One that was accepted in an earlier traversal may have dependants; cleanup takes it.
        if not rejected.completed:
            steps = planning.removal(rejected, hooks=False)
    elif rejected.completed and rejected.pending:
        work.undo_to = rejected.definition
        # Back at the last good definition, a nested stack can drop what the rejected change made.
        if rejected.traits.composite and rejected.used_through <= draft.context.baseline:
            afterwards = [Step(do=Do.COMMIT)]
    else:
        return False
    draft.next_step()
    work.steps = [*steps, Step(do=Do.PLAN), *afterwards]
    work.action, work.rejection, work.calls = Action.ROLLBACK, rejection, work.calls + 1
    return True
