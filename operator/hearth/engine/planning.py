"""Which steps bring one resource to a definition. Nothing here changes anything."""

from collections.abc import Callable
from dataclasses import dataclass

from hearth.api.orders import Definition, Order, Policy
from hearth.api.resource import Do, Holdings, Instance, Step
from hearth.api.states import Hook
from hearth.engine import holdings
from hearth.engine.outcomes import Failed, Health, Identity, Observed

Identify = Callable[[int], Identity]
"""What the target definition would make at an incarnation."""


def hook(name: Hook, instance: Instance | None = None) -> Step:
    return Step(do=Do.HOOK, hook=name, incarnation=instance.incarnation if instance else None)


def removal(instance: Instance, *, hooks: bool = True) -> list[Step]:
    delete = Step(do=Do.DELETE, incarnation=instance.incarnation)
    forget = Step(do=Do.FORGET, incarnation=instance.incarnation)
    if not hooks:
        return [delete, forget]
    guard = [] if instance.deleted else [hook(Hook.PRE_DELETE, instance)]
    return [*guard, delete, hook(Hook.POST_DELETE, instance), forget]


def steps_for(do: Do, instances: list[Instance]) -> list[Step]:
    return [Step(do=do, incarnation=each.incarnation) for each in instances]


def acceptance(instance: Instance) -> list[Step]:
    """What follows once the thing is ready: `verify`, then the hooks that come after a change."""
    steps = [hook(each) for each in instance.owed]
    steps.insert(int(Hook.VERIFY in instance.owed), Step(do=Do.ACCEPT))
    return steps


@dataclass(frozen=True)
class Planner:
    held: Holdings
    target: Definition
    policy: Policy
    order: Order
    identify: Identify
    marked: bool
    returning: bool
    """A rollback, or the undoing of a rejected change."""
    regrouping: bool
    """A group's size or members are to change, even if its definition does not."""

    @property
    def condemned(self) -> bool:
        current, mandate = self.held.current, self.order.traversal
        if current is None or current.traits.composite:
            return False
        if self.marked or not mandate.renew:
            return self.marked
        spared = holdings.precious(current) or self._holds_data(current)
        external = current.definition.external_id is not None
        return not (spared or external) and current.created_in < mandate.epoch

    def _holds_data(self, current: Instance) -> bool:
        now = self.identify(current.incarnation)  # A remote type may have said so since.
        return current.traits.holds_data or (now.key == current.identity and now.traits.holds_data)

    def first_steps(self) -> list[Step] | Failed:
        """Empty if the resource is already as it should be."""
        current, mandate = self.held.current, self.order.traversal
        if sleepers := [each for each in self.held.instances if self._to_resume(each)]:
            return [*steps_for(Do.RESUME, sleepers), Step(do=Do.PLAN)]
        if earlier := holdings.predecessor_for(
            self.held, self.target, mandate, returning=self.returning
        ):
            return self._revival(earlier)
        if current is None:
            return self._creation()
        if self.condemned:
            return self.replacement("it is marked unhealthy (remove the mark to keep it)")
        if self.identify(current.incarnation).key != current.identity:
            return self.replacement("its name, namespace, kind or type changed")
        if current.traits.composite and (self.marked or mandate.renew):
            return self._update()
        if self.regrouping and current.latest.digest == self.target.digest:
            return [hook(Hook.PRE_UPDATE), Step(do=Do.UPDATE)]
        if self.regrouping:
            return self._update()
        if not holdings.settled(current) or mandate.converge or self.order.revisit:
            return [Step(do=Do.OBSERVE)]
        return [] if current.definition.digest == self.target.digest else self._update()

    def _to_resume(self, instance: Instance) -> bool:
        """A Job that is about to be replaced, or has been, is not started again."""
        doomed = self.condemned if instance is self.held.current else instance.condemned
        if doomed and instance.traits.patient and instance.suspect:
            return False  # Its provider may never manage to resume it.
        if not (instance.suspended and instance.traits.disposable):
            return instance.suspended
        same = instance.latest.digest == self.target.digest
        return instance is self.held.current and same and not self.condemned

    def after_observing(self, seen: Observed) -> list[Step] | Failed:
        current = self.held.current
        assert current is not None
        same = current.latest.digest == self.target.digest
        if seen.health is Health.MISSING:
            if same:  # Under the same name, so that its dependants need not move.
                return [hook(Hook.PRE_CREATE), Step(do=Do.CREATE)]
            return [Step(do=Do.FORGET, incarnation=current.incarnation), *self._creation()]
        if seen.health is Health.BROKEN:
            proven = current.completed and same and not current.pending
            if proven and not self.order.traversal.converge:
                advice = "it worked before, so only `converge` or a mark replaces it"
                return Failed(f"{seen.reason}; {advice}", untouched=True)
            return self.replacement(seen.reason)
        if same and current.applied and seen.health is Health.HEALTHY:
            return acceptance(current)
        if same and current.applied and seen.health is Health.NOT_READY:
            return [Step(do=Do.UPDATE)]  # Only to wait: nothing changes, so no hook fires.
        return self._update()

    def replacement(self, why: str) -> list[Step] | Failed:
        current = self.held.current
        assert current is not None
        successor = self.identify(self.held.incarnations).key
        same_name = successor == current.identity
        if refusal := self._refusal(current, same_name=same_name):
            return Failed(f"{why}; {refusal}", untouched=True)
        steps = [hook(Hook.PRE_UPDATE)] if current.completed or current.applied else []
        return steps + self._creation()

    def _update(self) -> list[Step]:
        if "update" in self.policy.restricted_actions and not self.returning:
            return [Step(do=Do.PREVIEW)]
        return [hook(Hook.PRE_UPDATE), Step(do=Do.UPDATE)]

    def _revival(self, earlier: Instance) -> list[Step]:
        revive = Step(do=Do.REVIVE, incarnation=earlier.incarnation)
        return [hook(Hook.PRE_UPDATE), revive, Step(do=Do.PLAN)]

    def _creation(self) -> list[Step]:
        successor, current = self.identify(self.held.incarnations).key, self.held.current
        steps = [hook(Hook.PRE_CREATE)]
        for each in self.held.instances:
            if each.identity != successor:
                continue
            if each is not current and (current is None or current.identity != successor):
                # A predecessor still has the name: it is the very thing that is asked for.
                return self._revival(each)
            steps += removal(each)
        return [*steps, Step(do=Do.ADMIT), Step(do=Do.CREATE)]

    def _stands_in(self) -> bool:
        """Whether the current one was made in the place of the very thing that is asked for."""
        return any(each.definition.digest == self.target.digest for each in self.held.former)

    def _refusal(self, current: Instance, *, same_name: bool) -> str | None:
        policy, traits = self.policy, current.traits
        if "replace" in policy.restricted_actions and not self.returning:
            return "that needs a replacement, which restricted_actions forbids"
        if current.definition.external_id is not None:
            return "it is external, so Hearth does not replace it" if same_name else None
        if same_name and (policy.retain or current.retain):
            return "replacing it under a fixed name would delete what deletion_policy retains"
        # Nothing is lost with what a provider failed to make, or with what stays as external.
        kept = (self.target.type, self.target.external_id) == (
            current.latest.type,
            current.physical_id,
        )
        harmless = traits.patient and (kept or not (current.completed or current.applied))
        holds_data = self._holds_data(current) and not harmless
        if self.returning and holds_data and not (self.condemned or self._stands_in()):
            return "it holds data, so going back does not replace it; apply a spec that fits it"
        uncommitted = current.created_in > self.order.traversal.committed and not current.adopted
        if policy.recreate or (self.returning and uncommitted):
            return None
        if holds_data and (current.completed or current.physical_id):
            if traits.composite:
                return "that deletes all that its nested stack holds, so it needs `recreate: true`"
            return "it holds data, so it is replaced only with `recreate: true`"
        by_default = traits.disposable and policy.recreate is None
        if same_name and not (self.condemned or by_default):
            return (
                "its name is fixed, so replacing it means deleting it first: allow that with "
                "`recreate: true`, or leave out metadata.name to have the new one made beside it"
            )
        return None
