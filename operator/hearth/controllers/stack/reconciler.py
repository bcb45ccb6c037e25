"""The Stack reconciler: a ladder of early exits, then one round of the traversal and one write."""

from collections.abc import Awaitable, Sequence

from hearth.api import names
from hearth.api.base import Json
from hearth.api.stack import Stack, StackStatus
from hearth.api.states import Action, Cause, DegradedReason, Progress
from hearth.controllers import recreation
from hearth.controllers.boundary import GRACE, Boundary, describe, unreported_below
from hearth.controllers.changes.records import Recorder
from hearth.controllers.keys import Key
from hearth.controllers.notifications import outbox
from hearth.controllers.runtime import Runtime
from hearth.controllers.stack import accounts, owned_objects, pruning, sources
from hearth.controllers.stack.driver import Driver
from hearth.controllers.stack.triggers import follow_root
from hearth.engine import receipts
from hearth.engine.conditions import ReconcileError
from hearth.engine.stack import actions, stack_status, status_size, triggers
from hearth.engine.stack.draft import StackDraft
from hearth.kube.errors import ApiError

_TOO_LARGE = 413
Degraded = list[tuple[DegradedReason, str]]


async def reconcile(runtime: Runtime, key: Key) -> float | None:
    """Returns the seconds after which to come back, if no watch will say."""
    reconcile = _Reconcile(runtime, key)
    return await reconcile.boundary.run(reconcile.run(), reconcile.report)


class _Reconcile:
    def __init__(self, runtime: Runtime, key: Key) -> None:
        self._runtime, self._key, self._name = runtime, key, (key.namespace, key.name)
        self.boundary = Boundary(runtime, key)

    async def run(self) -> float | None:
        runtime, key = self._runtime, self._key
        await recreation.recreate_if_deleted(runtime, key, self.boundary)
        runtime.watches.release(key)
        root_name = names.root_of(key.name)
        if (root := runtime.stacks.get(key.namespace, root_name)) is None:
            if key.name == root_name:
                return await owned_objects.collect_orphans(runtime, key)
            if runtime.stacks.get(*self._name):
                runtime.wake_stack(key.namespace, root_name)
            return None
        view = await runtime.barrier.own_writes(runtime.view_of(root))
        if (stack := runtime.stacks.get(*self._name)) is None:
            return None
        is_root = key.name == root_name
        if runtime.awaits_claim(root) and not is_root:
            return None
        if recreation.underway(runtime, root):
            if runtime.awaits_claim(root):  # What seems deleted may only have another label.
                await owned_objects.claim(runtime, StackDraft(root, runtime.now(), runtime.new_id))
            if error := unreported_below(runtime, key):
                await self.report(error)
                return GRACE  # Come back to check the traversal's deadline.
            return None
        if is_root and self._too_large_to_start(stack):
            return await self._let_go(stack)
        if is_root and names.FINALIZER not in stack.metadata.finalizers:
            if stack.deleting:
                return None
            finalizers = [*stack.metadata.finalizers, names.FINALIZER]
            await runtime.stacks.write_metadata(stack, finalizers=finalizers)
            return 0
        if patch := receipts.removal(stack.annotations, stack.status):
            await runtime.stacks.annotate(stack, patch)
            return 0
        if is_root and stack.deleting and stack.status.state == "DELETE_COMPLETE":
            return await self._let_go(stack)
        degraded = await self._housekeep(stack) if is_root else []
        draft, again = StackDraft(stack, runtime.now(), runtime.new_id), None
        if await self._choose_traversal(draft) and draft.status.running:
            with self.boundary.step("go on with the traversal"):
                again = await Driver(runtime, view, draft).run()
        if is_root:
            degraded += await self._aside(
                "record the change", Recorder(runtime, stack).begin(draft)
            )
        plan = await outbox.plan_to_announce(runtime, draft)
        self._close(draft, self.boundary.reconcile_error, degraded, plan)
        return await self._store(draft, again)

    def _too_large_to_start(self, root: Stack) -> bool:
        """Whether the Stack is so large that no traversal could be stored.

        It has made nothing, so its finalizer is removed: a deletion then needs no status write.
        """
        status, runtime = root.status, self._runtime
        failed = status.state.endswith(Progress.FAILED)
        judged = root.deleting or status.observed_generation == root.metadata.generation
        unreported = root.deleting and self._key in runtime.unreported
        refused = status.traversal is None and ((failed and judged) or unreported)
        return refused and not runtime.resources.below(root.namespace, root.name)

    async def _let_go(self, root: Stack) -> float | None:
        """Delete Hearth's own objects under the root, and remove its finalizer."""
        await owned_objects.delete_all(self._runtime, root.namespace, root.name)
        if root.deleting:
            await outbox.hand_over(self._runtime, root)
        await self._runtime.stacks.release(root)
        return 0 if root.deleting else None

    async def _aside(self, doing: str, work: Awaitable[None]) -> Degraded:
        """Do side work. A failure is returned for the Degraded condition, and fails nothing."""
        earlier, self.boundary.reconcile_error = self.boundary.reconcile_error, None
        with self.boundary.step(doing):
            await work
        failure: ReconcileError | None = self.boundary.reconcile_error
        self.boundary.reconcile_error = earlier
        return [(DegradedReason.RECONCILE_FAILED, failure.message)] if failure else []

    async def _housekeep(self, root: Stack) -> Degraded:
        """Update StackChanges, prune state Secrets, and watch the account and the sources."""
        runtime = self._runtime
        degraded = await self._aside("record a change", Recorder(runtime, root).follow())
        degraded += await self._aside(
            "delete old state Secrets", pruning.prune_if_due(runtime, root)
        )
        if absent := accounts.absence_at_rest(runtime, root):
            degraded.append(
                (DegradedReason.RECONCILE_FAILED, f"no change can be applied: {absent}")
            )
        for source in sources.follow(runtime, root):
            if error := source.informer.outage:
                why = f"cannot watch source {source.name[1]}: {describe(error).message}"
                degraded.append((DegradedReason.UNOBSERVED, why))
        if late := runtime.watches.shortage(self._key):
            degraded.append((DegradedReason.UNOBSERVED, late))
        return degraded

    async def _choose_traversal(self, draft: StackDraft) -> bool:
        """Begin or end a traversal as the triggers say. Returns whether it may go on."""
        if not draft.is_root:
            return triggers.follow_parent(draft, self._runtime.view_of(draft.stack))
        await follow_root(self._runtime, draft, self.boundary)
        return True

    def _close(
        self,
        draft: StackDraft,
        error: ReconcileError | None,
        degraded: Sequence[tuple[DegradedReason, str]] = (),
        plan: Json | None = None,
    ) -> None:
        notable = self._runtime.view_of(draft.stack).notable()
        below = [each for each in notable if each.name.startswith(f"{draft.stack.name}.")]
        if (unreported := unreported_below(self._runtime, self._key)) and draft.status.running:
            error = error or unreported
        elif unreported:
            degraded = [*degraded, (DegradedReason.RECONCILE_FAILED, unreported.message)]
        stack_status.close(draft, below, error, degraded)
        if draft.is_root:
            outbox.update(self._runtime, draft, below, plan)

    async def _store(self, draft: StackDraft, again: float | None) -> float | None:
        runtime, stack, status = self._runtime, draft.stack, draft.status
        view, deadline = (
            runtime.view_of(stack),
            draft.traversal.deadline if status.running else None,
        )
        if draft.events or status != stack.status:
            pacing, scheduler = (
                runtime.traversals[self._name].pacing,
                view.schedulers.get(stack.name),
            )
            urgent = bool(draft.events) or _urgent_parts(status) != _urgent_parts(stack.status)
            size = scheduler.size if scheduler else 0
            queued = runtime.queue.saturated or runtime.queue.in_line(self._key)
            due = pacing.due(status.progress, size, draft.now, queued=queued)
            if status.running and not urgent and draft.now < due:
                return runtime.seconds_until(again, deadline, due) if again != draft.now else 0
            if urgent and draft.is_root and _leaves_secrets(stack.status, status):
                pruning.request(runtime, stack)  # First, since the write may fail or get no answer.
            runtime.traversals[self._name].written_over = stack.metadata.resource_version
            try:
                stored = await runtime.publish(runtime.stacks, stack, status, draft.events)
            except ApiError as error:
                if error.code != _TOO_LARGE:
                    raise
                stored = await self._make_room(draft)
                urgent = urgent and _urgent_parts(stored.status) != _urgent_parts(stack.status)
                urgent = urgent or self._too_large_to_start(stored)
            pacing.written = runtime.now()
            if urgent:
                return 0
        if not status.running:
            view.drop_scheduler(stack.name)
            runtime.traversals.pop(self._name, None)
        return 0 if again == draft.now else runtime.seconds_until(again, deadline)

    async def _make_room(self, draft: StackDraft) -> Stack:
        """Store a status that was too large. A deletion goes on; any other traversal fails."""
        if stored := await self._store_without_notifications(draft):
            return stored
        if draft.status.traversal and draft.traversal.action is not Action.DELETE:
            # From what is stored, so that outputs which cannot be published commit nothing.
            outputs = draft.status.outputs
            draft = StackDraft(draft.stack, draft.now, self._runtime.new_id)
            await self._choose_traversal(draft)
            if draft.status.running:
                message = f"{draft.stack.name}: {status_size.TOO_LARGE}; {status_size.ADVICE}"
                draft.fail(Cause.TOO_LARGE, message, may_roll_back=outputs != draft.status.outputs)
            self._close(draft, self.boundary.reconcile_error)
        return await self._store_what_fits(draft)

    async def _store_without_notifications(self, draft: StackDraft) -> Stack | None:
        """Drop the notifications, if that makes room: they must not fail a traversal."""
        if not draft.status.outbox.notifications:
            return None
        runtime, status = self._runtime, draft.status.draft()
        status.sequence, status.outbox.notifications = draft.stack.status.sequence, []
        try:
            stored = await runtime.publish(runtime.stacks, draft.stack, status, draft.events)
        except ApiError as error:
            if error.code != _TOO_LARGE:
                raise
            return None
        known = draft.stack.status.outbox.sequence  # The cache counts those that were stored.
        unstored = [each for each in draft.status.outbox.notifications if each.sequence > known]
        runtime.notifiers.count_losses(stored, unstored, [])
        return stored

    async def _store_what_fits(self, draft: StackDraft) -> Stack:
        runtime, stack = self._runtime, draft.stack
        draft.status.sequence = stack.status.sequence
        *fuller, least = draft.status.draft(), *status_size.smaller(draft.status, stack.status)
        if not stack.deleting:
            fuller = [each for each in fuller if not status_size.blocks_deletion(stack, each)]
        for status in (*fuller, least):
            if status == stack.status:
                return stack
            try:
                return await runtime.publish(runtime.stacks, stack, status, draft.events)
            except ApiError as error:
                if error.code != _TOO_LARGE:
                    raise
        raise ApiError(_TOO_LARGE, {"message": f"{status_size.TOO_LARGE}; {status_size.ADVICE}"})

    async def report(self, error: ReconcileError) -> None:
        """Write an error that ended the reconcile. A cancel, an abort or a timeout still acts."""
        if (stack := self._runtime.stacks.get(*self._name)) is None:
            return
        draft = StackDraft(stack, self._runtime.now(), self._runtime.new_id)
        if draft.is_root and not receipts.removal(stack.annotations, stack.status):
            actions.take_stop(draft)
        if draft.is_root:
            triggers.heed_deadline(draft)
        self._close(draft, error)
        await self._store_what_fits(draft)


def _leaves_secrets(before: StackStatus, after: StackStatus) -> bool:
    """Whether state Secrets may be left unused, whichever of the two statuses is stored."""
    later = after.traversal is not None and after.traversal.number > 1
    planned = any(each.gate and each.gate.plan for each in (before, after))
    return later or planned or before.ledger.wanted not in ("", after.ledger.wanted)


def _urgent_parts(status: StackStatus) -> tuple[object, ...]:
    """The parts of a status that are stored at once. The rest is progress, which can wait."""
    return status.traversal, status.ledger, status.receipt, status.pending_hooks, status.snapshots
