"""Fetches and renders a definition's charts before any change, as far as their inputs are known."""

import contextlib
from dataclasses import replace
from functools import partial

from hearth.definitions import compiling, resolving
from hearth.definitions.renderings import MissingCredentials, Release, describe_error
from hearth.definitions.services import Services
from hearth.engine.resource import inventory
from hearth.engine.stack.steps import Compiled
from hearth.engine.stack.view import View
from hearth.helm.errors import HelmError, InvalidInput
from hearth.kube.tasks import all_of
from hearth.template import Resolved, TemplateError, has_unknown
from hearth.template.partial import compile_members
from hearth.template.releases.finding import Declared, may_have_releases, releases_in


async def check_charts(services: Services, view: View, compiled: Compiled) -> None:
    """Raises TemplateError for a chart that cannot be had, or that its values do not fit."""
    if not may_have_releases(compiled.inputs):
        return

    def stack_name(name: str) -> str:
        return inventory.stack_name(name, view.resource(name))

    async def check(each: Declared) -> None:
        its = replace(compiled, template=each.template)
        release = Release(services, view, its, each.stack, each.node, each.resolved)
        await _check(release, first=each.first)

    schemas = services.catalog.schemas
    found = releases_in(compiled.template, view.name, compiled.inputs, schemas, stack_name)
    await all_of(map(check, await services.offload(partial(list, found))))


async def _check(release: Release, *, first: bool) -> None:
    description = release.resolved.properties
    known = not has_unknown(description)
    if known and first:
        await _check_members(release, await release.rendered())
        return
    if known and await release.stored():
        return
    if not known and await release.has_same_chart():
        return  # It may need no new rendering, and then no repository.
    # Its `lookup` and capabilities are to see what it depends on, so it renders at its turn.
    with release.reporting(), contextlib.suppress(MissingCredentials):
        chart = await release.fetch()
        try:
            if known:
                await release.render(chart)
        except InvalidInput:
            raise
        except HelmError:
            pass


async def _check_members(release: Release, resolved: Resolved) -> None:
    services, compiled, held = release.services, release.compiled, release.held
    node = compiled.template.nodes[release.node]
    resolution = resolving.define(release.view.name, node, resolved, compiled.salt)[0]
    if held and held.latest.digest == resolution.definition.digest:
        return
    state = {"event": "upgrade" if held and held.completed else "install"}
    settled = await compiling.with_rendering(services, release.view.root, resolved, state)
    try:
        await services.offload(
            partial(compile_members, settled, release.stack, compiled.inputs, {})
        )
    except TemplateError as error:
        raise compiled.template.problem(release.node, describe_error(error, resolved)) from None
