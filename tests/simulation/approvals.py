"""Seeded runs in which several people change one Stack under a ChangePolicy, and answer for it.

Each approver answers a digest once, so an approval that is lost leaves the run stuck.
"""

import asyncio

from tests.simulation.audit import SELECTED, Auditor, Rules
from tests.simulation.checks import ROOT
from tests.simulation.reshapings import Reshapings
from tests.simulation.scenario import Scenario
from tests.simulation.team import Admitted

EDITORS = ["alice", "bob", "carol"]
APPROVERS = [*EDITORS, "dave", "grace", "heidi"]
"""The last two are in the group `sre` and edit nothing, so they can meet any of the policies."""


class Governed(Admitted):
    moves = ("relabel", "relabel", "answer", "answer", "reject", "revert", "revert", "drop record")

    def __init__(self, seed):
        super().__init__(seed)
        random = self.random
        self.rules = Rules(
            when=random.choice(["always", "destructive"]),
            count=random.choice([1, 2]),
            groups=random.choice([[], ["sre"]]),
            history_limit=random.choice([1, 3, 10]),
        )
        self.auditor = Auditor(self.server, self.checker, self.rules)
        self.answered, self.rejecting = set(), False
        spec = {"selector": SELECTED, "approval": self.rules.approval()}
        metadata = {"name": "p", "namespace": "default"}
        self.server.create("changepolicies", {"metadata": metadata, "spec": spec})

    def edit(self, plural, name, patch, spec=None):
        self.auditor.actor = self.actor
        return super().edit(plural, name, patch, spec)

    def store(self, spec):
        labels = {} if self.stack else {"metadata": {"labels": dict(SELECTED)}}
        self.edit("stacks", ROOT, labels, spec | {"historyLimit": self.rules.history_limit})

    def send(self, plural, name, patch):
        if (plural, name) == ("stacks", ROOT):
            self.edit(plural, name, patch)
        else:
            super().send(plural, name, patch)

    def request_deletion(self):
        self.auditor.actor = self.actor
        super().request_deletion()

    def tell(self, words):
        super().tell(words if "crashed" in words else f"{self.actor}: {words}")

    def waiting(self):
        """The records that ask for an answer. One may be out of date."""
        records = self.server.all("stackchanges").values()
        return [e for e in records if e["status"]["phase"] == "Pending" and "digest" in e["status"]]

    def answer(self, user, verdict):
        own, self.actor = self.actor, user
        for record in self.waiting():
            name, digest = record["metadata"]["name"], record["status"]["digest"]
            self.tell(f"{verdict} {name} {digest}")
            self.auditor.answered(user, verdict, record["status"])
            annotations = {f"hearth.dev/{verdict}": digest}
            self.edit("stackchanges", name, {"metadata": {"annotations": annotations}})
            self.answered.add((user, record["metadata"]["uid"], digest))
        self.actor = own

    def answer_hooks(self, *, chance, rejecting=0.0, but=()):
        super().answer_hooks(chance=chance, rejecting=rejecting, but=but)
        for record in self.waiting():
            asked = record["metadata"]["uid"], record["status"]["digest"]
            silent = [user for user in APPROVERS if (user, *asked) not in self.answered]
            if self.random.random() < rejecting / 4:
                self.answer(self.random.choice(APPROVERS), "reject")
            elif silent and self.random.random() < chance:
                for _ in range(self.random.choice([1, 1, 2])):  # Some press twice.
                    self.answer(silent[0], "approve")

    def meddle(self):
        random = self.random
        self.actor = random.choice(EDITORS)
        move = random.choice(self.moves) if random.random() < 0.45 else None
        if move == "relabel":
            selected = self.stack["metadata"].get("labels") == SELECTED
            labels = dict.fromkeys(SELECTED) if selected else dict(SELECTED)
            self.tell(f"label {labels}")
            self.edit("stacks", ROOT, {"metadata": {"labels": labels}})
        elif move in ("answer", "reject"):
            self.answer(random.choice(APPROVERS), "approve" if move == "answer" else "reject")
        elif move == "revert":
            self.revert()
        elif move == "drop record":
            for record in self.waiting():
                self.tell(f"delete {record['metadata']['name']} by hand")
                self.auditor.dropped.add(record["status"]["traversal"])
                self.server.delete("stackchanges", record["metadata"]["name"])
        else:
            super().meddle()

    def revert(self):
        records = self.server.all("stackchanges").values()
        if complete := [e["spec"]["number"] for e in records if e["status"]["phase"] == "Complete"]:
            self.act(f"revert:{self.random.choice(complete)}")

    def remove_by_hand(self):
        """The chart's admission policies refuse that."""

    async def settle(self, *, rejecting=0.0):
        await super().settle(rejecting=rejecting)
        for _ in range(60):  # Records are ended, and Secrets pruned, after the last status.
            if not (amiss := self.stack and self.at_rest() and self.auditor.amiss_at_rest()):
                return
            await asyncio.sleep(1)
        self.checker.demand(False, amiss)

    def check_end(self):
        del self.server.all("changepolicies")["p"]
        super().check_end()


class Approvals(Governed, Scenario):
    def openings(self):
        return [*super().openings(), self.go_back, self.mark_after_the_plan, self.edit_on_top]

    def check_world(self, design):
        """A revert replaces no custom resource, so its immutable field may stay as it was."""
        self.checker.check_world(design, frozen=not self.auditor.reverted)

    async def _until_asked(self):
        for _ in range(20):
            await asyncio.sleep(0.5)
            if self.waiting():
                return

    async def go_back(self):
        await self.replace_everything()
        self.revert()
        await self.settle()

    async def mark_after_the_plan(self):
        await self._start_from_health()
        self.apply(self.designer.change_all(self.design, "value"))
        await self._until_asked()
        for name in sorted(self.server.all("stackresources"))[-2:]:
            self.mark(name)
        await self.settle()

    async def edit_on_top(self):
        await self._start_from_health()
        for self.actor in ("bob", "carol"):
            self.apply(self.designer.change_all(self.design, "frozen"))
            await self._until_asked()
        await self.settle()


class ApprovedReshapings(Governed, Reshapings):
    """Moves, refusals and missing values. A revert would give grounds that no design shows."""

    moves = tuple(each for each in Governed.moves if each != "revert")
