"""A handle to one Stack, which knows which traversal the test is waiting for."""

import copy

from tests.support import conditions, manifests

ACTION = "hearth.dev/action"
TRAVERSING_ACTIONS = ("retry", "rollback", "check", "converge", "snapshot", "restore")


class StackHandle:
    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        self.manifest = None
        self._first_traversal = 0  # An outcome of an earlier one is old news.

    def get(self):
        return self.cluster.get("Stack", self.name)

    @property
    def status(self):
        return self.get().get("status", {})

    @property
    def outputs(self):
        return self.status.get("outputs", {})

    def condition(self, kind):
        """The condition of that type, or None."""
        return conditions.condition(self.get(), kind)

    def resource(self, name):
        """The StackResource of a resource of the template, or None."""
        return self.cluster.get("StackResource", f"{self.name}.{name}")

    def apply(self, manifest):
        self.manifest = copy.deepcopy(manifest)
        self.cluster.apply(manifest)
        return self

    def update(self, resources=None, parameters=None, outputs=None, **spec):
        """Apply again. Each argument given replaces that whole part; the others stay."""
        manifest = copy.deepcopy(self.manifest)
        manifests.fill_spec(manifest["spec"], resources, parameters, outputs, **spec)
        return self.apply(manifest)

    def expect_traversal(self):
        """Call before causing a traversal by other means, such as editing a `*From` source."""
        self._first_traversal = _traversal_number(self.get()) + 1
        return self

    def wait(self, predicate, **options):
        __tracebackhide__ = True
        return self.cluster.wait("Stack", self.name, predicate, **options)

    def wait_resource(self, name, state, **options):
        """Wait until a StackResource is in a state, or fits a predicate, and return it."""
        __tracebackhide__ = True

        def in_state(found):
            return _is_current(found) and found["status"]["state"] == state

        predicate = state if callable(state) else in_state
        return self.cluster.wait("StackResource", f"{self.name}.{name}", predicate, **options)

    def wait_state(self, state, **options):
        """Wait for a state of the current generation, and return the status.

        Fails at once if the Stack comes to rest in another state.
        """
        __tracebackhide__ = True

        def reached(found):
            __tracebackhide__ = True
            actual = found["status"]["state"]
            if found["metadata"].get("deletionTimestamp"):
                current = actual.startswith("DELETE")
            else:
                current = _is_current(found)
            if not current or _traversal_number(found) < self._first_traversal:
                return False
            if actual != state and _is_at_rest(found, awaited=state):
                message = conditions.condition(found, "Ready").get("message")
                raise AssertionError(f"Stack {self.name} is {actual}, not {state}: {message}")
            return actual == state

        return self.wait(reached, **options)["status"]

    def act(self, action, *, refused=False):
        """Send an action and wait until it is taken. Say `refused` if it will start nothing."""
        __tracebackhide__ = True
        annotated = self._signal("Stack", self.name, ACTION, action)
        if action.partition(":")[0] in TRAVERSING_ACTIONS and not refused:
            self._first_traversal = _traversal_number(annotated) + 1
        return self

    def wait_hook(self, resource, hook, **options):
        """Wait until the hook holds the resource, and return `status.pendingHook`."""
        __tracebackhide__ = True
        found = self.wait_resource(
            resource, lambda found: found["status"]["pendingHook"]["name"] == hook, **options
        )
        return found["status"]["pendingHook"]

    def approve(self, resource, hook_or_token):
        __tracebackhide__ = True
        self._signal(
            "StackResource", f"{self.name}.{resource}", "hearth.dev/approve", hook_or_token
        )
        return self

    def reject(self, resource, hook_or_token, reason=None):
        __tracebackhide__ = True
        value = f"{hook_or_token}: {reason}" if reason else hook_or_token
        self._signal("StackResource", f"{self.name}.{resource}", "hearth.dev/reject", value)
        return self

    def delete(self, cascade="background", *, wait=True, **options):
        __tracebackhide__ = True
        self.cluster.delete("Stack", self.name, cascade)
        if wait:
            self.cluster.wait_gone("Stack", self.name, **options)
        return self

    def _signal(self, kind, name, key, value):
        __tracebackhide__ = True
        annotated = self.cluster.annotate(kind, name, {key: value})
        # An approved deletion takes the object away together with its annotation.
        for found in self.cluster.versions(kind, name):
            if found is None or key not in found["metadata"].get("annotations", {}):
                return annotated
        raise AssertionError(f"{kind} {name} still has {key}={value}: {found.get('status')}")


def _is_current(found):
    return found["status"]["observedGeneration"] == found["metadata"]["generation"]


def _traversal_number(found):
    return found.get("status", {}).get("traversal", {}).get("number", 0)


def _is_at_rest(found, awaited):
    state = found["status"]["state"]
    stalled = conditions.condition(found, "Stalled") or {}
    rollback_follows = (
        awaited.startswith("ROLLBACK")
        and state in ("CREATE_FAILED", "UPDATE_FAILED")
        and found["spec"].get("rollbackOnFailure")
        and stalled.get("reason") != "InvalidTemplate"
    )
    return not (state.endswith("_IN_PROGRESS") or rollback_follows)
