"""Which steps bring one resource to a definition. Nothing here changes anything."""

from collections.abc import Callable
from dataclasses import dataclass

from hearth.api.orders import Definition, Order, Policy
from hearth.api.resource import Do, Instance, Inventory, Step
from hearth.api.states import Cause, Hook
from hearth.engine import destruction
from hearth.engine.destruction import Ground, Refused
from hearth.engine.resource import inventory
from hearth.engine.resource.outcomes import Failed, Health, Identity, Observed, Restricted

Identify = Callable[[int], Identity]
"""What the target definition would make at an incarnation."""
ALWAYS_REPLACED = "it changed, and has `replace: always`"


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
    """The steps once the thing is ready: `verify`, Accept, then the hooks that follow a change."""
    steps = [hook(each) for each in instance.owed]
    steps.insert(int(Hook.VERIFY in instance.owed), Step(do=Do.ACCEPT))
    return steps


@dataclass(frozen=True)
class Planner:
    held: Inventory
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
        """Whether a mark, on the resource or on its nested stack, has the instance replaced."""
        current, context = self.held.current, self.order.traversal
        if current is None or current.traits.composite:
            return False
        if self.marked or not context.renew:
            return self.marked
        spared = destruction.irreplaceable(current, self.policy) or current.traits.transient
        external = current.definition.external_id is not None
        return not (spared or external) and current.created_in < context.epoch

    @property
    def vacating(self) -> bool:
        """Whether the current instance moves away. One that this order has put there does not."""
        current, order = self.held.current, self.order
        if current is None or not order.vacated:
            return False
        arrived = order.moved_from in current.moved_from or order.returns_to == current.incarnation
        return not arrived and self._is_misnamed(current)

    def _is_misnamed(self, instance: Instance) -> bool:
        """Whether the target has another name, namespace, kind or type."""
        return self.identify(instance.incarnation).key != instance.identity

    def first_steps(self) -> list[Step] | Failed:
        """The steps that an Apply begins with; none if the resource is already as it should be."""
        current, context = self.held.current, self.order.traversal
        if self._has_yet_to_move():
            return self._move()
        if current and current.arriving:
            return [Step(do=Do.TAKE_OVER), Step(do=Do.PLAN)]
        if suspended := [each for each in self.held.instances if self._to_resume(each)]:
            return [*steps_for(Do.RESUME, suspended), Step(do=Do.PLAN)]
        if earlier := self._predecessor():
            return self._return_to(earlier)
        if current is None:
            return self._creation()
        if self.condemned:
            return self.replacement("it is marked unhealthy (remove the mark to keep it)")
        if self._is_misnamed(current):
            return self.replacement("its name, namespace, kind or type changed")
        if current.traits.composite and (self.marked or context.renew):
            return self._update()
        if self.regrouping and current.latest.digest == self.target.digest:
            return [hook(Hook.PRE_UPDATE), Step(do=Do.UPDATE)]
        if self.regrouping or (inventory.untested(current) and not self.returning):
            return self._update()
        if not inventory.settled(current) or context.converge or self.order.revisit:
            return [Step(do=Do.OBSERVE)]
        return [] if current.definition.digest == self.target.digest else self._change()

    def _predecessor(self) -> Instance | None:
        held, context = self.held, self.order.traversal
        found = inventory.predecessor_for(held, self.target, context, returning=self.returning)
        if found or (held.current and held.current.created_in == context.epoch):
            return found  # If this traversal has replaced the predecessor, it has had its turn.
        return next((e for e in held.retired if e.incarnation == self.order.returns_to), None)

    def _has_yet_to_move(self) -> bool:
        place = self.order.moved_from
        return place is not None and not any(place in e.moved_from for e in self.held.instances)

    def _move(self) -> list[Step] | Failed:
        steps = [Step(do=Do.MOVE), Step(do=Do.PLAN)]
        if (current := self.held.current) is None:
            return steps
        if refusal := self._refusal(current, Ground.CHANGED, undoing=self._is_new(current)):
            return self._refuse(f"another resource moves into its place; {refusal}")
        return [hook(Hook.PRE_UPDATE), *steps]

    def _is_new(self, instance: Instance) -> bool:
        return instance.created_in > self.order.traversal.committed

    def _return_to(self, earlier: Instance) -> list[Step] | Failed:
        current = self.held.current
        undoing = current is None or self.returning or self._is_new(current)
        if current and not undoing and (refusal := self._refusal(current, Ground.CHANGED)):
            return self._refuse(f"it would return to a predecessor; {refusal}")
        return self._revival(earlier)

    def _to_resume(self, instance: Instance) -> bool:
        """Whether to resume the instance first. A Job that is replaced is not started again."""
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
        # A provider has no answer for what is gone, and calls it broken.
        deleted = current.deleted and current.traits.patient and seen.health is Health.BROKEN
        if deleted or seen.health is Health.MISSING:
            if same and not deleted:  # Under the same name, so that its dependants need not move.
                return [hook(Hook.PRE_CREATE), Step(do=Do.CREATE)]
            return [Step(do=Do.FORGET, incarnation=current.incarnation), *self._creation()]
        if seen.health is Health.BROKEN:
            proven = current.completed and same and not current.pending
            if proven and not self.order.traversal.converge:
                advice = "it worked before, so only `converge` or a mark replaces it"
                return Failed(f"{seen.reason}; {advice}", untouched=True)
            return self.replacement(seen.reason, Ground.FAILED)
        if same and current.applied and seen.health is Health.HEALTHY:
            return acceptance(current)
        if same and current.applied and seen.health is Health.NOT_READY:
            return [Step(do=Do.UPDATE)]  # Only to wait: nothing changes, so no hook fires.
        return self._change()

    def replacement(self, why: str, ground: Ground = Ground.CHANGED) -> list[Step] | Failed:
        current = self.held.current
        assert current is not None
        same_name = self.identify(self.held.incarnations).key == current.identity
        undoing = self.returning and self._stands_in()
        if refusal := self._refusal(current, ground, same_name=same_name, undoing=undoing):
            return self._refuse(f"{why}; {refusal}", broken=ground is Ground.FAILED)
        established = current.adopted or current.created_in < self.order.traversal.epoch
        if established and not (self.order.may_replace or self.returning):
            return Failed(why, cause=Cause.NOT_APPROVED, untouched=True)
        steps = [hook(Hook.PRE_UPDATE)] if current.completed or current.applied else []
        return steps + self._creation()

    def making_room(self, why: str) -> list[Step] | Failed:
        """The steps that delete the current instance first, and then create its successor."""
        current = self.held.current
        assert current is not None
        undoing = self.returning and self._stands_in()
        if self._refusal(current, Ground.CHANGED, same_name=True, undoing=undoing):
            advice = "its predecessor has that, and is deleted first only with `recreate: true`"
            return Failed(f"{why}; {advice} and no `Retain`", untouched=True)
        return [*removal(current), Step(do=Do.ADMIT), Step(do=Do.CREATE)]

    def _change(self) -> list[Step] | Failed:
        current = self.held.current
        assert current is not None
        # With the same definition it is only mended, and a rollback keeps what was committed.
        in_place = current.latest.digest == self.target.digest
        in_place = in_place or (self.returning and not self._is_new(current))
        if self.policy.replace and not in_place:
            return self.replacement(ALWAYS_REPLACED)
        return self._update()

    def _update(self) -> list[Step]:
        if self._forbids("update"):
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
        """Whether a predecessor with the target definition was deleted to free its name."""
        return any(each.definition.digest == self.target.digest for each in self.held.former)

    def _forbids(self, action: str) -> bool:
        return action in self.policy.restricted_actions and not self.returning

    def _refuse(self, reason: str, *, broken: bool = False) -> Failed:
        """The failure for a replacement that `_refusal` does not allow."""
        kind = Restricted if self._forbids("replace") and not broken else Failed
        return kind(reason, untouched=True)

    def _refusal(
        self, current: Instance, ground: Ground, *, same_name: bool = False, undoing: bool = False
    ) -> str | None:
        """Why the current instance may not be replaced, if it may not."""
        context, target = self.order.traversal, self.target
        if self._forbids("replace"):
            return "that needs a replacement, which restricted_actions forbids"
        read_instead = (target.type, target.external_id) == (
            current.latest.type,
            current.physical_id,
        )
        if (self.vacating and not same_name) or (current.traits.patient and read_instead):
            ground = Ground.MOVED
        elif undoing:
            ground = Ground.UNDONE
        elif self.condemned:
            ground = Ground.MARKED
        elif self.returning:
            ground = Ground.ROLLBACK
        verdict = destruction.decide(current, ground, self.policy, context, same_name=same_name)
        return verdict.reason if isinstance(verdict, Refused) else None
