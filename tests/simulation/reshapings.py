"""Seeded runs in which data with generated names is moved, refused changes and starved of values.

The promise: a thing that a commit has used is deleted only on a ground that its author gave.
"""

import json
from dataclasses import dataclass, replace

from hearth.api.names import short_hash
from tests.simulation.checks import ROOT, Checker
from tests.simulation.designs import healthy, hot
from tests.simulation.scenario import Scenario
from tests.simulation.server import OBJECTIONS, WIDGET_VERSION, clone

THINGS = ["p", "q", "password"]
PLACES = ["a", "b", "c", "m.a", "m.b", "n.a", "n.k.a", "m", "g.0", "h.0", "g.0.a"]
"""`g` and `h` are groups, whose size of 1 comes from an attribute. `m` is also a plain resource."""
SHARDS = 3
"""The members of a group that is always there. Its size comes from an attribute too."""


@dataclass(frozen=True)
class Thing:
    place: str
    moved_from: str = ""
    value: int = 0
    frozen: int = 0
    size: int = 0
    objection: str = ""
    fate: str = "ready"
    recreate: bool = False


def _clash(one, other):
    around = one.startswith(f"{other}.") or other.startswith(f"{one}.")
    return one == other or around


def _widget(thing, **spec):
    spec = {"thing": thing, "frozen": 0, "fate": "ready", **spec}
    manifest = {"apiVersion": WIDGET_VERSION, "kind": "Widget", "spec": spec}
    return {"type": "Kubernetes::Object", "properties": manifest}


def _group(count, member):
    properties = {"count": count, "resource_def": member}
    return {"type": "OS::Heat::ResourceGroup", "properties": properties}


class Reshaper:
    def __init__(self, random):
        self.random, self.shapes = random, None
        self.hooks = [hook for hook in ("verify", "pre-delete") if random.random() < 0.2]
        self.declared = random.random() < 0.5
        """Whether the widgets say `holds_data: true`, or count as custom resources."""
        self.used = set()

    def first(self):
        design = {}
        for name in THINGS:
            design[name] = Thing(self._free_place(design))
        return design

    def _free_place(self, design):
        """A place that has stood for another thing would be an update of that thing."""
        taken = [each.place for each in design.values()]
        free = [p for p in PLACES if p not in self.used and not any(_clash(p, t) for t in taken)]
        place = self.random.choice(free) if free else f"z{len(self.used)}"
        self.used.add(place)
        return place

    def edit(self, design):
        random = self.random
        design = {name: replace(each, objection="") for name, each in healthy(design).items()}
        for name in random.sample(sorted(design), min(len(design), random.randint(1, 2))):
            held, draw = design.pop(name), random.random()
            if draw < 0.55:
                told = held.place if random.random() < 0.5 or held.moved_from else ""
                design[name] = replace(held, place=self._free_place(design), moved_from=told)
                if told and random.random() < 0.5:
                    design[name] = replace(design[name], value=held.value + 1)
            elif draw < 0.65:
                design[name] = replace(held, frozen=held.frozen + 1, recreate=random.random() < 0.5)
            elif draw < 0.75:
                design[name] = replace(held, size=held.size + 1)
            elif draw < 0.85:
                objection = random.choice(sorted(OBJECTIONS))
                design[name] = replace(held, value=held.value + 1, objection=objection)
            elif draw < 0.95:
                design[name] = replace(held, fate=random.choice(["fail", "hang"]))
        return design

    def _resource(self, name, held):
        if name == "password":
            resource = {"type": "OS::Heat::RandomString"}
        else:
            fields = ("value", "frozen", "size", "objection", "fate")
            resource = _widget(name, **{key: getattr(held, key) for key in fields})
            resource |= {"hooks": self.hooks, "recreate": held.recreate, "retry": {"attempts": 2}}
            resource |= {"holds_data": True} if self.declared else {}
        return resource | ({"moved_from": held.moved_from} if held.moved_from else {})

    def spec(self, design):
        tree, files = {}, {}
        for name, held in design.items():
            *above, last = held.place.split(".")
            level = tree
            for each in above:
                level = level.setdefault(each, {})
            level[last] = self._resource(name, held)

        def render(path, node):
            if "type" in node:
                return node
            if path in ("g", "h"):
                return _group(
                    {"get_attr": ["settings", "spec", "one"]}, render(f"{path}0", node["0"])
                )
            inner = {key: render(path + key, each) for key, each in node.items()}
            files[f"{path}.yaml"] = json.dumps(hot(resources=inner))
            return {"type": f"{path}.yaml"}

        resources = {key: render(key, each) for key, each in tree.items()}
        settings = {"apiVersion": WIDGET_VERSION, "kind": "Widget"}
        resources["settings"] = {
            "type": "Kubernetes::Object",
            "external_id": "settings",
            "properties": settings,
        }
        count = {"get_attr": ["settings", "spec", "shards"]}
        resources["shards"] = _group(count, _widget("shard-%index%"))
        return {"template": hot(resources=resources), "files": files}


def manifest_of(held):
    return replace(held, place="", moved_from="", recreate=False)


class Archivist(Checker):
    def __init__(self, server, designer):
        super().__init__(server, designer)
        self.kept = {}
        """For each thing that the last commit used, its UID or its value."""
        self.generation = 0
        self.excused = set()
        """The things whose author has given a ground."""

    def observe(self, version, plural, old, new):
        if plural != "widgets":
            return super().observe(version, plural, old, new)
        deleting = "deletionTimestamp" in self.server.all("stacks").get(ROOT, {}).get(
            "metadata", {}
        )
        if new is None and not deleting:
            thing = old["spec"]["thing"]
            lost = self.kept.get(thing) == old["metadata"]["uid"]
            self.demand(not lost or thing in self.excused, f"{thing} was destroyed with no ground")

    def _resource_reported(self, resource):
        """Refusals are expected here."""

    def applied(self, design):
        """A ground stands from when it is given, since any later traversal may act on it."""
        since = [each for number, each in self.designs.items() if number >= self.generation]
        for name in THINGS:
            held, before = design.get(name), [each[name] for each in since if name in each]
            if held is None or held.recreate or (held.frozen and not self.designer.declared):
                self.excused.add(name)
            elif name != "password" and not held.moved_from:
                # A rename with an edit, and no `moved_from`, drops one thing and adds another.
                moved = any(each.place != held.place for each in before)
                if moved and any(manifest_of(each) != manifest_of(held) for each in before):
                    self.excused.add(name)

    def commit(self, traversal):
        found = {}
        if traversal["action"] != "ROLLBACK":
            self.generation = traversal["generation"]
        for name, resource in self.server.all("stackresources").items():
            current = resource.get("status", {}).get("current", {})
            place = name.removeprefix(f"{ROOT}.")
            if widget := self.server.all("widgets").get(current.get("physicalId")):
                thing = widget["spec"]["thing"]
                if thing.startswith("shard") or place == self._place(thing):
                    found[thing] = widget["metadata"]["uid"]
            elif place == self._place("password"):
                found["password"] = self._password(name, current["incarnation"])
        for thing in self.kept.keys() - self.excused:
            self.demand(found.get(thing) == self.kept[thing], f"{thing} is not what it was")
        self.kept = found if self.generation else {}  # Or a first create was rolled back.

    def _place(self, thing):
        return self.committed[thing].place if thing in self.committed else None

    def _password(self, resource, incarnation):
        name = f"{ROOT}.value-{short_hash(resource, incarnation, length=16)}"
        return self.server.all("secrets")[name]["data"]["zlib"]

    def check_world(self, design):
        found = [each["spec"]["thing"] for each in self.server.all("widgets").values()]
        wanted = [name for name in design if name != "password"]
        shards = [each for each in found if each.startswith("shard")]
        others = sorted(each for each in found if each in THINGS)
        self.demand(others == sorted(wanted), f"the world has {others}, not {wanted}")
        self.demand(len(shards) == len(set(shards)), f"the world has {shards}")


class Reshapings(Scenario):
    def cast(self):
        reshaper = Reshaper(self.random)
        spec = {"thing": "settings", "fate": "ready", "one": 1, "shards": SHARDS}
        settings = {"apiVersion": WIDGET_VERSION, "kind": "Widget", "spec": spec}
        self.server.create("widgets", settings | {"metadata": {"name": "settings"}})
        return reshaper, Archivist(self.server, reshaper)

    def apply(self, design):
        self.checker.applied(design)
        super().apply(design)

    def _set_shards(self, count):
        settings = clone(self.server.all("widgets")["settings"])
        settings["spec"].pop("shards", None)
        settings["spec"] |= {"shards": count} if count else {}
        self.tell(f"the number of shards is {count}")
        self.server.commit("widgets", "settings", settings)

    def openings(self):
        return [None, self.lose_a_value, self.meet_an_objection, self.freeze_without_consent]

    async def _change_widgets(self, **fields):
        await self.settle()
        self.apply(self.design | {name: replace(self.design[name], **fields) for name in "pq"})
        await self.settle()

    async def lose_a_value(self):
        await self.settle()
        self._set_shards(None)
        await self._change_widgets(value=1)
        self._set_shards(SHARDS)

    async def meet_an_objection(self):
        await self._change_widgets(value=1, objection=self.random.choice(sorted(OBJECTIONS)))

    async def freeze_without_consent(self):
        await self._change_widgets(frozen=1)

    def meddle(self):
        if self.checker.committed and self.random.random() < 0.2:
            self._set_shards(self.random.choice([None, SHARDS]))
        super().meddle()

    def mark(self, name):
        """A mark is a ground, so hanging work is aborted instead."""
        self.act("abort")

    async def recover(self):
        """With the value back, and consent where it is needed, every run gets going again."""
        self._set_shards(SHARDS)
        await self.settle()
        if self.state == "ROLLBACK_COMPLETE":  # To be told what is wrong with the spec.
            self.act("retry")
            await self.settle()
        failed = self.state not in ("CREATE_COMPLETE", "UPDATE_COMPLETE")
        message = self.stack["status"]["conditions"][0]["message"]
        design = {}
        for name, held in self.design.items():
            told = "" if failed and "moved_from" in message else held.moved_from
            # With no `moved_from`, an edited thing does not count as the member that it was.
            was_nested = any(each.startswith(f"{held.place}.") for each in self.designer.used)
            evicts = was_nested and held.value > 0 and not told
            consent = held.recreate or (failed and (held.frozen > 0 or evicts))
            design[name] = replace(held, objection="", recreate=consent, moved_from=told)
        self.design = design
        await super().recover()

    def check_end(self):
        del self.server.all("widgets")["settings"]
        super().check_end()
