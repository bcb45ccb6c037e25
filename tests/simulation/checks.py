"""The promises, checked against every change on the server as it happens."""

from hearth.engine.resource.planning import ALWAYS_REPLACED
from tests.support import conditions

ROOT = "s"


def uses_of(widget):
    def flat(value):
        return (
            [leaf for each in value for leaf in flat(each)] if isinstance(value, list) else [value]
        )

    return flat(widget["spec"]["uses"])


class Checker:
    def __init__(self, server, designer):
        self.server, self.designer = server, designer
        self.violations = []
        self.designs = {}
        """What the user applied, by generation."""
        self.committed = {}
        """The design that last committed."""
        self.protected = set()
        """The widgets that it uses."""
        self.approved = set()
        self.undone = set()
        self.unconfirmed = {}
        """For each widget, the hooks that still have to be approved for its last change."""
        self.stops_allowed = set()
        server.observers.append(self.observe)

    def demand(self, condition, message):
        if not condition:
            self.violations.append(f"at version {self.server.version}: {message}")

    def answered(self, resource, *, approve):
        """The user is about to answer the hook that this StackResource shows."""
        hook = resource["status"]["pendingHook"]
        subject = resource["metadata"]["name"], resource["status"]["order"]
        if approve:
            self.approved.add((*subject, hook["name"]))
            self.unconfirmed.get(hook.get("physicalId"), set()).discard(hook["name"])
        elif hook["name"] == "verify":
            self.undone.add(subject)

    def observe(self, version, plural, old, new):
        if plural == "widgets":
            self._widget_changed(old, new)
        elif new and "status" in new and (old is None or old.get("status") != new["status"]):
            conditions.check(new)
            if plural == "stackresources":
                self._resource_reported(new)
            elif new["metadata"]["name"] == ROOT:
                self._root_reported(old.get("status", {}), new["status"])

    def _widget_changed(self, old, new):
        if old and new and old["spec"] == new["spec"]:
            return
        widget = new or old
        name, path = widget["metadata"]["name"], widget["spec"]["path"]
        shape, hooks = self.designer.shapes[path[0]], self.designer.hooks[path[0]]
        owner = widget["metadata"]["annotations"]["hearth.dev/owner"]
        resource = self.server.all("stackresources").get(owner.split("/")[1].split("#")[0])
        if resource is None:  # Someone deleted it by hand this very moment.
            return
        order = resource["spec"]["order"]
        # A request of the order before may still be on its way when the next one is written.
        subject = resource["metadata"]["name"], resource.get("status", {}).get("order")
        undoing = subject in self.undone and "work" in resource["status"]
        gates = ["pre-delete"] if new is None else ["pre-create"] if old is None else ["pre-update"]
        if old and new and old["metadata"]["annotations"] != new["metadata"]["annotations"]:
            gates = []  # It passes to a renamed resource, for which it is a creation or an update.
        leftover = new is None and order["verb"] == "Apply" and resource["status"]["attempts"] > 1
        for gate in gates if not (undoing or leftover) else ():
            passed = gate not in hooks or (*subject, gate) in self.approved
            if old is None and order["verb"] == "Delete":  # A provider's late answer to a create.
                passed |= any((each[0], each[2]) == (subject[0], gate) for each in self.approved)
            self.demand(passed, f"{gate} of {path} was bypassed for {name}")
        if new is None:
            self._widget_deleted(old, name, path, shape)
        elif old is None:
            self.unconfirmed[name] = {"post-create"} & set(hooks) if not undoing else set()
        elif undoing or order["traversal"]["action"] == "ROLLBACK":
            self.unconfirmed.get(name, set()).discard("verify")
        elif gates:
            self.unconfirmed.setdefault(name, set()).update({"verify", "post-update"} & set(hooks))

    def _widget_deleted(self, widget, name, path, shape):
        self.unconfirmed.pop(name, None)
        if shape in ("fixed", "rolling"):  # The two ways to ask for an early deletion.
            return
        deleting = "deletionTimestamp" in self.server.all("stacks")[ROOT]["metadata"]
        self.demand(deleting or name not in self.protected, f"{name} was destroyed before a commit")
        users = [n for n, each in self.server.all("widgets").items() if name in uses_of(each)]
        excused = users and self._knotted(widget)
        self.demand(not users or excused, f"{name} ({path}) was deleted while {users} used it")

    def _knotted(self, deleted):
        """Whether it is on a cycle through a nested stack, which is deleted as one.

        An interrupted reversal can leave old members that use it while it uses new members.
        """
        widgets = self.server.all("widgets") | {deleted["metadata"]["name"]: deleted}

        def unit(name):
            path = widgets[name]["spec"]["path"]
            return path[0] if "." in path else name

        edges = {
            (unit(name), unit(used))
            for name, each in widgets.items()
            for used in uses_of(each)
            if used in widgets and unit(used) != unit(name)
        }
        start = unit(deleted["metadata"]["name"])
        reached = {used for user, used in edges if user == start}
        for _ in edges:
            reached |= {used for user, used in edges if user in reached}
        return start in reached

    def _resource_reported(self, resource):
        result = resource["status"].get("result", {})
        if result.get("outcome") == "FAILED" and "work" not in resource["status"]:
            planted = result["cause"] == "ResourceFailed" and "planted" in result["message"]
            planted = planted or result["state"] == "CHECK_FAILED"
            if resource["spec"]["order"]["traversal"].get("action") == "RESTORE":
                planted = planted or ALWAYS_REPLACED in result["message"]  # It may hold data.
            name = resource["metadata"]["name"]
            self.demand(
                planted or result["cause"] in self.stops_allowed, f"{name} failed: {result}"
            )

    def _root_reported(self, before, status):
        traversal, earlier = status["traversal"], before.get("traversal", {})
        forward = earlier.get("id") == traversal["id"] and earlier["phase"] == "Forward"
        committed = traversal["phase"] == "Cleanup" or status["state"].endswith("COMPLETE")
        if not (forward and committed and traversal["action"] in ("CREATE", "UPDATE", "ROLLBACK")):
            return
        if traversal["action"] != "ROLLBACK" and not traversal.get("repair"):
            self.committed = self.designs[traversal["generation"]]
        self.commit(traversal)

    def commit(self, traversal):
        wanted = set(self.designer.world(self.committed))
        resources = {
            n.removeprefix(f"{ROOT}."): r for n, r in self.server.all("stackresources").items()
        }
        renamed = {name: f"{name}2" for name, part in self.committed.items() if part.renamed}
        current = [resources.get(renamed.get(path, path), {}).get("status", {}) for path in wanted]
        self.protected = {each.get("physicalId") for each in current}
        for name in sorted(self.protected - {None}):
            owed = self.unconfirmed.get(name, set())
            owed = owed - {"verify"} if traversal["action"] == "ROLLBACK" else owed
            self.demand(not owed, f"{sorted(owed)} of {name} was bypassed")

    def check_world(self, design, *, frozen=True):
        """Nothing missing, doubled, orphaned or out of date."""
        widgets = self.server.all("widgets")
        paths = {name: each["spec"]["path"] for name, each in widgets.items()}
        found = [
            (
                each["spec"]["path"],
                (
                    each["spec"]["value"],
                    each["spec"]["frozen"],
                    sorted(paths.get(used, f"missing {used}") for used in uses_of(each)),
                ),
            )
            for each in widgets.values()
        ]
        expected = sorted(self.designer.world(design).items())
        if not frozen:
            found, expected = ([(p, (v, u)) for p, (v, _, u) in e] for e in (found, expected))
        self.demand(sorted(found) == expected, f"the world is {sorted(found)}, not {expected}")
