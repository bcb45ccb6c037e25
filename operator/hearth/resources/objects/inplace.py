"""Changing an object in place, where one plain apply is not enough."""

from dataclasses import replace

from hearth.api.base import Json
from hearth.api.states import Action
from hearth.kube.errors import Invalid
from hearth.resources.objects import manifests, suspension
from hearth.resources.objects.target import Target

_STALE_DEFAULTS = {"spec.strategy.rollingUpdate", "spec.updateStrategy.rollingUpdate"}
"""The server fills these in for one strategy, and refuses them under another."""


async def change(target: Target, live: Json) -> Json:
    """Raises Invalid if the object cannot be brought to its manifest."""
    if patch := suspension.start(live):
        # What is about to be replaced, such as a Job with a bad image, must not start again.
        await target.apply(live, dry_run=True)
        live = await target.patch(live, patch)
    try:
        return await target.apply(live)
    except Invalid as error:
        call, fields = target.call, {each.get("field", "") for each in error.causes}
        going_back = call.returning or call.mandate.action is Action.RESTORE
        if going_back and fields == {manifests.CLAIM_SIZE} and manifests.claim_size(live):
            target.outgrown = True
            return await target.apply(live)
        stale = [each for each in fields & _STALE_DEFAULTS if _is_unset(target, each, live)]
        if not stale or len(stale) < len(fields) or not target.is_mine(live):
            raise
    return await target.apply(await _own(target, live, stale))


def _is_unset(target: Target, path: str, live: Json) -> bool:
    return manifests.is_default(path, target.call.properties, live)


async def _own(target: Target, live: Json, paths: list[str]) -> Json:
    """Apply removes only the fields that it has set, so set these to what they already are."""
    call = target.call
    earlier = manifests.with_defaults(await call.properties_of(call.instance.latest), paths, live)
    earlier["apiVersion"] = target.resource.api_version
    same = replace(call, payload=replace(call.payload, properties=earlier))
    return await Target(same, target.resource).apply(live)
