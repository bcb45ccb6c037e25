"""Adopts an object that another tool installed, and restores it if the adoption is undone."""

import contextlib
from typing import Any

from hearth.api import names
from hearth.api.base import Json
from hearth.engine.events import listed
from hearth.kube.errors import ApiError, Conflict, Forbidden
from hearth.kube.state_secrets import Purpose, Unreadable, secret_name
from hearth.resources.objects import claims, fields, leftovers, managers, manifests
from hearth.resources.objects.fields import Place, Route
from hearth.resources.objects.target import Owner, Target
from hearth.resources.objects.tracking import TRACKING
from hearth.resources.protocol import Call

_UNREPORTED = (names.LAST_APPLIED, "app.kubernetes.io/managed-by")
"""What installers add by themselves."""
_SPARED = (
    "kubectl.kubernetes.io/restartedAt",  # Without it, a workload would restart again.
    # The server labels a Namespace itself, under its creator's field manager.
    "kubernetes.io/metadata.name",
)
_MOST_LISTED = 20


def _record_name(call: Call) -> str:
    """Named after the object, since a renamed resource may take it over before the commit."""
    suffix = names.short_hash("adoption", call.instance.identity, length=16)
    return secret_name(call.host.root.name, Purpose.VALUE, suffix)


def begins(target: Target, live: Json) -> bool:
    """Whether the next write takes the object from outside the Stack."""
    owner = Owner.of(live)
    outside = owner is None or owner.root != target.me.root
    return target.adopted and outside and not target.is_mine(live)


def under_way(target: Target, live: Json) -> bool:
    """Whether an adoption is under way, even if so far it has only set the owner labels."""
    labelled = target.newly_adopted and target.is_mine(live)
    allowed = target.call.policy.adopt or bool(target.call.policy.kept_for)
    return allowed and (labelled or begins(target, live))


async def unwanted(target: Target, applied: Json) -> list[Route]:
    """The fields that `adopt: exact` removes. `adopt: true` reports all but the tracking marks."""
    routes = [each for each in managers.installed(applied) if each[-1] not in _SPARED]
    if target.call.policy.adopt_exact:
        return routes
    marks = [each for each in routes if each[0] == "metadata" and each[-1] in TRACKING]
    routes = [each for each in routes if each[-1] not in _UNREPORTED and each not in marks]
    routes, new = await leftovers.unlike_new(target, applied, routes)
    if extra := listed(leftovers.paths(applied, routes), _MOST_LISTED):
        whose = "its installer set" if new else "its installer set, or the server did,"
        note = f"it keeps fields that {whose} and the manifest lacks: {extra}"
        target.call.host.notify("FieldsKept", f"{note}; `adopt: exact` removes them")
    return marks


async def remember(target: Target, live: Json) -> None:
    """Store the object as it is, before the first write. Its values may be secret."""
    call, host, name = target.call, target.call.host, _record_name(target.call)
    if record := await host.state_secrets.find(host.root, name):
        same = record["object"]["metadata"]["uid"] == live["metadata"]["uid"]
        if same and record["epoch"] == call.context.epoch:
            return  # An earlier try may have changed it since.
        await host.state_secrets.remove(host.root, name)
    whole = await target.api.get(target.resource, target.namespace, target.name) or live
    record = {"epoch": call.context.epoch, "object": whole}
    await host.state_secrets.store(host.root, Purpose.VALUE, name, record)


async def forget(call: Call) -> None:
    await call.host.state_secrets.remove(call.host.root, _record_name(call))


async def forget_if_gone(call: Call) -> None:
    """Delete the adoption record, unless another resource has the object and needs it."""
    if call.instance.adopted and call.instance.uncommitted:
        others = {each.name for each in call.host.view.holders(call.instance.identity)}
        if others <= {call.resource.name}:
            await forget(call)


async def undo(target: Target, live: Json) -> Json | None:
    """Put back what an adoption that never completed has changed, if any. The owner labels stay."""
    call, record = target.call, None
    with contextlib.suppress(Unreadable):
        record = await call.host.state_secrets.find(call.host.root, _record_name(call))
    if record is None or record["epoch"] <= call.context.baseline or call.context.abandon:
        return None
    before = record["object"]
    try:
        live = await target.rewrite(
            live, manifests.with_owner_labels(restored(before, live), *target.owner_labels())
        )
    except (Conflict, Forbidden):
        raise
    except ApiError as error:
        refused = listed([each["field"] for each in error.causes if each.get("field")])
        # The server's message may quote old values, which are not known to be secret.
        note = f"{target} keeps the manifest's values: the API server refused the earlier ones"
        call.host.notify("NotRestored", f"{note} ({refused or error.code})", warning=True)
        return live
    return await target.patch(live, {"metadata": managers.given_back(before, live)})


def restored(before: Json, live: Json) -> Json:
    """`before`, with what others have written since, and with any size that has grown."""
    theirs = managers.held_by_others(live)
    around = {each[:length] for each in theirs for length in range(len(each) + 1)}

    def merge(old: Any, new: Any, at: Place) -> Any:
        if new is None or at not in around:
            return old
        if isinstance(new, dict) and at not in theirs:
            old = old if isinstance(old, dict) else {}
            parts = {key: merge(old.get(key), new.get(key), (*at, key)) for key in old | new}
            return {key: part for key, part in parts.items() if part is not None}
        if not isinstance(new, list) or at in theirs:
            return new
        # In the old order, which a Pod template's hash depends on.
        old = old or []
        indexes = [fields.index_of(new, step) for step in fields.item_steps(at[-1], old)]
        if len(indexes) < len(old):
            return old
        kept = [
            item if index is None else merge(item, new[index], (*at, index))
            for item, index in zip(old, indexes, strict=True)
        ]
        added = [n for n in range(len(new)) if n not in indexes and (*at, n) in around]
        return kept + [new[n] for n in added]

    goal: Json = merge(manifests.essence(before), manifests.essence(live), ())
    if manifests.claim_size(live):
        goal = manifests.leaving(goal, [manifests.CLAIM_SIZE], live)
    return claims.sized(goal, claims.sizes(live))
