"""What the running traversal has in store for a resource that it may not have reached."""

from hearth.api import names
from hearth.api.stack import Phase, Stack
from hearth.controllers.runtime import Runtime, Underway
from hearth.kube.errors import PassingFault


def _levels(name: str) -> list[str]:
    """The StackResource and those of the nested stacks around it, innermost first."""
    return [name, *names.ancestors_of(name)[:-1]]


def _run_of(runtime: Runtime, root: Stack, name: str) -> Underway | None:
    """The walk of that Stack, if it takes part in the root's latest traversal."""
    stack, top = runtime.stacks.get(root.namespace, name), root.status.traversal
    traversal = stack.status.traversal if stack else None
    if not (traversal and top and traversal.id == top.id):
        return None
    run = runtime.runs.get((root.namespace, name))
    if run and run.mandate.id == top.id:
        return run
    if traversal.running and traversal.phase is not Phase.PREPARING:
        raise PassingFault(f"Stack {name} is resuming", retry_after=0.2)
    return None


def dropped(runtime: Runtime, root: Stack, name: str) -> bool:
    for level in _levels(name):
        resource = runtime.resources.get(root.namespace, level)
        run = resource and _run_of(runtime, root, names.parent_of(level))
        if resource and run and run.drops(resource.spec.resource):
            return True
    return False


def still_to_come(runtime: Runtime, root: Stack, name: str, *, asker: str) -> bool:
    """Whether the traversal has yet to deal with `name`, and can do so while `asker` waits."""
    beside = {names.parent_of(each): each for each in _levels(asker)}
    for level in reversed(_levels(name)):
        stack = names.parent_of(level)
        resource = runtime.resources.get(root.namespace, level)
        run = _run_of(runtime, root, stack)
        if resource is None or run is None:  # A nested stack is about to begin, or to report.
            return resource is not None and stack != root.name
        waiting = runtime.resources.get(root.namespace, beside.get(stack, level))
        without = waiting.spec.resource if waiting and waiting.name != level else None
        if not run.will_finish(resource.spec.resource, without):
            return False
    return True
