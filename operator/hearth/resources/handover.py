"""The steps that types share in a handover from one resource to another."""

from dataclasses import replace

from hearth.api import names
from hearth.api.resource import StackResource
from hearth.engine.resource import inventory
from hearth.engine.resource.outcomes import Failed, Stopped
from hearth.engine.stack import handovers
from hearth.resources.protocol import Call, Plugin, Progressing


async def flag_handover(call: Call, source: StackResource) -> Stopped | None:
    """Annotate the resource that gives up its instance, so that a rollback does not skip it."""
    host = call.host
    if not host.view.has_ended(call.context) and names.HANDED_OVER not in source.annotations:
        await host.resources.annotate(source, {names.HANDED_OVER: call.resource.name})
    # A traversal that began meanwhile may have skipped it before it had the annotation.
    return Stopped(untouched=True) if host.view.has_ended(call.context) else None


async def take_over(kind: Plugin, call: Call) -> Progressing:
    place = call.instance.moved_from[-1]
    source = call.host.follow_resource(place.resource)
    held = inventory.find(source.status, place.incarnation) if source else None
    if source is None or held is None:
        return Failed(f"it was to take over from {place.resource}, which has nothing")
    if stopped := await flag_handover(call, source):
        return stopped
    # If the source's own move was interrupted, the thing is still where that was to take it from.
    for earlier in reversed(held.moved_from):
        holder = call.host.follow_resource(earlier.resource) if held.arriving else None
        found = inventory.find(holder.status, earlier.incarnation) if holder else None
        if holder is None or found is None:
            break
        source, held = holder, found
        if source.name != call.resource.name and (stopped := await flag_handover(call, source)):
            return stopped
    return await kind.take_over(call, replace(call, resource=source, instance=held))


async def flag_release(call: Call) -> None:
    """Annotate the earlier holders of a released thing, or their cleanup would delete it."""
    for source, incarnation in handovers.awaiting_cleanup(call.host.view, call.instance):
        listed = inventory.released(source)
        if source.name != call.resource.name and str(incarnation) not in listed:
            value = " ".join([*listed, str(incarnation)])
            await call.host.resources.annotate(source, {names.RELEASED: value})
