"""Compares a new definition with a root Stack's instances, at every depth, to find moves."""

import contextlib
import sys
from dataclasses import replace
from functools import partial

from hearth.api.orders import NESTED_TYPE
from hearth.api.resource import Instance, StackResource
from hearth.definitions.expansion import Expansion, held_by
from hearth.definitions.services import Services
from hearth.engine import destruction
from hearth.engine.stack import moves
from hearth.engine.stack.moves import Held, Match
from hearth.engine.stack.view import View
from hearth.kube.discovery import is_custom
from hearth.kube.errors import Forbidden
from hearth.kube.state_secrets import Unreadable
from hearth.resources import payloads
from hearth.template import Inputs, Template, limits
from hearth.template.values import encode


def may_move(view: View, inputs: Inputs) -> bool:
    """Whether anything could move. In most Stacks nothing can, and the survey is skipped."""
    resources = view.below(view.name)
    if any(each.status.retired or _may_be_stateful(each) for each in resources):
        return True
    texts = (encode(inputs.template).decode(), *inputs.files.values())
    return bool(resources) and any("moved_from" in each for each in texts)


def _may_be_stateful(resource: StackResource) -> bool:
    # Format 1 has no trait for a custom resource.
    return any(
        _stateful(resource, each) or is_custom(each.data.get("apiVersion", ""))
        for each in resource.status.instances
        if not each.traits.composite
    )


def _stateful(resource: StackResource, instance: Instance) -> bool:
    policy = resource.spec.policy
    valuable = destruction.may_hold_data(instance, policy) or instance.traits.lasting
    return valuable and policy.holds_data is not False and instance.latest.external_id is None


async def survey(
    services: Services,
    view: View,
    template: Template,
    inputs: Inputs,
    last_good: tuple[Template, Inputs] | None = None,
) -> Match:
    """Match the instances that exist with the resources of the new definition.

    `last_good` is for when a failed update may have changed what the resources hold.
    """
    ledger, held = view.root.status.ledger, list(held_by(view))
    # A Stack from a backup knows of no commit, and all that it has may be in use.
    committed = sys.maxsize if ledger.inherited else ledger.committed
    expansion, before = Expansion.beside(view, inputs, services.catalog.schemas), {}
    if last_good:
        before = await services.offload(
            partial(replace(expansion, inputs=last_good[1]).of, last_good[0])
        )
    # A nested stack that moves brings along its name and size, on which its members depend.
    for _ in range(limits.NESTING_DEPTH + 1):
        wanted = await services.offload(partial(expansion.of, template))
        for each in moves.leaving(held, wanted):
            if not each.manifests:
                await _examine(services, view, each)
                each.manifests += [before[each.name].properties] if each.name in before else []
        found: Match = await services.offload(partial(moves.match, held, wanted, committed))
        sources = found.moves.sources
        arrived = {
            taker.name: source
            for source, taker in found.heirs
            if source.type == NESTED_TYPE and sources.get(taker.name) == source.place
        }
        if arrived.items() <= expansion.stacks.items():
            break
        expansion = replace(expansion, stacks={**expansion.stacks, **arrived})
    return found


async def _examine(services: Services, view: View, held: Held) -> None:
    """Fill in `held.manifests` and `held.stateful`."""
    if (resource := view.resource(held.name)) is None:
        return
    # Only a plan can be refused a state Secret, and it says so itself.
    with contextlib.suppress(Unreadable, Forbidden):
        for definition in filter(None, (held.instance.pending, held.instance.definition)):
            payload = await payloads.load(services.state_secrets, view.root, definition)
            held.manifests.append(payload.properties)
        services.catalog.review(resource, held.instance, held.manifests[0])
    held.stateful = held.type != NESTED_TYPE and _stateful(resource, held.instance)
