"""Keeps a root Stack's StackChanges in step with its status.

A record is created before the status that begins its change, and ended after the status that ends
it. Until then it has the label `hearth.dev/open`, by which a restart finds what is left to do.
"""

import contextlib
from dataclasses import dataclass

from hearth.api import names
from hearth.api.base import STORED_FORMAT, Json
from hearth.api.change import ChangePhase, ChangeSpec, ChangeStatus, StackChange
from hearth.api.stack import Gate, KeptChange, Stack, StackStatus, Traversal
from hearth.api.states import Action
from hearth.controllers.runtime import Runtime
from hearth.engine.changes import attribution, describing
from hearth.engine.changes.gate import MOST_ANSWERS
from hearth.engine.stack.draft import StackDraft
from hearth.kube.api import STACK_CHANGES
from hearth.kube.errors import Conflict, NamespaceTerminating, NotFound
from hearth.kube.store import Stale, owned_metadata
from hearth.preview.excerpt import excerpt
from hearth.preview.journal import Journal


@dataclass(frozen=True)
class Recorder:
    runtime: Runtime
    root: Stack

    @property
    def _open(self) -> dict[str, StackChange]:
        return self.runtime.changes.open_records(self.root.namespace, self.root.name)

    @property
    def _journals(self) -> dict[str, Journal]:
        return self.runtime.journals.setdefault((self.root.namespace, self.root.name), {})

    async def begin(self, draft: StackDraft) -> None:
        """Before the draft is stored: a record for each new change, and none past the limit."""
        if not self.runtime.changes.has_records(self.root.namespace):
            return
        status, new = draft.status, list(draft.opened)
        if status.gate and status.change and not new and status.change.name not in self._open:
            new.append((draft.traversal, status.gate))  # It was deleted, or could not be created.
        kept = {each.number for each in draft.ledger.changes}
        for traversal, gate in (each for each in new if each[0].number in kept):
            self._journals.setdefault(traversal.id, Journal(traversal.id, whole=bool(draft.opened)))
            with contextlib.suppress(NamespaceTerminating):  # Its records go with it.
                await self._create(status, traversal, gate)
        # An open one may be for a change that was never stored, and is no longer wanted.
        known = {each.spec.number for each in self._open.values()}
        known |= {each.number for each in self.root.status.ledger.changes}
        for number in sorted(known - kept):
            await self._delete(f"{self.root.name}.{number}")

    async def _create(self, status: StackStatus, traversal: Traversal, gate: Gate) -> None:
        root, api = self.root, self.runtime.api
        told = await self._with_plan(describing.begun(root, status, traversal, gate), status)
        # It has no owner yet, or a foreground deletion would take the record that is to approve it.
        metadata = self._metadata(f"{root.name}.{traversal.number}", ended=False)
        metadata["annotations"] = describing.kept_annotations(root, traversal)
        body = self._body(metadata, ChangeSpec(stack=root.name, number=traversal.number), told)
        if earlier := self._open.get(metadata["name"]):  # The Stack's status never recorded it.
            await self._replace(earlier, body)
            return
        try:
            self.runtime.changes.put(await api.create(STACK_CHANGES, body))
        except Conflict as error:
            found = await self._refresh(metadata["name"])
            if found and found.status.traversal == traversal.id:
                raise Stale from error  # The cache was behind, and the record may have answers.
            await self._delete(metadata["name"])  # An earlier Stack of this name has left it.
            self.runtime.changes.put(await api.create(STACK_CHANGES, body))

    async def follow(self) -> None:
        """Bring the open records up to the stored status."""
        kept = {each.number: each for each in self.root.status.ledger.changes}
        for record in self._open.values():
            if entry := kept.get(record.spec.number):
                await self._update(record, entry)
        name = self.root.namespace, self.root.name
        wanted = {each.status.traversal for each in self._open.values()}
        journals = {key: each for key, each in self._journals.items() if key in wanted}
        self.runtime.journals[name] = journals
        if not journals:
            del self.runtime.journals[name]

    async def _update(self, record: StackChange, entry: KeptChange) -> None:
        runtime, status, told = self.runtime, self.root.status, record.status.draft()
        gate = (
            status.ledger.gate
            if status.ledger.gate and status.ledger.gate.traversal == told.traversal
            else None
        )
        journal, view = self._journal_of(told.traversal), runtime.view_of(self.root)
        given = [*(gate.answers if gate else ()), *journal.answers]
        given += [entry.rejection] if entry.rejection and entry.rejection not in given else []
        told.answers = [*told.answers, *(e for e in given if e not in told.answers)][-MOST_ANSWERS:]
        told.refusals = gate.refusals if gate else told.refusals
        taken = gate.taken if gate else ()
        answers = attribution.answers_on(runtime.signing_key, record.metadata)
        spent = {each.annotation for each in answers if entry.phase or each.id in taken}
        if entry.phase:
            describing.end(told, status, entry)
            if entry.started:
                told = told.model_copy(
                    update=excerpt(await journal.as_plan(view, runtime.state_secrets))
                )
            if told.action is Action.ROLLBACK and entry.phase is ChangePhase.COMPLETE:
                await self._mark_rolled_back(entry)
        elif gate:
            describing.progress(told, status, gate)
            told = await self._with_plan(told, status)
        if told == record.status and not spent:
            return
        describing.name_definition(told, entry)
        metadata = self._metadata(record.name, ended=entry.phase is not None)
        metadata["annotations"] = {k: v for k, v in record.annotations.items() if k not in spent}
        await self._replace(record, self._body(metadata, record.spec, told))

    async def _replace(self, record: StackChange, body: Json) -> None:
        runtime = self.runtime
        body["metadata"]["resourceVersion"] = record.metadata.resource_version
        try:
            runtime.changes.put(await runtime.api.replace(STACK_CHANGES, body))
        except NotFound:
            runtime.changes.forget(record.namespace, record.name)
        except Conflict as error:
            await self._refresh(record.name)
            raise Stale from error

    async def _refresh(self, name: str) -> StackChange | None:
        """Read a record into the cache. Returns it if it is open."""
        if latest := await self.runtime.api.get(STACK_CHANGES, self.root.namespace, name):
            self.runtime.changes.put(latest)
        return self._open.get(name)

    def _journal_of(self, traversal: str) -> Journal:
        if traversal not in self._journals:  # An operator before this one began it.
            journal = self._journals[traversal] = Journal(traversal, whole=False)
            for each in self.runtime.view_of(self.root).below(self.root.name):
                journal.note(None, each)
        return self._journals[traversal]

    async def _with_plan(self, told: ChangeStatus, status: StackStatus) -> ChangeStatus:
        """`told` with the gate's plan and digest, if it lacks them."""
        gate, change = status.gate, status.change
        if not (
            gate
            and gate.plan
            and change
            and gate.traversal == told.traversal
            and change.digest != told.digest
        ):
            return told
        document = await self.runtime.state_secrets.load(self.root, gate.plan)
        return told.model_copy(update=document["excerpt"] | {"digest": change.digest})

    async def _mark_rolled_back(self, rollback: KeptChange) -> None:
        for each in reversed(self.root.status.ledger.changes):
            if each.number < rollback.number and each.phase is ChangePhase.COMPLETE:
                return
            if each.number < rollback.number and each.phase is ChangePhase.ROLLED_BACK:
                name, patch = f"{self.root.name}.{each.number}", {"status": {"phase": each.phase}}
                with contextlib.suppress(NotFound):
                    await self.runtime.api.patch(STACK_CHANGES, self.root.namespace, name, patch)

    async def _delete(self, name: str) -> None:
        with contextlib.suppress(NotFound):
            await self.runtime.api.send("DELETE", STACK_CHANGES.path(self.root.namespace, name))
        self.runtime.changes.forget(self.root.namespace, name)

    def _metadata(self, name: str, *, ended: bool) -> Json:
        metadata = owned_metadata(self.root, name)
        del metadata["finalizers"]
        owners = [each | {"blockOwnerDeletion": False} for each in metadata.pop("ownerReferences")]
        if ended:
            return metadata | {"ownerReferences": owners}
        return metadata | {"labels": metadata["labels"] | {names.OPEN_LABEL: "true"}}

    def _body(self, metadata: Json, spec: ChangeSpec, status: ChangeStatus) -> Json:
        status.format = STORED_FORMAT
        head = {"apiVersion": names.API_VERSION, "kind": "StackChange", "metadata": metadata}
        return head | {"spec": spec.to_json(), "status": status.to_json()}


async def delete_all(runtime: Runtime, namespace: str, stack: str) -> None:
    runtime.journals.pop((namespace, stack), None)
    if runtime.changes.has_records(namespace):
        selector = {"labelSelector": f"{names.STACK_LABEL}={stack}"}
        await runtime.api.send("DELETE", STACK_CHANGES.path(namespace), query=selector)
