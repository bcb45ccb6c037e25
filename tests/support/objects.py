"""Questions that the tests of `Kubernetes::Object` keep asking."""

from tests.support.conditions import condition

OWNER = "hearth.dev/owner"


def uid(found):
    return found["metadata"]["uid"]


def physical(stack, resource):
    """The name of a resource's current object."""
    return stack.resource(resource)["status"]["physicalId"]


def names(cluster, kind, stack):
    """The names of the objects of that kind which the Stack owns."""
    found = cluster.list(kind, {"hearth.dev/stack": stack.name})
    return sorted(each["metadata"]["name"] for each in found)


def failure(stack, state, reason="ResourceFailed"):
    """Wait until the Stack has stalled in that way, and return its message."""
    __tracebackhide__ = True
    found = {"status": stack.wait_state(state)}
    stalled = condition(found, "Stalled")
    assert (stalled["status"], stalled["reason"]) == ("True", reason), stalled
    return condition(found, "Ready")["message"]


def wait_reason(stack, words):
    """Wait until an entry of `waitingOn` has these words, and return it."""
    __tracebackhide__ = True

    def fitting(found):
        return [each for each in found["status"]["waitingOn"] if words in each["reason"]]

    return fitting(stack.wait(fitting))[0]


def wait_degraded(stack, reason):
    """Wait for `Degraded` with that reason, and return its message; None waits for its end."""
    __tracebackhide__ = True

    def current(found):
        degraded = condition(found, "Degraded") or {}
        return degraded if degraded.get("status") == "True" else {}

    return current(stack.wait(lambda found: current(found).get("reason") == reason)).get("message")


def reasons(cluster, name, kind="StackResource"):
    return [event["reason"] for event in cluster.events(name, kind=kind)]


def let_pods_start(cluster, app):
    """Free the Pods that were built with `waiting=`."""
    for pod in cluster.eventually(lambda: cluster.list("Pod", {"app": app})):
        cluster.annotate("Pod", pod["metadata"]["name"], {"local.hearth.dev/waiting": None})


def gate(**keys):
    """A resource that holds its dependants until its `pre-create` hook is approved."""
    return {"type": "OS::Heat::None", "hooks": ["pre-create"], **keys}


def broken(**keys):
    return {"type": "OS::Heat::TestResource", "properties": {"fail": True}, **keys}
