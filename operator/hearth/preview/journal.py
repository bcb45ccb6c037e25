"""What a traversal has really done, in the words of a plan.

It compares each StackResource with what it was before the traversal's first order to it, and so
costs no write. After a restart it knows less, and says so.
"""

import contextlib

from hearth.api import names
from hearth.api.change import Answer
from hearth.api.orders import NESTED_TYPE, TraversalContext, Verb
from hearth.api.resource import Instance, StackResource
from hearth.api.states import Action, Progress
from hearth.engine import destruction
from hearth.engine.destruction import Fate, Ground
from hearth.engine.resource import inventory
from hearth.engine.stack.view import View
from hearth.kube.errors import ApiError, PassingFault
from hearth.kube.state_secrets import StateSecrets, Unreadable
from hearth.preview import changes, differences
from hearth.preview.differences import Mask
from hearth.preview.model import Change, Effect, Plan
from hearth.resources import payloads
from hearth.template.releases.schema import HOOK

_RESTARTED = "The operator restarted meanwhile, so deletions and fields from before may be missing."


class Journal:
    def __init__(self, traversal: str, *, whole: bool) -> None:
        """`whole` says that this journal has seen the traversal from its first order."""
        self._traversal, self._whole = traversal, whole
        self._before: dict[str, StackResource | None] = {}
        self._latest: dict[str, StackResource] = {}
        self.answers: list[Answer] = []

    def note(self, old: StackResource | None, new: StackResource | None) -> bool:
        """Record a change of a StackResource. Returns whether a hook has been answered."""
        subject = new or old
        if subject is None or subject.spec.order.traversal.id != self._traversal:
            return False
        first = (
            old.spec.order.traversal.id != self._traversal
            if old
            else subject.spec.order.serial == 1
        )
        if first:
            self._before.setdefault(subject.name, old)
        self._latest[subject.name] = subject
        given = subject.status.answers if subject.acknowledged else []
        fresh = [each for each in given if each not in self.answers]
        self.answers += fresh
        return bool(fresh)

    async def as_plan(self, view: View, secrets: StateSecrets) -> Plan:
        plan = Plan(
            view.name, view.namespace, exists=True, notes=[] if self._whole else [_RESTARTED]
        )
        for name, resource in list(self._latest.items()):
            plan.resources[name] = await self._change(view, secrets, resource)
        for each in view.below(view.name):
            nested = each.spec.definition.type == NESTED_TYPE
            plan.resources.setdefault(
                each.name, Change(each.name, each.spec.actual_type, nested=nested)
            )
        return plan

    async def _change(self, view: View, secrets: StateSecrets, resource: StackResource) -> Change:
        spec, result, before = resource.spec, resource.result, self._before.get(resource.name)
        was, now = before.status.current if before else None, resource.status.current
        change = Change(resource.name, spec.actual_type, nested=spec.definition.type == NESTED_TYPE)
        change.effect = self._effect(resource, was, now)
        if change.effect is Effect.NONE and (left := _removed_predecessor(before, resource)):
            change.effect = _removal(resource, left)
            change.reason, was, now = "an earlier change had replaced it", left, None
        if result and result.outcome is Progress.FAILED:
            change.effect, change.reason = Effect.FAIL, result.message
        elif change.effect is not Effect.NONE and not (
            result and result.outcome is Progress.COMPLETE
        ):
            change.doubt("it had not finished when the change ended")
        # The status keeps the measurements of an earlier run, also through a rollback.
        if now and _has_run(now, spec.order.traversal):
            change.notes += [
                f"measurement {each.number}: {each.finding.lower()}: {each.summary}"
                for each in resource.status.measurements
            ]
        if change.effect is Effect.MOVE and now:
            change.moved_from = now.moved_from[-1].resource
        gone = was is not None and all(
            e.incarnation != was.incarnation for e in resource.status.instances
        )
        destroys = change.effect in (Effect.DELETE, Effect.REPLACE) and not change.nested
        if was and gone and destroys and _removal(resource, was) is Effect.DELETE:
            change.data_loss = changes.loss_of(was, spec.policy)
        if change.effect is not Effect.NONE and not change.nested and (subject := now or was):
            await _describe(view, secrets, change, was if now else None, subject)
        if before and was and now and change.effect is not Effect.FAIL:
            changes.add_custody(change, was, now)
            changes.add_policy(change, before.spec.policy, spec.policy)
        return change

    def _effect(
        self, resource: StackResource, was: Instance | None, now: Instance | None
    ) -> Effect:
        spec, context = resource.spec, resource.spec.order.traversal
        if spec.order.verb is Verb.DELETE:
            if now or spec.actual_type == HOOK or names.HANDED_OVER in resource.annotations:
                return Effect.NONE
            external = spec.definition.external_id is not None
            kept = spec.policy.retain or context.abandon or external or (was and was.retain)
            return Effect.RELEASE if kept else Effect.DELETE
        if now is None:
            return Effect.NONE
        if spec.order.moved_from in now.moved_from:
            return Effect.MOVE
        if was and was.incarnation != now.incarnation:
            return Effect.REPLACE
        if was:
            changed = was.latest.digest != now.latest.digest or _has_run(now, context)
            return Effect.UPDATE if changed else Effect.NONE
        if now.created_in < context.epoch:
            return Effect.UPDATE
        if resource.name not in self._before and _has_predecessor(resource, now):
            return Effect.REPLACE
        return Effect.ADOPT if now.adopted else Effect.CREATE


def _removal(resource: StackResource, instance: Instance) -> Effect:
    spec = resource.spec
    fate = destruction.decide(instance, Ground.DROPPED, spec.policy, spec.order.traversal)
    return Effect.RELEASE if fate is Fate.RELEASE else Effect.DELETE


def _has_predecessor(resource: StackResource, now: Instance) -> bool:
    """By the status alone. A creation that made nothing has used up an incarnation too."""
    status = resource.status
    return now.incarnation > 0 and bool(
        status.retired or not status.state.startswith(Action.CREATE)
    )


def _removed_predecessor(before: StackResource | None, after: StackResource) -> Instance | None:
    """An instance that an earlier traversal retired, and this one has cleaned up."""
    held = {each.incarnation for each in after.status.instances}
    retired = before.status.retired if before and after.spec.order.verb is Verb.CLEAN else ()
    return next((each for each in retired if each.incarnation not in held), None)


def _has_run(instance: Instance, context: TraversalContext) -> bool:
    """Whether it is a check, and this traversal has run it."""
    written = inventory.written_in(instance, context.epoch)
    return instance.traits.verifies and written and context.action is not Action.ROLLBACK


async def _describe(
    view: View, secrets: StateSecrets, change: Change, was: Instance | None, now: Instance
) -> None:
    """Fill in the change's object and differences.

    If its properties cannot be read, not even its name can be masked, and nothing is shown.
    """
    instances = [was, now] if was else [now]
    sensitive = any(each.latest.sensitive or changes.is_secret(each.data) for each in instances)
    with contextlib.suppress(Unreadable, ApiError, PassingFault):
        wanted = instances if was or sensitive else []
        loaded = [await payloads.load(secrets, view.root, each.latest) for each in wanted]
        change.subject = changes.subject_of(now, {}, view.namespace)
        if was:
            change.differences = differences.between(*(each.properties for each in loaded))
        if sensitive:
            hidden = [secret for each in loaded for secret in each.secrets]
            mask = Mask.of(hidden, *(each.properties for each in loaded))
            changes.conceal(view, change, mask)
