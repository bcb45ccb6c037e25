"""The Stack reconciler."""

from typing import Any

from hearth.api import names
from hearth.api.stack import Stack, StackStatus
from hearth.controllers import definitions, family, remake, steering, traversing
from hearth.controllers.queue import Key
from hearth.controllers.runtime import Runtime
from hearth.engine import receipts, stack_status
from hearth.engine.lifecycle import Lifecycle

_PROGRESS_SECONDS = 0.5
"""The least time between two writes that only report progress."""


async def reconcile(runtime: Runtime, key: Key) -> float | None:
    if await remake.step(runtime, key):
        return None
    runtime.watches.release(key)
    await runtime.stacks.settle_doubts(key.namespace, names.root_of(key.name))
    await runtime.resources.settle_doubts(key.namespace, names.root_of(key.name))
    stack = runtime.stacks.get(key.namespace, key.name)
    root = stack and runtime.root_of(stack)
    if stack is None or root is None:
        runtime.runs.pop((key.namespace, key.name), None)
        if names.parent_of(key.name):
            runtime.memos.pop(key, None)
            if stack:
                runtime.wake_stack(key.namespace, names.root_of(key.name))
            return None
        return await family.mourn(runtime, key)
    if remake.underway(runtime, root):
        return None
    if stack is root and names.FINALIZER not in stack.metadata.finalizers:
        if not stack.deleting:
            finalizers = [*stack.metadata.finalizers, names.FINALIZER]
            await runtime.stacks.write_metadata(stack, finalizers=finalizers)
        return None if stack.deleting else 0
    if owed := receipts.removal(stack.annotations, stack.status):
        await runtime.stacks.annotate(stack, owed)
        return 0
    if stack is root and stack.deleting and stack.status.state == "DELETE_COMPLETE":
        await family.dissolve(runtime, key.namespace, key.name)
        await runtime.stacks.release(stack)
        return 0
    return await _converge(runtime, key, stack, root)


async def _converge(runtime: Runtime, key: Key, stack: Stack, root: Stack) -> float | None:
    life, again = Lifecycle(stack, runtime.now(), runtime.new_id), None
    if stack is root:
        definitions.follow_sources(runtime, root)
        await steering.steer_root(runtime, life)
        free = True
    else:
        free = steering.steer_child(runtime, life, root)
    if life.status.running and free:
        again = await traversing.traverse(runtime, life, root)
    notable = runtime.notable.get((root.namespace, root.name), ())
    below = (
        runtime.resources.get(key.namespace, n) for n in notable if n.startswith(f"{key.name}.")
    )
    stack_status.close(life, filter(None, below))
    status, memo = life.status, runtime.memo(key)
    deadline = life.traversal.deadline if status.running else None
    if life.notices or status != stack.status:
        news = bool(life.notices) or _essence(status) != _essence(stack.status)
        due = _progress_due(memo, status, life.now)
        if status.running and not news and life.now < due:
            return runtime.seconds_until(again, deadline, due) if again != life.now else 0
        await runtime.publish(runtime.stacks, stack, status, life.notices)
        memo["written"] = runtime.now()
        memo["untidy"] = memo.get("untidy") or (news and life.traversal.number > 1)
        if news:
            return 0
    if not status.running:
        runtime.runs.pop((key.namespace, key.name), None)
        if stack is root and memo.get("untidy") and not stack.deleting:
            await family.tidy(runtime, stack)
        runtime.memos.pop(key, None)
    return 0 if again == life.now else runtime.seconds_until(again, deadline)


def _progress_due(memo: dict[str, Any], status: StackStatus, now: float) -> float:
    """When to store mere progress: soon once it stalls, and seldom while it races.

    The API server goes through the whole template for each write of the status.
    """
    if memo.get("progress") != status.progress:
        memo["progress"], memo["moved"] = status.progress, now
    earliest: float = memo.get("written", 0) + _PROGRESS_SECONDS
    stalled: float = memo["moved"] + _PROGRESS_SECONDS
    return max(earliest, min(stalled, earliest + stack_status.size(status) / 100))


def _essence(status: StackStatus) -> tuple[object, ...]:
    """What is stored at once; the rest is progress, which can wait a moment."""
    return status.traversal, status.ledger, status.receipt, status.pending_hooks, status.snapshots
