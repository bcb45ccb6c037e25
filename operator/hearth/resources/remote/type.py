"""A resource whose actions are requests to a provider.

A CREATE stays open on its instance until it has a final reply. Whatever reaches the instance
before then delivers that same request again, so the thing is neither doubled nor left behind.
"""

import contextlib
import json
import shlex
from dataclasses import replace

from hearth.api import names
from hearth.api.base import Json
from hearth.api.messages import ReplyStatus, RequestAction
from hearth.api.orders import Definition
from hearth.api.resource import Instance, StackResource, Traits
from hearth.api.resource_type import ResourceTypeSpec
from hearth.engine.resource import inventory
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
from hearth.engine.stack import handovers
from hearth.kube.state_secrets import Unreadable
from hearth.resources import handover, snapshots
from hearth.resources.builtin import preview_by_schema
from hearth.resources.protocol import Call, Plugin, Progressing, Refusal
from hearth.resources.remote import record, replies
from hearth.resources.remote.exchange import Answer, Exchange, request_for
from hearth.resources.remote.record import ANSWER, ASKED, CREATING, PREVIOUS, UNCONFIRMED
from hearth.template import Attributes, PropertySchema, TypeSchema

_HEALTH = {
    ReplyStatus.COMPLETE: Health.HEALTHY,
    ReplyStatus.FAILED: Health.DRIFTED,
    ReplyStatus.REPLACE: Health.BROKEN,
}


class RemoteType(Plugin):
    def __init__(self, exchange: Exchange | None) -> None:
        """With no exchange, the type has no ResourceType, and its resources wait for one."""
        self._exchange = exchange
        spec = exchange.spec if exchange else None
        self.traits = Traits(
            patient=True,
            holds_data=bool(spec and spec.holds_data),
            attempts=spec.retry.attempts if spec and spec.retry else 1,
        )

    def identify(
        self, resource: StackResource, definition: Definition, properties: Json, incarnation: int
    ) -> Identity:
        if definition.external_id is not None:
            return Identity(f"{definition.type}={definition.external_id}", Traits())
        return super().identify(resource, definition, properties, incarnation)

    async def _ask(
        self, call: Call, action: RequestAction, *, private: bool = False, **fields: object
    ) -> Answer | Waiting | Failed:
        if self._exchange is None:
            return Waiting(_unregistered(call), untouched=True)
        request = request_for(call, action, call.token, call.properties).model_copy(update=fields)
        private = private or bool(call.definition.secret)
        return await self._exchange.ask(call, request, private=private)

    async def _act(self, call: Call, action: RequestAction, **fields: str) -> Progressing:
        if not _ours(call):
            return Done()
        return _ended(await self._ask(call, action, private=False, **fields), action)

    async def create(self, call: Call) -> Progressing:
        external = call.definition.external_id
        action = RequestAction.CREATE if external is None else RequestAction.CHECK
        outcome = _ended(await self._ask(call, action, token=_creating_token(call)), action)
        if external is not None and isinstance(outcome, Done):
            return Done(replace(outcome.learned, physical_id=external))
        return outcome

    async def take_over(self, call: Call, source: Call) -> Progressing:
        return Done(await record.copy(source, call))

    async def _finish_creating(self, call: Call) -> Waiting | Failed:
        """Complete an earlier CREATE. The caller is reconciled again once that is recorded."""
        token, properties = call.instance.data[CREATING], await call.properties_of(call.definition)
        answer = await self._ask(call, RequestAction.CREATE, token=token, properties=properties)
        if isinstance(answer, Answer):
            return Waiting("the provider has answered an earlier CREATE", answer.learned, seconds=0)
        reply = json.dumps({"token": token, "status": "FAILED"}, separators=(",", ":"))
        place = "-n", call.resource.namespace, "sr", call.resource.name
        command = shlex.join(["kubectl", "annotate", *place, f"{names.REPLY}={reply}"])
        advice = f"An earlier CREATE may have made something; if it has not: {command}"
        return replace(answer, reason=f"{answer.reason}. {advice}")

    async def preview(self, call: Call) -> Done | Replace | Waiting:
        if self._exchange is None:
            return Waiting(_unregistered(call), untouched=True)
        if call.definition.external_id is not None:
            return Done()
        return await preview_by_schema(call, schema_of(self._exchange.spec).properties or {})

    async def update(self, call: Call) -> Progressing | Replace:
        verdict = await self.preview(call)
        if not isinstance(verdict, Done) or call.definition.external_id is not None:
            return verdict
        previous = _previous(call)
        old = await call.properties_of(call.instance.definition)
        with contextlib.suppress(Unreadable):
            old = await call.properties_of(previous)
        private = bool(previous.secret or call.instance.definition.secret)
        answer = await self._ask(call, RequestAction.UPDATE, private=private, old_properties=old)
        if isinstance(answer, Waiting):
            # Report it untouched: if the reply is REPLACE, the old definition must still hold.
            return replace(
                answer,
                learned=record.including(answer.learned, {UNCONFIRMED: _text(call.definition)}),
                scratch=(answer.scratch or call.scratch) | {PREVIOUS: _text(previous)},
                untouched=True,
            )
        if isinstance(answer, Answer) and answer.reply.status is ReplyStatus.REPLACE:
            doubt = None if previous.digest == call.instance.definition.digest else _text(previous)
            reason = answer.reply.reason or "its provider cannot make the change in place"
            return Replace(reason, record.including(answer.learned, {UNCONFIRMED: doubt}))
        outcome = _ended(answer, RequestAction.UPDATE)
        if isinstance(outcome, Done):
            return Done(record.including(outcome.learned, {UNCONFIRMED: None}))
        return outcome

    async def delete(self, call: Call) -> Progressing:
        outcome: Progressing = Done()
        if CREATING in call.instance.data and not call.instance.physical_id:
            outcome = await self._finish_creating(call)
        elif not _needed(call):
            outcome = await self._act(call, RequestAction.DELETE)
        if isinstance(outcome, Waiting) and call.host.root.deleting:
            advice = f"To leave it be, annotate the Stack with {names.ABANDON}=true"
            return replace(outcome, reason=f"{outcome.reason}. {advice}")
        if isinstance(outcome, Done):
            await record.erase(call)
        return outcome

    async def release(self, call: Call) -> Progressing:
        await handover.flag_release(call)
        await record.erase(call)
        return Done()

    async def observe(self, call: Call) -> Observed | Waiting | Failed:
        instance = call.instance
        if CREATING in instance.data:
            return await self._finish_creating(call)
        if not instance.physical_id:
            if instance.completed and call.definition.external_id is None:
                # Not MISSING, or the next update would create a duplicate.
                return Observed(Health.BROKEN, "its id was lost with the StackResource's status")
            return Observed(Health.MISSING)
        if UNCONFIRMED in instance.data:
            # An UPDATE is due whatever CHECK says, unless it needs replacing.
            in_doubt = call.context.converge or instance.deleted
            seen = await self._examine(call) if in_doubt else Observed(Health.DRIFTED)
            if isinstance(seen, Observed) and seen.health is not Health.BROKEN:
                return Observed(Health.DRIFTED, "its last update did not finish", seen.learned)
            return seen
        if not (instance.applied or instance.completed):
            return Observed(Health.BROKEN, "its creation failed")
        if changed := _changed_elsewhere(call):
            learned = Learned(data={UNCONFIRMED: _text(changed)})
            return Observed(Health.DRIFTED, "it was changed under another name", learned)
        if any(each.incarnation > instance.incarnation for each in _instances_of_same_thing(call)):
            return Observed(Health.DRIFTED, "its replacement was made under the same id")
        return await self._examine(call)

    async def _examine(self, call: Call) -> Observed | Waiting | Failed:
        answer = await self._ask(call, RequestAction.CHECK)
        if not isinstance(answer, Answer):
            return answer
        health = _HEALTH[answer.reply.status]
        reason = "" if health is Health.HEALTHY else _failure(answer, RequestAction.CHECK)
        return Observed(health, reason, answer.learned)

    async def check(self, call: Call) -> Progressing:
        if CREATING in call.instance.data:  # Delivering it again might make something.
            return Failed("its provider has not answered CREATE")
        return await super().check(call)

    async def suspend(self, call: Call) -> Progressing:
        return await self._act(call, RequestAction.SUSPEND)

    async def resume(self, call: Call, *, wait: bool) -> Progressing:
        return await self._act(call, RequestAction.RESUME)

    async def snapshot(self, call: Call) -> Progressing:
        if not _ours(call):
            return Done()
        answer = await self._ask(call, RequestAction.SNAPSHOT, snapshot=call.context.snapshot)
        if isinstance(answer, Answer) and answer.reply.status is ReplyStatus.COMPLETE:
            await snapshots.keep(call, answer.reply.snapshot_id)
        return _ended(answer, RequestAction.SNAPSHOT)

    async def restore(self, call: Call) -> Progressing:
        name, kept = call.context.snapshot, await snapshots.kept(call)
        if kept is None:
            return Done()  # It had no part in the snapshot, like a rolling update's spare.
        return await self._act(call, RequestAction.RESTORE, snapshot=name, snapshot_id=kept)

    def expects(self, instance: Instance, text: str) -> bool:
        token = (replies.read_object(text) or {}).get("token")
        return bool(token) and token in (instance.data.get(CREATING), instance.data.get(ASKED))

    async def receive(self, call: Call, annotation: str, text: str) -> Learned | Refusal:
        if annotation != names.REPLY:
            return await super().receive(call, annotation, text)
        if self._exchange is None:
            return Refusal(_unregistered(call))  # The request is shown again when it returns.
        return await self._exchange.receive(call, text)

    async def attributes(self, call: Call) -> Attributes:
        known = await record.attributes(call)
        declared = record.declared_sensitive(self._exchange.spec) if self._exchange else frozenset()
        return Attributes(known.values, known.sensitive | declared.intersection(known.values))


def schema_of(spec: ResourceTypeSpec) -> TypeSchema:
    properties = {
        name: PropertySchema(
            each.type.value, each.required, each.default, each.update_allowed, each.sensitive
        )
        for name, each in spec.properties.items()
    }
    return TypeSchema(properties, frozenset(spec.attributes), spec.description)


def _unregistered(call: Call) -> str:
    return f"no ResourceType defines {call.definition.type}; apply it again"


def _ours(call: Call) -> bool:
    """Whether the provider created something for this instance that we may change."""
    return bool(call.instance.physical_id) and call.definition.external_id is None


def _creating_token(call: Call) -> str:
    """An earlier attempt's token, if that is still open or succeeded after it timed out."""
    data = call.instance.data
    made = data.get(ASKED) if call.instance.physical_id and ANSWER in data else None
    return str(data.get(CREATING) or made or call.token)


def _instances_of_same_thing(call: Call) -> list[Instance]:
    """The resource's other instances with the same physical id. The last one deletes it."""
    own = call.instance
    return [
        each
        for each in call.resource.status.instances
        if each.incarnation != own.incarnation
        and (each.definition.type, each.physical_id) == (own.definition.type, own.physical_id)
    ]


def _changed_elsewhere(call: Call) -> Definition | None:
    """What the resource that took this instance over has since asked of the provider, if any."""
    if names.HANDED_OVER not in call.resource.annotations:
        return None
    made = inventory.origin(call.resource.name, call.instance)
    for other in call.host.view.holders(call.instance.physical_id):
        for each in other.status.instances if other.name != call.resource.name else ():
            text = each.data.get(UNCONFIRMED)
            asked = Definition.model_validate_json(text) if text else each.latest
            if (
                inventory.origin(other.name, each) == made
                and asked.digest != call.definition.digest
            ):
                return asked
    return None


def _needed(call: Call) -> bool:
    """Whether the thing outlives this instance."""
    about = call.host.view, call.resource, call.instance
    return (
        bool(_instances_of_same_thing(call))
        or handovers.still_read(*about)
        or handovers.held_elsewhere(*about)
    )


def _text(definition: Definition) -> str:
    return json.dumps(definition.to_json(), separators=(",", ":"))


def _previous(call: Call) -> Definition:
    """What the provider was asked for before this update, the same at every delivery."""
    if text := call.scratch.get(PREVIOUS):
        return Definition.model_validate_json(text)
    instance, text = call.instance, call.instance.data.get(UNCONFIRMED)
    last = Definition.model_validate_json(text) if text else instance.latest
    return instance.definition if last.digest == call.definition.digest else last


def _failure(answer: Answer, action: RequestAction) -> str:
    reply = answer.reply
    return reply.reason or f"the answer to {action} is {reply.status}, with no reason"


def _ended(answer: Answer | Waiting | Failed, action: RequestAction) -> Done | Waiting | Failed:
    if not isinstance(answer, Answer):
        return answer
    if answer.reply.status is ReplyStatus.COMPLETE:
        return Done(answer.learned)
    return Failed(_failure(answer, action), answer.learned)
