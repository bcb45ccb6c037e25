"""The promises of approval, judged by what the users did and what the StackChanges showed them."""

import base64
import json
import zlib
from collections import defaultdict
from dataclasses import dataclass, field

from hearth.api.names import HANDED_OVER, ancestors_of
from tests.simulation.checks import ROOT
from tests.simulation.team import GROUPS

SELECTED = {"env": "prod"}
ACTION = "hearth.dev/action"
CHANGES = ("CREATE", "UPDATE", "ROLLBACK", "RESTORE", "DELETE")
FINAL = ("Complete", "Failed", "RolledBack", "Rejected", "Superseded")
ALLOWED_BY = {
    "create": ("create", "replace", "unknown", "fail"),
    "update": ("update", "move", "replace", "create", "adopt", "unknown", "fail"),
    "replace": ("replace", "fail"),
    "delete": ("delete", "replace"),
}
"""For each write, the actions in a plan that announce it."""


@dataclass(frozen=True)
class Rules:
    when: str
    count: int
    groups: list
    history_limit: int

    def approval(self):
        return {"when": self.when, "count": self.count, "approvers": {"groups": self.groups}}


@dataclass
class Change:
    number: int
    action: str
    authors: set
    governed: bool = True
    opened: bool = False
    unasked: bool = False
    """It has gone on with no approval, which a harmless plan may."""
    approved: list = field(default_factory=list)
    """The entries of each plan that enough people have approved."""
    done: set = field(default_factory=set)
    """The resources whose things it has deleted, each with the one that it was moving to."""
    rejected: bool = False
    outcome: str = ""
    undone: bool = False
    design: dict | None = None


class Auditor:
    def __init__(self, server, checker, rules):
        self.server, self.checker, self.rules, self.demand = server, checker, rules, checker.demand
        self.actor = self.asker = self.labeller = self.deleter = None
        self.editors, self.committed_generation, self.last_recorded = {}, 0, 0
        self.governed = self.reverted = False
        self.changes, self.dropped = {}, set()
        """By the id of the traversal; and those whose record someone has deleted."""
        self.shown, self.approvers = {}, defaultdict(set)
        """By digest."""
        self.orders, self.made_in = {}, {}
        self.ahead = defaultdict(list)
        """By owner, the writes that came before its StackResource. They are judged with that."""
        server.observers.insert(0, self.observe)

    def answered(self, user, verdict, record):
        self.shown[record["digest"]] = record
        if verdict == "approve":
            self.approvers[record["digest"]].add(user)
        elif change := self.changes.get(record["traversal"]):
            change.rejected = True

    def observe(self, version, plural, old, new):
        if plural == "stacks" and new and new["metadata"]["name"] == ROOT:
            self._note_user(old or {"metadata": {}}, new)
            if old and old.get("status") != new.get("status"):
                self._root_reported(old.get("status", {}), new)
        elif plural == "stackresources" and new:
            order = new["spec"]["order"]
            self.orders[new["metadata"]["name"], order["serial"]] = order
            if not old or old["spec"]["order"] != order:
                change = self.changes.get(order["traversal"]["id"])
                self.demand(not change or change.opened, f"an order came before approval: {order}")
            for write in self.ahead.pop(new["metadata"]["name"], ()):
                self._written(*write)
        elif plural == "widgets" and not (old and new and old["spec"] == new["spec"]):
            self._written(old, new)
        elif plural == "stackchanges" and new:
            self.last_recorded = max(self.last_recorded, new["spec"]["number"])
            self._recorded(old and old["status"], new["status"])

    def _note_user(self, old, new):
        before, after = old["metadata"], new["metadata"]
        if old.get("spec") != new["spec"]:
            self.editors[after["generation"]] = self.actor
        if before.get("labels") != after.get("labels"):
            self.labeller = self.actor
        if before.get("deletionTimestamp") != after.get("deletionTimestamp"):
            self.deleter = self.actor
        if ACTION in after.get("annotations", {}) and ACTION not in before.get("annotations", {}):
            self.asker = self.actor

    def _root_reported(self, before, root):
        status, selected = root["status"], root["metadata"].get("labels") == SELECTED
        traversal, gate = status["traversal"], status["ledger"].get("gate", {})
        failure = status["ledger"].get("failure", {})
        self.demand(failure.get("cause") != "NotApproved", f"nobody was asked: {failure}")
        self.governed |= selected
        if traversal["action"] in CHANGES:
            if traversal["id"] not in self.changes:
                self._begun(traversal, gate)
            change, earlier = (
                self.changes[traversal["id"]],
                before.get("ledger", {}).get("gate", {}),
            )
            was = earlier.get("state") if earlier.get("traversal") == traversal["id"] else None
            if gate.get("state") == "Open" and was == "Pending":
                self._let_through(change, status["change"]["digest"], selected)
            elif gate.get("state") == "Open" and earlier.get("permit") != gate.get("permit"):
                change.unasked = True
            if gate.get("state") == "Open" and not change.opened:
                change.opened, change.governed = True, self.governed or bool(change.approved)
            if gate.get("excess") and not self.governed:  # It has taken the Stack out.
                change.governed = False
            held = gate.get("state") == "Pending"
            self.demand(not (held and change.action == "ROLLBACK") or change.opened, "it was held")
            if status["ledger"].get("committed") == change.number and change.design is None:
                self._committed(change, traversal)
        for past in status.get("history", []):
            if past["action"] in CHANGES and past["id"] not in self.changes:  # It was over at once.
                self.changes[past["id"]] = Change(past["number"], past["action"], set())
                self.changes = dict(sorted(self.changes.items(), key=lambda e: e[1].number))
            if (change := self.changes.get(past["id"])) and not change.outcome:
                self._ended(change, past)

    def _begun(self, traversal, gate):
        authors = {self.asker} if "was asked for" in gate["cause"] else set()
        if traversal["action"] == "DELETE":
            authors.add(self.deleter)
        elif traversal["action"] in ("CREATE", "UPDATE") and not traversal.get("repair"):
            authors |= {u for at, u in self.editors.items() if at > self.committed_generation}
        self.changes[traversal["id"]] = Change(traversal["number"], traversal["action"], authors)

    def _let_through(self, change, digest, selected):
        shown = self.shown.get(digest, {})
        leaves = not selected and any("out of ChangePolicy" in e for e in shown.get("notes", []))
        users = self.approvers[digest] - change.authors - ({self.labeller} if leaves else set())
        users = {each for each in users if not self.rules.groups or each in GROUPS}
        words = f"change {change.number} went on with the approval of {sorted(users)} alone"
        self.demand(len(users) >= self.rules.count, words)
        entries = shown.get("changes", [])
        if shown.get("allChanges"):
            entries = json.loads(zlib.decompress(base64.b64decode(shown["allChanges"])))
        news = _gist(entries) - _gist(change.approved)
        self.demand(news or not change.approved, f"change {change.number} was asked again idly")
        change.approved += entries or [{"resource": "", "action": "none", "fields": []}]
        self.governed &= not leaves

    def _committed(self, change, traversal):
        if change.action == "RESTORE":
            origin = next(e for e in self.changes.values() if e.number == traversal["revert"])
            self.checker.committed = origin.design
            self.checker.commit(traversal)
        from_spec = change.action in ("CREATE", "UPDATE") and not traversal.get("repair")
        if from_spec:
            self.committed_generation = traversal["generation"]
        self.reverted |= change.action == "RESTORE"
        designs = self.checker.designs
        change.design = designs[traversal["generation"]] if from_spec else self.checker.committed

    def _ended(self, change, past):
        change.outcome = "Rejected" if past.get("reason") == "Rejected" else past["outcome"]
        self.demand(change.outcome != "Rejected" or change.rejected, "nobody has rejected it")
        if (change.action, change.outcome) == ("ROLLBACK", "Complete"):
            for each in reversed([*self.changes.values()][:-1]):
                if each.design is not None and each is not change:
                    break
                each.undone |= each.opened and each.outcome in ("Failed", "Rejected")

    def _written(self, old, new):
        widget = new or old
        uid, owner = widget["metadata"]["uid"], _owner(widget)
        if not (resource := self.server.all("stackresources").get(owner)):
            return self.ahead[owner].append((old, new))
        status = resource.get("status", {})
        # An order may have an effect before it is acknowledged, and earlier work may still run.
        serials = [status["order"]] if "work" in status else []
        orders = [*(self.orders[owner, each] for each in serials), resource["spec"]["order"]]
        changes = [self.changes.get(each["traversal"]["id"]) for each in orders]
        if not (changes := [each for each in changes if each]):
            return self.demand(False, f"{owner} was written by no change")
        if new is None and len({each.number for each in changes}) == 1:
            if self.made_in.get(uid) is not changes[0]:
                heir = resource["metadata"].get("annotations", {}).get(HANDED_OVER)
                changes[0].done.add((owner, heir))
        elif old is None:
            self.made_in[uid] = changes[0]
        allowed = any(self._allows(each, owner, old, new) for each in changes)
        write = _write(changes[0], status, old, new)
        self.demand(allowed, f"the {write} of {owner} is not in plan {changes[0].number}")

    def _allows(self, change, owner, old, new):
        status = self.server.all("stackresources")[owner].get("status", {})
        write = _write(change, status, old, new)
        if not change.governed or change.action == "ROLLBACK":
            return True
        if old and self.made_in.get(old["metadata"]["uid"]) is change:
            return True
        if change.unasked and self.rules.when == "destructive" and write in ("create", "update"):
            return True
        for entry in change.approved:
            name, action = entry["resource"].partition("#")[0], entry["action"]
            if name == owner and action in ALLOWED_BY[write] and _fits(entry, old, new):
                return True
            spare = any(f"spare member {owner} " in each for each in entry.get("notes", []))
            unlisted = name in ancestors_of(owner) and not entry["certain"]
            if (spare or unlisted) and write in ("create", "update"):
                return True
        return False

    def _recorded(self, before, record):
        if before and before["phase"] in FINAL and before["phase"] != record["phase"]:
            self.demand(record["phase"] == "RolledBack", f"{before['phase']} was not final")
        approvals = [
            (each["user"], each["subject"])
            for each in record.get("answers", [])
            if each["subject"] in self.shown and each["verdict"] == "approve"
        ]
        self.demand(len(approvals) == len(set(approvals)), f"counted twice: {approvals}")
        count = len(self.server.all("stackchanges"))
        self.demand(count <= self.rules.history_limit + 3, f"there are {count} records")

    def amiss_at_rest(self):
        """What is wrong with the records and the state Secrets, if anything."""
        kept = [*self.changes.items()][-self.rules.history_limit :]
        records = {
            e["status"]["traversal"]: e["status"] for e in self.server.all("stackchanges").values()
        }
        deleting = "deletionTimestamp" in self.server.all("stacks")[ROOT]["metadata"]
        for traversal, change in kept:
            record = records.pop(traversal, None)
            # A change makes room for its record before it is stored, and may yet be withdrawn.
            displaced = change.number <= self.last_recorded - self.rules.history_limit
            if record is None and not (displaced or traversal in self.dropped):
                return f"change {change.number} has no record"
            if record and (flaw := _flaw(record, change)):
                return f"the record of change {change.number} {flaw}"
        if records:
            return f"records are left over: {records}"
        missed = set().union(*self.server.unlisted.values())  # They are pruned the next time.
        secrets = [each for name, each in self.server.all("secrets").items() if name not in missed]
        definitions = sum(".def" in each["metadata"]["name"] for each in secrets)
        plans = sum(map(_is_plan, secrets))
        if not deleting and max(plans, definitions - self.rules.history_limit - 2) > 0:
            return f"{plans} plans and {definitions} definitions are left over"
        return None


def _write(change, status, old, new):
    if old:
        return "update" if new else "delete"
    held = [status.get("current", {}), *status.get("retired", [])]
    earlier = any(e.get("completed") and e.get("createdIn", 0) < change.number for e in held)
    return "replace" if earlier else "create"


def _flaw(record, change):
    phase = "RolledBack" if change.undone else change.outcome
    if record["phase"] != phase:
        return f"says {record['phase']}, not {phase}"
    whole = not any("restarted" in each for each in record.get("notes", []))
    listed = {each["resource"].partition("#")[0] for each in record.get("changes", [])}
    missing = sorted(owner for owner, heir in change.done if not {owner, heir} & listed)
    if phase == "Complete" and whole and missing:
        return f"leaves out {missing}"
    return None


def _owner(widget):
    owner = widget["metadata"].get("annotations", {}).get("hearth.dev/owner", "")
    return owner.partition("/")[2].partition("#")[0]


def _gist(entries):
    return {
        (each["resource"], each["action"], json.dumps(each["fields"], sort_keys=True))
        for each in entries
    }


def _fits(entry, old, new):
    """Whether the values that it showed are those that were written."""
    for each in entry["fields"] if new else ():
        key = each["path"].removeprefix("spec.")
        if key in new["spec"] and not each["knownAfterApply"] and each["after"] != new["spec"][key]:
            # A rejected `verify` puts the earlier value back.
            return old is not None and each["before"] == new["spec"][key]
    return True


def _is_plan(secret):
    packed = secret.get("data", {}).get("zlib")
    return bool(packed) and b'"permit"' in zlib.decompress(base64.b64decode(packed))
