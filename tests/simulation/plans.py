"""Seeded runs in which each apply is planned first, and the plan is held against what happens.

What happened is read from the world: which things were made, changed, deleted or changed hands.
"""

import asyncio
from dataclasses import dataclass

from hearth.api.names import short_hash
from hearth.kube.api import Api
from hearth.preview.inputs import Sources
from hearth.preview.model import Change, Effect
from hearth.preview.planning import plan
from hearth.template import TemplateError
from tests.simulation import designs
from tests.simulation.checks import ROOT, Checker
from tests.simulation.handovers import Handovers
from tests.simulation.provider import REMOTE
from tests.simulation.reshapings import Reshapings
from tests.simulation.scenario import Scenario
from tests.simulation.server import clone

_NESTED = "the nested stack"
_OWN_KEYS = {"deletion_policy", "external_id", "hooks", "recreate", "adopt", "attempts"}
"""A change to these is an update in a plan, and nothing to the world."""
_UNCERTAIN = {Effect.UPDATE: {"none"}, Effect.REPLACE: {"none", "update"}}
"""What may happen instead, where a plan says that it rests on a value that it does not know."""


class _Direct:
    """The user's own connection, on which nothing goes wrong."""

    def __init__(self, server):
        self.server = server

    async def send(self, request):
        return clone(self.server.handle(request))


async def make_plan(server, spec):
    manifest = {"metadata": {"name": ROOT, "namespace": "default"}, "spec": spec}
    return await plan(Api(_Direct(server)), manifest, Sources(spec, []), "stack.yaml")


@dataclass
class World:
    owners: dict
    """For each thing, by UID: the resource that it belongs to, or "" if none."""
    specs: dict
    current: dict
    """For each resource: the UID of the thing that its dependants use."""
    retired: dict
    """For each predecessor, as `resource#incarnation`: its UID."""
    deleted_by: dict
    """For each thing that went since an earlier look: the resource that had it last."""
    empty: set
    """The resources that have a record of something which is not in the world."""
    arriving: set
    """The resources whose move was stopped before its take-over was on record."""

    @classmethod
    def of(cls, server, log=()):
        widgets, world = server.all("widgets"), cls({}, {}, {}, {}, {}, set(), set())
        for _, plural, old, new in log:
            if plural == "widgets" and new is None:
                world.deleted_by[old["metadata"]["uid"]] = _owner(old)
        for each in widgets.values():
            uid = each["metadata"]["uid"]
            world.owners[uid], world.specs[uid] = _owner(each), each["spec"]
        furthest = {}
        for name, resource in server.all("stackresources").items():
            status = resource.get("status", {})
            if status.get("current", {}).get("arriving"):
                world.arriving.add(name)
            for instance in filter(None, [*status.get("retired", []), status.get("current")]):
                number = instance["incarnation"]
                secret = f"{ROOT}.value-{short_hash(name, number, length=16)}"
                if instance.get("traits", {}).get("composite"):
                    uid = f"{_NESTED} {name}#{number}"
                    world.owners[uid], world.specs[uid] = name, {}
                elif widget := widgets.get(instance.get("physicalId")):
                    uid = widget["metadata"]["uid"]
                elif value := server.all("secrets").get(secret, {}).get("data", {}).get("zlib"):
                    uid = short_hash(value)  # A random string is known by its value.
                    # Until cleanup its source has a copy, and the one that moved furthest owns it.
                    if (moves := len(instance.get("movedFrom", []))) >= furthest.get(uid, 0):
                        world.owners[uid], world.specs[uid], furthest[uid] = name, {}, moves
                else:
                    world.empty.add(name)
                    continue
                if instance is status.get("current"):
                    world.current[name] = uid
                else:
                    world.retired[f"{name}#{number}"] = uid
        return world


def _owner(widget):
    owner = widget["metadata"].get("annotations", {}).get("hearth.dev/owner", "")
    return owner.removeprefix("default/").partition("#")[0]


def what_happened(name, before, after):
    old, new = before.current.get(name) or before.retired.get(name), after.current.get(name)
    if old is None and new is None:
        return "none"
    if new is None:
        own = after.deleted_by.get(old, before.owners[old]) == name.partition("#")[0]
        return "delete" if own and old not in after.owners else "release"
    if new == old and after.owners[new] != name:
        return "none"  # It only reads the thing, so any change is another's.
    if new == old and before.owners[old] in ("", name):
        return "none" if before.specs[old] == after.specs[new] else "update"
    if new in before.owners and before.owners[new] != name == after.owners[new]:
        return "take over"
    had_another = any(after.deleted_by.get(uid) == name for uid in before.owners)
    return "replace" if old or had_another else "create"


def what_may_happen(change, before):
    """The words of `what_happened` that agree with a planned change."""
    effect = change.effect
    if effect is Effect.MOVE and change.nested:
        return {"create", "replace", "none"}  # Its members move, and say so themselves.
    arrived = before.owners.get(before.current.get(change.resource)) == change.resource
    if effect is Effect.MOVE and arrived and change.resource in before.arriving:
        # The operator died between the take-over and its record, which is all that is left to do.
        return {"update", "none"} if change.differences else {"none"}
    if effect in (Effect.MOVE, Effect.ADOPT):
        return {"take over"}
    allowed = {effect.value} | (set() if change.certain else _UNCERTAIN.get(effect, set()))
    fields = [each.path for each in change.differences]
    if effect is Effect.UPDATE and fields and all(each in _OWN_KEYS for each in fields):
        allowed = {"none"}
    if effect is Effect.REPLACE and (change.moved_from or change.resource in before.empty):
        allowed.add("create")  # What it replaces had another name, or never came to be.
    if effect is Effect.REPLACE and change.resource in before.current:
        allowed.add("take over")  # Its new thing need not be new to the world.
    if effect is Effect.UPDATE and not arrived and "belongs to" in change.reason:
        allowed.add("take over")  # It takes its own thing back, and the plan says from whom.
    if effect is Effect.UPDATE and not fields:
        allowed.add("none")  # A nested stack, or an unfinished change that is only seen through.
    if effect is Effect.RELEASE and change.resource not in before.current:
        allowed.add("none")  # Its creation was stopped before it made anything.
    if effect is Effect.DELETE and change.resource in before.empty - before.current.keys():
        allowed.add("none")  # Its creation failed before it made anything, so only a record goes.
    return allowed


def _in_words(planned):
    if isinstance(planned, TemplateError):
        return str(planned)
    return "".join(
        f"\n>   {e.effect}{'' if e.certain else '?'} {e.resource} {e.subject} {e.moved_from} "
        f"{e.reason} {[each.path for each in e.differences]} {e.notes}"
        for e in planned.changes
    )


class Planning:
    """Mixed into a kind of run, whose designs and checks it keeps."""

    def __init__(self, seed):
        super().__init__(seed)
        self.rollback_on_failure, self.planned = False, []
        """`planned` has every change that was held against the world."""

    async def play(self):
        self.design = self.designer.first()
        await self.apply_as_planned(designs.healthy(self.design))
        for _ in range(3):
            if self.random.random() < 0.5:
                await self.leave_half_done()
            if not self.checker.violations:
                await self.apply_as_planned(designs.healthy(self.designer.edit(self.design)))

    async def leave_half_done(self):
        """An update that is cancelled, or that may fail and may then be rolled back."""
        self.apply(self.designer.edit(self.design))
        if self.random.random() < 0.5:
            for _ in range(self.random.randint(1, 3)):
                await asyncio.sleep(self.random.random())
                self.answer_hooks(chance=0.7)
            self.act("cancel")
        await self.settle()
        if self.state.endswith("FAILED") and self.random.random() < 0.2:
            self.act("rollback")
            await self.settle()
        await asyncio.sleep(45)  # Work under way runs its course, and a plan does not wait for it.
        await self.settle()

    async def plan_or_refusal(self, spec):
        version = self.server.version
        try:
            return await make_plan(self.server, spec)
        except TemplateError as error:
            return error
        finally:
            self.checker.demand(self.server.version == version, "the plan wrote something")

    async def apply_as_planned(self, design):
        design = self.feasible(design)
        spec = self.designer.spec(design) | {"rollbackOnFailure": False}
        planned, before = await self.plan_or_refusal(spec), World.of(self.server)
        since = len(self.server.log)
        self.tell(f"plan: {_in_words(planned)}")
        same = self.stack is not None and self.stack["spec"] == spec
        self.apply(design)
        if same:
            self.act("retry")
        await self.settle()
        after = World.of(self.server, self.server.log[since:])
        if isinstance(planned, TemplateError):
            self.expect(self.state.endswith("FAILED"), f"{planned}, and it is {self.state}")
            self.expect(before.specs == after.specs, "a refusal, and the world has changed")
            return
        self.planned += planned.resources.values()
        if planned.fails or self.state.endswith("FAILED"):
            self.compare_failure(planned, before, after)
        else:
            self.compare(planned, before, after)
            self.compare_losses(planned, before, after)

    def feasible(self, design):
        return design

    def expect(self, condition, words):
        self.checker.demand(condition, f"the plan said {words}")

    def compare(self, planned, before, after):
        sources = {each.moved_from for each in planned.changes}
        for name in sorted({*planned.resources, *before.current, *after.current}):
            change = planned.resources.get(name, Change(name, ""))
            if change.effect is Effect.UNKNOWN:
                continue
            if name in sources and name not in after.current:
                continue  # A move is listed once, where it arrives.
            happened = what_happened(name, before, after)
            if change.effect is Effect.DELETE and before.current.get(name) not in after.owners:
                # After an interrupted move two resources hold the thing, and either may delete it.
                happened = happened.replace("release", "delete")
            agrees = happened in what_may_happen(change, before)
            self.expect(agrees, f"{change.effect} of {name}, and it came to {happened}")
            if change.effect is Effect.DELETE:
                self.expect(name not in after.empty, f"delete of {name}, and its record stays")
            if change.effect is Effect.MOVE:
                held = (before.current | before.retired).items()
                had = [uid for n, uid in held if n.partition("#")[0] == change.moved_from]
                if change.moved_from in before.arriving and change.moved_from not in before.current:
                    had = []  # The thing never got there, and the predecessors are something else.
                same = not had or change.nested or after.current.get(name) in had
                self.expect(same, f"that {name} was {change.moved_from}")
                self.expect(name not in after.arriving, f"move of {name}, and it has not arrived")

    def compare_losses(self, planned, before, after):
        """Nothing is deleted, and nothing is made for a while, without a word in the plan."""
        announced = set()
        for name, change in planned.resources.items():
            if change.effect in (Effect.DELETE, Effect.REPLACE, Effect.UNKNOWN):
                announced |= {change.resource, change.moved_from, name}
        for uid in sorted(before.owners.keys() - after.owners.keys()):
            name = after.deleted_by.get(uid, before.owners[uid])
            told = name in announced or uid.startswith(_NESTED)  # Its members count, not it.
            self.expect(told, f"nothing of deleting {uid}, which {name} had")
        for name in (owner for uid, owner in after.deleted_by.items() if uid not in before.owners):
            group = planned.resources.get(name.rpartition(".")[0])
            told = group and any(f"the spare member {name} " in each for each in group.notes)
            self.expect(told, f"nothing of {name}, which was made and deleted again")

    def compare_failure(self, planned, before, after):
        """The traversal stops at its first failure, so it does only a part of the plan."""
        failing = [name for name, e in planned.resources.items() if e.effect is Effect.FAIL]
        message = self.stack["status"]["conditions"][0]["message"]
        self.expect(self.state.endswith("FAILED"), f"that {failing} fail, and it is {self.state}")
        foretold = any(f"{name}: " in message for name in failing)
        self.expect(foretold, f"that {failing} fail, and it came to {message}")
        for name, change in planned.resources.items():
            if change.effect is Effect.NONE and not change.nested:
                happened = what_happened(name, before, after)
                self.expect(happened == "none", f"none of {name}, and it came to {happened}")


class PlannedEdits(Planning, Scenario):
    def cast(self):
        """A plan knows nothing of the patient type, and never asks whether a provider replaces."""
        designer = designs.Designer(self.random, [designs.OBJECT] * 2 + [REMOTE])
        designer.shapes[self.random.choice(designs.NAMES)], designer.least = "rolling", 2
        return designer, Checker(self.server, designer)


class PlannedHandovers(Planning, Handovers):
    feasible = Handovers.feasible


class PlannedReshapings(Planning, Reshapings):
    pass
