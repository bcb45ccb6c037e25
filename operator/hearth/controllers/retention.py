"""What the spec says to retain, where no order has carried that to the resource.

An update that adds `deletion_policy: Retain` may fail further up the graph, wait for a resume, or
be overtaken by a deletion. Its author still expects the resource to be kept.
"""

import json
from collections.abc import Callable

from hearth.api import names
from hearth.api.stack import Stack
from hearth.controllers import definitions
from hearth.controllers.queue import STACK, Key
from hearth.controllers.runtime import Runtime
from hearth.kube.vault import Unreadable
from hearth.template import Template, TemplateError, compile_template, settle_group
from hearth.template.expressions import NoFacts
from hearth.template.partial import compile_members


async def retained(runtime: Runtime, root: Stack, stack: str) -> frozenset[str]:
    """Of one Stack's resources. Empty if the spec is invalid, since deleting needs no template."""
    ledger = root.status.ledger
    if ledger.wanted in ("", ledger.applied):
        return frozenset()
    try:
        template = await _as_specified(runtime, root, stack)
    except (TemplateError, Unreadable):
        return frozenset()
    nodes = template.nodes.values() if template else ()
    return frozenset(node.name for node in nodes if node.retain)


async def _as_specified(runtime: Runtime, root: Stack, stack: str) -> Template | None:
    wanted, memo = root.status.ledger.wanted, runtime.memo(Key(STACK, root.namespace, root.name))
    if memo.get("specified", ("",))[0] != wanted:
        memo["specified"] = wanted, {}
    parents: dict[str, Template] = memo["specified"][1]
    if stack in parents:
        return parents[stack]
    compile_it = await _compiler(runtime, root, stack)
    template = await runtime.offload(compile_it) if compile_it else None
    if template and any(node.nested for node in template.nodes.values()):
        parents[stack] = template
    return template


async def _compiler(
    runtime: Runtime, root: Stack, stack: str
) -> Callable[[], Template | None] | None:
    stored = await runtime.vault.load(root, root.status.ledger.wanted)
    inputs, schemas = definitions.inputs_of(root, stored), runtime.catalog.schemas
    if stack == root.name:
        return lambda: compile_template(inputs, remote_types=schemas)
    parent = await _as_specified(runtime, root, names.parent_of(stack))
    resource = runtime.resources.get(root.namespace, stack)
    node = parent.nodes.get(resource.spec.resource) if parent and resource else None
    if parent is None or node is None or not node.nested:
        return None
    child = runtime.stacks.get(root.namespace, stack)
    state = json.loads(child.spec.parent.state or "{}") if child and child.spec.parent else {}

    def members() -> Template | None:
        description = settle_group(parent.resolve(node.name, NoFacts()).properties, state)[0]
        return compile_members(description, stack, inputs, schemas)

    return members
