"""Whether a StackResource may take an object that exists and is not its own."""

from hearth.api import names
from hearth.api.base import Json
from hearth.kube.api import STACKS
from hearth.kube.errors import Forbidden
from hearth.resources.objects.target import Owner, Target


async def objection(target: Target, live: Json) -> str | None:
    """Why it may not, if so. Otherwise the way is cleared, and `target.adopted` is set."""
    call, owner = target.call, Owner.of(live)
    if owner and owner.root == target.me.root:
        target.adopted = names.ADOPTED in live["metadata"]["annotations"]
        return await _within_the_stack(target, owner)
    if owner and not (call.policy.adopt and await _is_gone(target, owner)):
        stack = "/".join(owner.root)
        return f"{target} exists and belongs to Stack {stack} (resource {owner.resource})"
    if not call.policy.adopt:
        return (
            f"{target} exists and belongs to no Stack{_managed_by(live)}; "
            "set `adopt: true` to take it over, or use `external_id` to only read it"
        )
    target.adopted = True
    return None


async def _within_the_stack(target: Target, owner: Owner) -> str | None:
    """A resource that was renamed, or moved between templates, keeps its object."""
    host = target.call.host
    other = host.resources.get(owner.namespace, owner.resource)
    if other is None or owner.resource == target.me.resource:
        return None
    current = other.status.current
    in_use = not other.acknowledged or (current and current.incarnation == owner.incarnation)
    if in_use and not host.dropped(other.name):
        return f"{target} exists and belongs to resource {other.name} of this stack"
    if names.CEDED not in other.annotations:
        # Should the change be rolled back, that resource must not be passed by as unchanged.
        await host.resources.annotate(other, {names.CEDED: target.me.resource})
    return None


async def _is_gone(target: Target, owner: Owner) -> bool:
    """A Stack that was abandoned without the right to release its objects leaves its name."""
    host = target.call.host
    if host.stacks.get(*owner.root):
        return False
    if owner.namespace == target.me.namespace:
        return not await host.stacks.exists(*owner.root)
    try:
        return await host.api.get(STACKS, *owner.root) is None
    except Forbidden:
        return False


def _managed_by(live: Json) -> str:
    metadata = live["metadata"]
    for each in metadata.get("ownerReferences") or []:
        return f" (its owner is {each['kind']} {each['name']})"
    if release := (metadata.get("annotations") or {}).get("meta.helm.sh/release-name"):
        return f" (it is part of Helm release {release})"
    return ""
