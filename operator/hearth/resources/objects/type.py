"""`Kubernetes::Object`: any manifest, by server-side apply."""

import json
from dataclasses import replace

from hearth.api import names
from hearth.api.base import Json
from hearth.api.orders import Definition
from hearth.api.resource import Do, StackResource
from hearth.engine.events import listed
from hearth.engine.redaction import redact
from hearth.engine.resource.outcomes import (
    Done,
    Failed,
    Health,
    Identity,
    Learned,
    Observed,
    Replace,
    Waiting,
)
from hearth.kube.errors import ApiError, Conflict, Contended, Forbidden
from hearth.resources.objects import (
    adoption,
    changes,
    claims,
    containers,
    diagnosis,
    endpoints,
    identity,
    inplace,
    managers,
    manifests,
    ownership,
    removal,
    statefulsets,
    suspension,
    waits,
)
from hearth.resources.objects.locating import existing, locate
from hearth.resources.objects.readiness import State
from hearth.resources.objects.target import Owner, Target
from hearth.resources.protocol import Call, Gone, Intent, Plugin, Progressing
from hearth.template import UNKNOWN, Attributes


class KubernetesObject(Plugin):
    intent = Intent.IN_LOG
    monitored = True
    dry_run = frozenset({Do.TAKE_OVER, Do.CREATE, Do.UPDATE, Do.DELETE})

    def identify(
        self, resource: StackResource, definition: Definition, properties: Json, incarnation: int
    ) -> Identity:
        return identity.identify(resource, definition, properties, incarnation)

    async def take_over(self, call: Call, source: Call) -> Progressing:
        return await ownership.take_over(call)

    async def create(self, call: Call) -> Progressing | Replace:
        return await self._bring(call, creating=True)

    async def update(self, call: Call) -> Progressing | Replace:
        return await self._bring(call, creating=False)

    async def _bring(self, call: Call, *, creating: bool) -> Progressing | Replace:
        target = await locate(call)
        if not isinstance(target, Target):
            return target
        if "uid" not in call.scratch and (growing := await statefulsets.finish_growing(call)):
            return growing
        if call.definition.external_id is None:
            if creating and not call.scratch:
                await statefulsets.grow_inherited(target)
            try:
                return await changes.bring(target, creating=creating)
            except statefulsets.Interrupted as interruption:
                return interruption.outcome
        live = await target.read()
        if live is None:
            return Failed(f"{target}, its external_id, does not exist", untouched=True)
        # An object managed until now keeps its owner labels until the commit, for a rollback.
        held = await ownership.take_for_reading(target, live)
        learned = Learned(physical_id=target.name, data={"uid": None}, applied=True)
        learned = replace(learned, uncommitted=held, adopted=None if held else False)
        if call.policy.ready_when or call.policy.failed_when:
            return await waits.await_ready(target, live, learned)
        return Done(learned)

    async def preview(self, call: Call) -> Done | Replace | Failed | Waiting:
        target = await locate(call)
        if not isinstance(target, Target):
            return target
        if call.definition.external_id is None and (live := await target.read()):
            try:
                await inplace.preview(target, live)
            except Conflict as error:
                raise Contended(target) from error
            except Forbidden:
                raise
            except ApiError as error:
                return await changes.diagnose(target, live, error)
        return Done()

    async def delete(self, call: Call) -> Progressing:
        if growing := await statefulsets.finish_growing(call):
            return growing
        outcome = await removal.delete(call) or await self.release(call)
        if isinstance(outcome, Done):
            await adoption.forget_if_gone(call)
        return outcome

    async def release(self, call: Call) -> Progressing:
        if growing := await statefulsets.finish_growing(call):
            return growing
        labelled = call.definition.external_id is None or call.instance.uncommitted
        if labelled and (found := await existing(call)) and not await ownership.hand_back(*found):
            target, live = found
            await containers.note_retained(target)
            restored = await adoption.undo(target, live) if target.adopted else None
            if target.adopted:
                await adoption.forget(call)
            live = restored or live
            fields = managers.relinquished(live) if target.adopted else {}
            if call.policy.successor and not restored:
                fields = managers.handed_on(live, call.policy.successor)
                fields["annotations"] = manifests.RELEASE["annotations"] | call.policy.kept_for
            await target.patch(live, {"metadata": manifests.RELEASE | fields})
        else:
            await adoption.forget_if_gone(call)
        return Done()

    async def commit(self, call: Call) -> Progressing:
        if call.definition.external_id is not None:
            await self.release(call)
            return Done(Learned(adopted=False))
        if call.instance.adopted:
            await adoption.forget(call)
        found = await existing(call) if claims.is_stateful_set(call.instance.data) else None
        if found and claims.is_held(found[1]):
            await statefulsets.commit_scale_down(*found)
        return Done()

    async def observe(self, call: Call) -> Observed | Waiting | Failed:
        if call.instance.finished and names.HANDED_OVER not in call.resource.annotations:
            return Observed(Health.HEALTHY)
        # It must not be reported as missing.
        if growing := await statefulsets.finish_growing(call):
            return growing
        target = await locate(call)
        if not isinstance(target, Target):
            # Its apiVersion may have been withdrawn, with the object living on under another.
            health = Health.DRIFTED if await existing(call) else Health.MISSING
            return Observed(health, target.reason)
        live = await target.read()
        if live is None and await existing(call):  # Discovery had yet to hear of the withdrawal.
            return Observed(Health.DRIFTED, f"{target.resource.api_version} is no longer served")
        if live is None and changes.end_is_unknown(target):
            return Waiting(f"{target} is gone; waiting to hear how it ended", untouched=True)
        if call.instance.finished:
            same = live and live["metadata"]["uid"] == call.instance.data.get("uid")
            if not (live and same) or target.is_mine(live):
                return Observed(Health.HEALTHY)
        if (
            live
            and live["metadata"].get("deletionTimestamp")
            and call.context.action.applies_definition
        ):
            return waits.await_gone(target, live, untouched=True)
        seen = await self._examine(target, live)
        noted = live and not call.instance.suspended and suspension.start(live)
        stopped = live and noted and not suspension.stray_note(live)
        if stopped and not seen.foreign and call.definition.external_id is None:
            return Observed(Health.DRIFTED, f"{target} is still suspended")
        unconfirmed = call.instance.pending or not call.instance.completed
        if live and unconfirmed and seen.health is Health.HEALTHY:
            switch = await endpoints.judge_switch(target, live)
            if not switch.good:
                return Observed(Health.NOT_READY, f"{target}: {switch.reason}", seen.learned)
        changing = call.resource.spec.definition.digest != call.definition.digest
        if seen.health is Health.BROKEN and changing and not call.instance.traits.disposable:
            return replace(seen, health=Health.DRIFTED)  # The new definition may mend it.
        rolling_out = call.instance.completed and call.instance.pending
        if seen.health is Health.BROKEN and target.kind == "Deployment" and rolling_out:
            # Its old Pods still serve, and a replacement would only make the same new ones.
            return seen if call.context.converge else replace(seen, health=Health.NOT_READY)
        return seen

    async def _examine(self, target: Target, live: Json | None) -> Observed:
        call = target.call
        if live is None:
            uid, runs_once = call.instance.data.get("uid"), call.instance.traits.disposable
            if runs_once and (result := changes.seen_to_finish(target, uid)):
                return Observed(Health.HEALTHY, learned=result)
            return Observed(Health.MISSING, f"{target} has been deleted")
        if call.definition.external_id is not None:
            health = Health.HEALTHY if call.instance.completed else Health.NOT_READY
            return Observed(health, learned=Learned(physical_id=target.name))
        if not target.is_mine(live) and call.policy.shared:
            return Observed(Health.HEALTHY, foreign=True)
        if not target.is_mine(live):
            owner = Owner.of(live)
            whose = f"belongs to {owner.namespace}/{owner.resource}" if owner else "was replaced"
            return Observed(Health.DRIFTED, f"{target} {whose}", foreign=True)
        if live["metadata"].get("deletionTimestamp"):
            return Observed(Health.NOT_READY, f"{target} is being deleted")
        verdict = await waits.verdict_on(target, live, waited=True)
        dead = verdict.state is State.FAILED and call.instance.traits.disposable
        if not dead and not call.instance.suspended and (fields := await target.drift(live)):
            editors = await target.editors(live, fields)
            by = f" (by {listed(editors)})" if editors else ""
            return Observed(Health.DRIFTED, f"{target} was edited: {listed(fields)}{by}")
        learned = Learned() if dead or call.instance.suspended else target.learned(live)
        learned = waits.noting(target, verdict, learned)
        if verdict.state is State.FINISHED:
            learned = waits.ended(live, learned)
        if verdict.good:
            return Observed(Health.HEALTHY, learned=learned)
        health = Health.BROKEN if verdict.state is State.FAILED else Health.NOT_READY
        return Observed(health, f"{target}: {verdict.reason}", learned)

    async def monitor(self, call: Call) -> Observed | None:
        if call.instance.finished or call.definition.external_id is not None:
            return Observed(Health.HEALTHY)
        target = await locate(call)
        if not isinstance(target, Target):
            return Observed(Health.MISSING, target.reason)
        if not (target.followed.informer.synced or target.followed.informer.outage):
            return None  # Its first list is on the way.
        live = await target.read(fresh=False)
        seen = await self._examine(target, live)
        if seen.health is Health.MISSING and target.kind == "Job":
            return Observed(Health.HEALTHY)  # It may have finished, and must not run twice.
        if live and seen.health in (Health.NOT_READY, Health.BROKEN) and call.instance.completed:
            reason, learned = await diagnosis.explain(
                target, live, seen.reason, seen.learned, room=diagnosis.ROOM_IN_SYMPTOM
            )
            return replace(seen, reason=reason, learned=learned)
        return seen

    async def repair(self, call: Call) -> Done | Failed:
        target = await locate(call)
        if not isinstance(target, Target):
            return Failed(target.reason)
        if growing := await statefulsets.finish_growing(call):
            return Failed(growing.reason)
        live = await target.read()
        if live is not None and not target.is_mine(live):
            return Failed("it is no longer this stack's")
        if live and (lost := claims.lost_by_applying(target.leaving(live), live)):
            return Failed(
                f"whenScaled: Delete would delete the claims {listed(lost)}; "
                "raise replicas in the template to keep them, or `converge` to let them go"
            )
        return Done(target.learned(await inplace.repair(target, live)))

    async def suspend(self, call: Call) -> Progressing:
        if growing := await statefulsets.finish_growing(call):
            return growing
        at_rest = call.instance.finished or call.definition.external_id is not None
        if at_rest or (found := await existing(call)) is None:
            return Done()
        target, live = found
        if patch := suspension.stop(live):
            live = await target.patch(live, patch)
        if not suspension.still_running(live):
            return Done()
        target.followed.require_watch()
        return Waiting(
            f"{target} still has Pods", seconds=None if target.is_watched(live) else waits.POLL
        )

    async def resume(self, call: Call, *, wait: bool) -> Progressing:
        if call.definition.external_id is not None or (found := await existing(call)) is None:
            return Done()
        target, live = found
        if (patch := suspension.start(live)) and suspension.takes_from_manifest(patch):
            live = await inplace.resume(target, live)
        elif patch:
            live = await target.patch(live, patch)
        return await waits.await_ready(target, live, Learned()) if wait else Done()

    async def attributes(self, call: Call) -> Attributes:
        target = await locate(call)
        # Read an external object live: the cache may miss a recent change, and no later traversal
        # would pick that up.
        external = call.definition.external_id is not None
        live = await target.read(fresh=external) if isinstance(target, Target) else None
        mine = live is not None and isinstance(target, Target) and target.is_mine(live)
        if call.instance.finished and not mine:
            live = self._as_it_ended(call)
        if live is None:
            kind, name = call.instance.data["kind"], call.instance.data["name"]
            repairable = not external and kind != "Job"
            raise Gone(f"{kind} {name} is missing", repairable=repairable)
        live["metadata"].pop("managedFields", None)
        if manifests.group_kind(live) == ("", "Secret"):
            # kubectl copies the whole manifest, data and all, into this annotation.
            annotations = live["metadata"].get("annotations", {})
            annotations.pop(names.LAST_APPLIED, None)
            return Attributes(live, frozenset({"data"}))
        texts = {key: json.dumps(part) for key, part in live.items() if call.payload.secrets}
        tainted = (key for key, text in texts.items() if redact(text, call.payload.secrets) != text)
        return Attributes(live, frozenset(tainted))

    async def planned_attributes(self, call: Call, *, new: bool) -> Attributes:
        found = await self.attributes(call)
        if call.definition.external_id is not None:
            return found
        volatile = ["resourceVersion", "generation", *(["uid", "creationTimestamp"] * new)]
        values = dict(found.values)
        values["metadata"] = values["metadata"] | dict.fromkeys(volatile, UNKNOWN)
        # A dry run makes up what the server allocates, such as a Service's address.
        open_parts = ("spec", "status") if new else ("status",)
        return replace(found, values=values | dict.fromkeys(open_parts, UNKNOWN))

    def _as_it_ended(self, call: Call) -> Json:
        data = call.instance.data
        body = manifests.body_for(call.properties, data["name"], data["namespace"], {}, {})
        return manifests.with_metadata(body, uid=data.get("uid")) | {
            "status": data.get("result", {})
        }
