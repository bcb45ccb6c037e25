"""The state machine of one resource.

An order becomes a queue of steps in `status.work`. `advance` runs the steps that only keep books,
and stops at the first that needs the world, a person, or its intent to be stored first.
"""

from collections.abc import Callable
from dataclasses import dataclass

from hearth.api import names
from hearth.api.orders import Verb
from hearth.api.resource import (
    Do,
    Instance,
    Inventory,
    PendingHook,
    Result,
    StackResource,
    Step,
    TraversalReference,
    Work,
)
from hearth.api.states import Action, Cause, Fault, Hook, Progress, state_of
from hearth.engine import destruction
from hearth.engine.conditions import moment
from hearth.engine.destruction import Fate, Ground
from hearth.engine.resource import inventory, planning
from hearth.engine.resource.draft import UNTOUCHED, ResourceDraft
from hearth.engine.resource.outcomes import Failed, Identity, Restricted
from hearth.engine.resource.planning import Planner

_READS = (Do.OBSERVE, Do.PREVIEW, Do.CHECK)
_SIMPLE_ORDERS = {
    Verb.CHECK: (Action.CHECK, Do.CHECK),
    Verb.SUSPEND: (Action.SUSPEND, Do.SUSPEND),
    Verb.RESUME: (Action.RESUME, Do.RESUME),
    Verb.SNAPSHOT: (Action.SNAPSHOT, Do.SNAPSHOT),
}


@dataclass(frozen=True)
class CallType:
    """Have the instance's type carry out a step."""

    do: Do
    instance: Instance
    token: str
    release: bool = False
    """For DELETE: let go of the thing instead."""


@dataclass(frozen=True)
class SaveStatus:
    """Store the status before going on."""


@dataclass(frozen=True)
class Idle:
    """Nothing can be done until something changes, or until that time."""

    until: float | None = None


class Machine:
    def __init__(
        self,
        draft: ResourceDraft,
        identify: Callable[[StackResource, int], Identity],
        find: Callable[[str], StackResource | None],
    ) -> None:
        """`identify` is the target type's, and `find` gives another StackResource by name."""
        self.draft, self._identify_as, self._find = draft, identify, find
        self.status, self.order = draft.status, draft.order

    def _identify(self, incarnation: int) -> Identity:
        resource, held = self.draft.resource, inventory.find(self.status, incarnation)
        if held is None or not held.moved_from:
            return self._identify_as(resource, incarnation)
        made = held.moved_from[0]
        metadata = resource.metadata.model_copy(update={"name": made.resource})
        return self._identify_as(
            resource.model_copy(update={"metadata": metadata}), made.incarnation
        )

    def planner(self) -> Planner:
        draft = self.draft
        return Planner(
            held=self.status,
            target=draft.target,
            policy=draft.spec.policy,
            order=self.order,
            identify=self._identify,
            marked=draft.marked or self._still_condemned(),
            returning=draft.returning,
            regrouping=draft.regrouping,
        )

    def _still_condemned(self) -> bool:
        current = self.status.current
        return current is not None and current.condemned and self.draft.work.undo_to is None

    def follow(self, plan: list[Step] | Failed) -> None:
        """Replace the step under way with the planned ones, or end the order if planning failed."""
        draft = self.draft
        if isinstance(plan, Failed) and plan.cause is Cause.NOT_APPROVED:
            state = self.status.result.state if self.status.result else UNTOUCHED
            draft.conclude(Progress.STOPPED, state, plan.cause, plan.reason)
        elif isinstance(plan, Restricted):
            draft.decline(plan.cause, plan.reason)
        elif isinstance(plan, Failed):
            state = state_of(draft.work.action, Progress.FAILED)
            draft.conclude(Progress.FAILED, state, plan.cause, plan.reason)
        else:
            draft.next_step(*plan)

    def advance(self) -> CallType | SaveStatus | Idle:
        """Run steps until one needs a call of the type, a stored status or a wait."""
        if self.status.order != self.order.serial:
            self.take_order()
        while work := self.status.work:
            if not work.steps:
                self._complete()
            elif (decision := self._step(work, work.steps[0])) is not None:
                return decision
        return Idle()

    def fail_order(self, reason: str, cause: Cause = Cause.RESOURCE_FAILED) -> None:
        """Give up an order that cannot even be read, or recorded."""
        if self.status.work:
            self.draft.interrupt()
        self.status.order = self.order.serial
        state = state_of(Action.UPDATE if self.status.current else Action.CREATE, Progress.FAILED)
        self.draft.conclude(Progress.FAILED, state, cause, reason)

    def take_order(self) -> None:
        draft, status, order = self.draft, self.status, self.order
        if status.work:
            draft.interrupt()
        lost = status.order == 0 and (order.serial > 1 or draft.parents.restored)
        lost = lost or (status.order == 0 and names.FACTS in draft.resource.annotations)
        status.order, status.attempts = order.serial, 1
        status.traversal = TraversalReference(id=draft.context.id)
        status.symptom, status.answers = None, []
        if lost:
            self._recover()
        if draft.parents.restored or (lost and not draft.parents.live):
            status.result = Result(outcome=Progress.STOPPED, state=UNTOUCHED)
            return
        status.former = [
            each for each in status.former if each.used_through >= draft.context.baseline
        ]
        action, steps = self._steps_for_order()
        status.work = Work(
            action=action,
            steps=steps,
            started_at=moment(draft.now),
            requires=draft.spec.requires,
            marked=draft.mark is not None,
            first_incarnation=status.incarnations,
        )

    def _recover(self) -> None:
        """Rebuild the inventory of a resource whose status was lost."""
        draft, status = self.draft, self.status
        try:
            held = Inventory.model_validate_json(draft.resource.annotations.get(names.FACTS, ""))
        except ValueError:
            held = Inventory()
            if self.order.moved_from:
                return  # The source still has the record, and the move is made again.
            first = inventory.admit(held, draft.spec.definition, self._identify(0), epoch=0)
            first.requires, first.retain = draft.spec.requires, draft.spec.policy.retain
            first.applied, first.completed, first.owed = True, True, []
        status.current, status.retired, status.former = held.current, held.retired, held.former
        status.incarnations = held.incarnations
        for each in status.instances:
            each.suspect = True

    def _steps_for_order(self) -> tuple[Action, list[Step]]:
        status, order, current = self.status, self.order, self.status.current
        if order.verb is Verb.APPLY:
            if order.traversal.action is Action.RESTORE and order.traversal.snapshot:
                # A provider overwrites data even where the definition stays the same.
                at_stake = current and (current.traits.patient or current.traits.composite)
                guard = [planning.hook(Hook.PRE_UPDATE)] if at_stake else []
                return Action.RESTORE, [*guard, Step(do=Do.PLAN), Step(do=Do.RESTORE)]
            made = status.former or any(each.completed for each in status.instances)
            return Action.UPDATE if made else Action.CREATE, [Step(do=Do.PLAN)]
        if order.verb is Verb.DELETE:
            return Action.DELETE, self._removal(current) if current else []
        if order.verb is Verb.CLEAN:
            doomed = [each for each in status.retired if each.incarnation in order.incarnations]
            steps = [step for each in doomed for step in self._removal(each)]
            if current and current.incarnation in order.incarnations:
                steps.append(Step(do=Do.COMMIT))
            return Action.UPDATE if current else Action.DELETE, steps
        action, do = _SIMPLE_ORDERS[order.verb]
        # After a failed update, it may be a predecessor that serves.
        retired = [each for each in status.retired if do is Do.SUSPEND or each.suspended]
        also = planning.steps_for(do, retired) if do in (Do.SUSPEND, Do.RESUME) else []
        return action, [*also, Step(do=do)] if current else also

    def _removal(self, instance: Instance) -> list[Step]:
        """The steps that delete an instance.

        One that was handed over is observed first: delete hooks must not fire for another's object.
        """
        draft = self.draft
        hooked = {Hook.PRE_DELETE, Hook.POST_DELETE} & {*draft.spec.policy.hooks, *self.order.hooks}
        if hooked and names.HANDED_OVER in draft.resource.annotations:
            return planning.steps_for(Do.OBSERVE, [instance])
        return planning.removal(instance)

    def _step(self, work: Work, step: Step) -> CallType | SaveStatus | Idle | None:
        draft, status, epoch = self.draft, self.status, self.draft.context.epoch
        instance = draft.instance_of(step)
        if step.do is Do.HOOK:
            return self._hook(work, step, instance)
        if step.do is Do.MOVE:
            return self._move(work)
        if step.do is Do.PLAN:
            self._plan()
        elif step.do is Do.ADMIT:
            self._leave_current()
            target, identity = draft.target, self._identify(status.incarnations)
            admitted = inventory.admit(status, target, identity, epoch)
            admitted.requires, admitted.retain = draft.spec.requires, draft.spec.policy.retain
            draft.next_step()
        elif instance is None or (step.do is Do.COMMIT and not instance.uncommitted):
            draft.next_step()
        elif step.do is Do.REVIVE:
            self._leave_current()
            inventory.revive(status, instance, epoch)
            draft.spend_mark()
            draft.next_step()
        elif step.do is Do.ACCEPT:
            instance.definition, instance.pending, instance.replaces = draft.target, None, None
            instance.completed, instance.applied, instance.suspect = True, True, False
            instance.deleted = False
            if not work.undo_to:  # Set now, since the hooks that follow may never be passed.
                instance.used_through = epoch
            draft.next_step()
        elif step.do is Do.FORGET:
            # A rolling update cleans before the commit, and a rollback must not rerun a Job.
            remember = self.order.verb is Verb.APPLY or instance.finished
            remember = remember and not instance.condemned
            if self.order.verb is Verb.DELETE:
                instance.replaces = None  # So that its predecessor does not become current.
            inventory.forget(status, instance, epoch, remember=remember)
            if self.order.verb is Verb.CLEAN:
                draft.notify("PredecessorRemoved", f"{draft.spec.type} {instance.physical_id}")
            draft.next_step()
        else:
            return self._call_type(work, step, instance)
        return None

    def _plan(self) -> None:
        draft, current = self.draft, self.status.current
        if current:
            earlier_run = current.finished and current.created_in <= draft.context.committed
            if draft.returning and earlier_run and not current.pending:
                current.definition = draft.target  # Its result stands; it is never run again.
            if (now := self._identify(current.incarnation)).key == current.identity:
                destruction.add_protection(current, now.traits)
        self.follow(self.planner().first_steps())

    def _move(self, work: Work) -> Idle | None:
        draft, place = self.draft, self.order.moved_from
        assert place is not None
        source = self._find(place.resource)
        held = inventory.find(source.status, place.incarnation) if source else None
        if source is None or held is None:
            self.follow(Failed(f"it was to take over from {place.resource}, which has nothing"))
        elif not draft.parents.live:
            state = state_of(work.action, Progress.STOPPED)
            draft.conclude(Progress.STOPPED, state, message="its traversal ended first")
        elif not source.acknowledged or (source.status.work and source.status.work.patient):
            work.waiting = f"it moves from {source.name}, whose work has to end first"
            return Idle()
        else:
            self._leave_current()
            if (own := self.status.current) and own.created_in > draft.context.committed:
                own.condemned = True  # It has the wanted definition, but not the data.
            moved = inventory.move_in(self.status, held, place, draft.context.epoch)
            moved.requires = draft.spec.requires
            moved.retain |= source.spec.policy.retain or draft.spec.policy.retain
            work.first_incarnation = self.status.incarnations  # A retry must not delete it.
            if work.action is Action.CREATE:
                work.action = Action.UPDATE
            draft.notify("Moved", f"it was {place.resource}")
            draft.next_step()
        return None

    def _leave_current(self) -> None:
        """Record on the current instance what its cleanup must know, before it is retired."""
        if current := self.status.current:
            planner = self.planner()
            current.moved_away = planner.vacating
            current.condemned |= planner.condemned
            current.retain |= self.draft.spec.policy.retain

    def _hook(self, work: Work, step: Step, instance: Instance | None) -> Idle | None:
        draft, status = self.draft, self.status
        assert step.hook is not None
        restoring = work.steps[-1].do is Do.RESTORE
        if step.hook is Hook.POST_UPDATE and restoring and status.pending_hook is None:
            work.steps = [*work.steps[1:], step]  # post-update waits until the data is restored.
            return None
        fires = status.pending_hook is not None or self._fires(work, step.hook)
        if not fires or draft.parents.hurried:
            self.pass_hook()
        elif draft.mark is not None and not work.marked:
            draft.withdraw(self._mark_fault())
        elif not draft.parents.live or draft.parents.abort:
            draft.withdraw()
        else:
            work.patient = False
            if status.pending_hook is None:
                about = ""
                if instance and step.hook is not Hook.PRE_CREATE:
                    # If the answer to its creation was lost, only the intended name is known.
                    about = instance.physical_id or instance.data.get("name", "")
                token = self._token(step.hook, step.incarnation, length=16)
                status.pending_hook = PendingHook(
                    name=step.hook, token=token, since=moment(draft.now), physical_id=about
                )
                resource = draft.resource
                work.waiting = (
                    f"hook {step.hook} needs an answer: kubectl annotate -n {resource.namespace} "
                    f"sr {resource.name} {names.APPROVE}={step.hook} (or {names.REJECT})"
                )
            return Idle()
        return None

    def _fires(self, work: Work, hook: Hook) -> bool:
        """Whether the work stops at this hook for an answer."""
        draft = self.draft
        if work.undo_to or draft.context.abandon or hook in work.approved:
            return False
        if hook is Hook.VERIFY and draft.returning:
            return False
        # Until the order is acknowledged a crash replays it, and it must go the same way.
        late = draft.parents.hooks if draft.resource.acknowledged else ()
        return hook in draft.spec.policy.hooks or hook in self.order.hooks or hook in late

    def pass_hook(self) -> None:
        work, current = self.draft.work, self.status.current
        hook = work.steps[0].hook
        if hook is Hook.PRE_CREATE or hook is Hook.PRE_UPDATE:
            work.approved = sorted({*work.approved, hook})
            counts = self.status.pending_hook or work.action is Action.RESTORE
            if hook is Hook.PRE_UPDATE and counts and current:
                # Whoever approved may have taken it out of service, even if nothing changes now.
                inventory.require_hooks(current, Hook.POST_UPDATE)
        elif current and not (work.undo_to and hook is Hook.POST_UPDATE):
            # After an undo, what pre-update took out of service has still to be put back.
            current.owed = [each for each in current.owed if each is not hook]
        if self.status.pending_hook:
            work.calls += 1
        self.draft.next_step()

    def _mark_fault(self) -> Fault:
        return Fault(cause=Cause.MARKED_UNHEALTHY, message=f"marked unhealthy: {self.draft.mark}")

    def _token(self, *more: object, length: int) -> str:
        resource, calls = self.draft.resource, self.draft.work.calls
        parts = resource.namespace, resource.name, self.order.traversal.id, self.order.serial, calls
        return names.short_hash(*parts, *more, length=length)

    def _call_type(
        self, work: Work, step: Step, instance: Instance
    ) -> CallType | SaveStatus | Idle | None:
        draft = self.draft
        if draft.mark is None:
            work.marked = False
        if draft.mark is not None and not work.marked:
            draft.stop(self._mark_fault())
            return None
        if draft.parents.abort:
            draft.stop(draft.parents.abort)
            return None
        if work.not_before and work.not_before > draft.now:
            return Idle(work.not_before)
        work.patient = instance.traits.patient and step.do not in _READS
        if step.do in (Do.CREATE, Do.UPDATE):
            instance.deleted = False
        if step.do is Do.SUSPEND:
            instance.suspended = True
        if work.step_started is None:
            work.step_started = draft.now
            if step.do not in _READS and not self._replayable(work, step):
                return SaveStatus()
        release = step.do is Do.DELETE and self._releases(instance)
        return CallType(step.do, instance, self._token(length=32), release)

    def _replayable(self, work: Work, step: Step) -> bool:
        """Whether the order is intent enough for this step, which saves most resources a write.

        A Stack never overwrites an order that is not acknowledged, so after a crash the same
        order leads to the same first step.
        """
        unusual = work.marked or (step.do is Do.CREATE and self.status.incarnations > 1)
        unusual = unusual or step.do is Do.TAKE_OVER
        return not self.draft.resource.acknowledged and work.calls == 0 and not unusual

    def _releases(self, instance: Instance) -> bool:
        """Whether the Delete step is to leave the thing in place."""
        context = self.draft.context
        ground = Ground.DROPPED if self.order.verb is Verb.DELETE else Ground.REPLACED
        if destruction.decide(instance, ground, self.draft.spec.policy, context) is Fate.RELEASE:
            return True
        if self.order.verb is Verb.APPLY:
            # Deleting to free a name has consent; a rejected adoption is only undone.
            return instance.adopted and self.draft.work.undo_to is not None
        return instance.adopted and instance.created_in > context.baseline

    def _complete(self) -> None:
        draft, status, work = self.draft, self.status, self.draft.work
        state = state_of(work.action, Progress.COMPLETE)
        if work.undo_to:
            draft.conclude(Progress.FAILED, state, Cause.HOOK_REJECTED, work.rejection)
            return
        if self.order.verb is Verb.APPLY and (current := status.current):
            earlier = {*current.lingering, *current.requires} - set(draft.spec.requires)
            current.lingering = sorted(earlier) if current.uncommitted else []
            current.requires, current.retain = draft.spec.requires, draft.spec.policy.retain
            current.used_through = draft.context.epoch
            draft.spend_mark()
            if not status.retired:
                draft.take(names.HANDED_OVER)
            if inventory.released(draft.resource) == [str(current.incarnation)]:
                draft.take(names.RELEASED)  # The template has it here again.
            draft.take(names.RESIZE)
        elif self.order.verb is Verb.DELETE:
            status.former = []
        before = status.result
        unchanged = self.order.verb is Verb.CLEAN or (
            self.order.verb is Verb.APPLY and not work.calls and not work.approved
        )
        if (
            unchanged
            and before
            and before.outcome is Progress.COMPLETE
            and before.state == status.state
        ):
            status.work = None
        else:
            draft.conclude(Progress.COMPLETE, state)
