"""Decides which traversal a Stack should be running, and gets it ready."""

import contextlib

from hearth.api import names
from hearth.api.resource_type import definable
from hearth.api.stack import Phase, Stack, Wait
from hearth.api.states import Action, Cause
from hearth.controllers import definitions, family
from hearth.controllers.definitions import Compiled, SourceMissing
from hearth.controllers.queue import STACK, Key
from hearth.controllers.runtime import Runtime
from hearth.engine import actions, situation
from hearth.engine.lifecycle import Lifecycle, abandoned
from hearth.engine.notices import clip
from hearth.engine.reactions import FORBIDDEN_GRACE
from hearth.kube.api import NAMESPACES
from hearth.kube.errors import ApiError, Forbidden
from hearth.kube.vault import Unreadable
from hearth.template import TemplateError
from hearth.template.limits import RESOURCES_PER_ROOT


async def steer_root(runtime: Runtime, life: Lifecycle) -> None:
    stack, status, ledger = life.stack, life.status, life.ledger
    floor = 0
    if status.traversal is None or ledger.shard != runtime.shard:
        floor = await family.claim(runtime, life)
    before = status.traversal
    if before is None or before.generation != stack.metadata.generation or _newly_deleted(life):
        if (stack.spec.suspend or ledger.suspended) and not stack.deleting:
            await _read_definition(runtime, life)
        why = (
            "the Stack was deleted" if stack.deleting else f"generation {stack.metadata.generation}"
        )
        actions.follow_spec(life, why, floor=floor)
        if stack.deleting and not life.traversal.abandon:
            await _learn_what_to_keep(runtime, life)
    elif stack.deleting:
        if abandoned(stack) and not before.abandon and status.state != "DELETE_COMPLETE":
            actions.follow_spec(life, "the Stack is to be abandoned")
    elif before.phase is not Phase.PREPARING and definitions.sources_moved(runtime, stack):
        wanted = ledger.wanted
        await _read_definition(runtime, life)
        if ledger.wanted != wanted and not stack.spec.suspend:
            actions.follow_spec(life, "the content of a source changed")
    actions.take_signals(life)
    if before and before.id != life.traversal.id and not stack.deleting:
        # A traversal often follows a mark at once, and that comes by another watch. All the Stacks
        # of a namespace may be edited together, so only an action is worth a consistent list.
        asked = names.ACTION in stack.annotations
        await runtime.resources.catch_up(stack.namespace, stack.name, recent=not asked)
        if runtime.catalog.schemas:  # So does a change to a ResourceType.
            await runtime.catch_up_types()
    if stack.deleting and status.state != "DELETE_COMPLETE":
        _heed_namespace(runtime, life)
    _heed_deadline(life)


def _newly_deleted(life: Lifecycle) -> bool:
    return life.stack.deleting and life.traversal.action is not Action.DELETE


async def _read_definition(runtime: Runtime, life: Lifecycle) -> None:
    """Bring `ledger.wanted` up to date if possible; a traversal will report it if not."""
    try:
        await _record(runtime, life)
    except (SourceMissing, Forbidden):
        if life.status.observed_generation != life.stack.metadata.generation:
            life.ledger.wanted = ""
    except TemplateError:
        life.ledger.wanted = ""


async def _learn_what_to_keep(runtime: Runtime, life: Lifecycle) -> None:
    if await family.orphaned_on_purpose(runtime, life.stack):
        life.traversal.abandon = True
    elif life.stack.spec.parameters_from or life.stack.spec.files_from:
        # One may just have gained a `Retain`. If they cannot be read, what they last held stands.
        with contextlib.suppress(SourceMissing, ApiError, TemplateError):
            await _record(runtime, life)


async def _record(runtime: Runtime, life: Lifecycle) -> None:
    ledger = life.ledger
    content, versions = await definitions.gather(runtime, life.stack)
    known = [ledger.wanted, ledger.applied]
    ledger.wanted = await definitions.record(runtime, life.stack, content, known)
    ledger.sources = versions


def _heed_namespace(runtime: Runtime, life: Lifecycle) -> None:
    stack = life.stack
    key = Key(STACK, stack.namespace, stack.name)
    namespace = runtime.watches.follow_one(
        key, runtime.api, NAMESPACES, "", stack.namespace
    ).cached()
    if namespace and namespace["metadata"].get("deletionTimestamp"):
        if not life.status.running:
            actions.follow_spec(life, "the namespace is terminating")
        if not life.traversal.hurried:
            life.hurry()


def _heed_deadline(life: Lifecycle) -> None:
    traversal = life.traversal
    if not traversal.running or traversal.deadline is None or life.now < traversal.deadline:
        return
    if traversal.hurried:
        life.complete()
        return
    waits = "".join(f"; {each.resource}: {each.reason}" for each in life.status.waiting_on[:3])
    life.abort_work(Cause.TIMED_OUT)
    life.fail(Cause.TIMED_OUT, f"timed out after {life.stack.spec.timeout}{waits}")


def steer_child(runtime: Runtime, life: Lifecycle, root: Stack) -> bool:
    """Returns whether the child may go on: it holds still while its parent has moved elsewhere."""
    stack, order, before = life.stack, life.stack.spec.parent, life.status.traversal
    assert order is not None
    parent = runtime.stacks.get(stack.namespace, names.parent_of(stack.name))
    abort = situation.abort_of(before.parent_number, parent) if before else None
    if before and (abort or (order.abort and order.key == before.order)):
        if before.running or life.ledger.failure:
            life.abort_work(abort.cause if abort else Cause.CANCELLED)
        if before.running:
            life.fail(life.ledger.aborted_by, abort.message if abort else "its parent stopped it")
    if before is None or before.order != order.key:
        inherited = order.traversal.model_dump(exclude={"action", "number"})
        below = runtime.resources.children(stack.namespace, stack.name) if before is None else []
        life.begin(
            order.action,
            f"for traversal {order.traversal.epoch} of {root.name}",
            floor=max((each.spec.order.traversal.number for each in below), default=0),
            order=order.key,
            parent_number=order.traversal.number,
            **inherited,
        )
    life.traversal.generation = stack.metadata.generation
    actions.take_signals(life)
    live = situation.is_live(order.traversal, parent, root) and not order.abort
    if life.status.running and not live and not root.status.running:
        life.fail(Cause.CANCELLED, "the traversal of its root has ended")
    return live


async def prepare(runtime: Runtime, life: Lifecycle, root: Stack) -> Compiled | float | None:
    """Compile what a new traversal is to apply. If that has to wait, says when to try again."""
    stack, ledger = life.stack, life.ledger
    if order := stack.spec.parent:
        compiled = await definitions.compile_nested(runtime, root, stack)
        if not family.has_room(runtime, root, stack, len(compiled.template.nodes)):
            excess = f"there would be over {RESOURCES_PER_ROOT:,} resources under one root"
            life.fail(Cause.INVALID_TEMPLATE, f"{stack.name}: {excess}")
            return None
        life.set_out(order.traversal.definition)
        return compiled
    try:
        await _record(runtime, life)
    except SourceMissing as missing:
        wait(life, str(missing))
        return None
    except Forbidden as error:
        if life.now < _end_of_grace(runtime, life, "forbidden"):
            wait(life, error.advice())
            return life.now + 0.5
        life.fail(Cause.FORBIDDEN, error.advice())
        return None
    compiled = await definitions.compile_root(runtime, stack, ledger.wanted)
    if compiled.template.immutable_parameters and ledger.applied not in ("", ledger.wanted):
        try:
            previous = await definitions.compile_root(runtime, stack, ledger.applied)
        except (TemplateError, Unreadable):
            pass  # A remote type may have gone since, and this update is the way to drop it.
        else:
            compiled.template.check_immutable(previous.template)
    for warning in compiled.template.warnings[:5]:
        life.notify("TemplateWarning", str(warning), warning=True)
    life.set_out(ledger.wanted)
    return compiled


def _end_of_grace(runtime: Runtime, life: Lifecycle, lack: str) -> float:
    """What a Stack needs is often applied a moment after it."""
    memo = runtime.memo(Key(STACK, life.stack.namespace, life.stack.name))
    if memo.get(lack, ("",))[0] != life.traversal.id:
        memo[lack] = life.traversal.id, life.now + FORBIDDEN_GRACE
    return float(memo[lack][1])


def wait_for_types(runtime: Runtime, life: Lifecycle, error: TemplateError) -> float | None:
    """Until when to wait, if ResourceTypes are all that is missing. A new one wakes the Stack."""
    types = [each.unknown_type for each in error.problems]
    if not all(map(definable, types)) or life.now >= (end := _end_of_grace(runtime, life, "types")):
        return None
    wait(life, f"no ResourceType defines {', '.join(sorted(set(types)))} yet")
    return end


def wait(life: Lifecycle, reason: str) -> None:
    since = life.traversal.started_at
    life.status.waiting_on = [
        Wait(resource=life.stack.name, reason=clip(reason, 1024), since=since)
    ]
