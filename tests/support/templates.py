"""Builders for nested templates, groups and Heat's own types, and ways to signal them."""

import json

from tests.support.conditions import condition


def hot(resources=None, parameters=None, outputs=None, **sections):
    """A template as text."""
    parts = {"resources": resources, "parameters": parameters, "outputs": outputs, **sections}
    given = {name: part for name, part in parts.items() if part is not None}
    return json.dumps({"heat_template_version": "2021-04-16", **given})


def heat(kind, properties=None, **keys):
    return {"type": f"OS::Heat::{kind}", "properties": properties or {}, **keys}


def nested(file, properties=None, **keys):
    return {"type": file, "properties": properties or {}, **keys}


def group(count, member, properties=None, **update_policy):
    own = {"count": count, "resource_def": member, **(properties or {})}
    return heat("ResourceGroup", own, **({"update_policy": update_policy} if update_policy else {}))


def attribute(*path):
    return {"get_attr": list(path)}


def reference(name):
    return {"get_resource": name}


def parameter(name):
    return {"get_param": name}


def outputs(**values):
    return {name: {"value": content} for name, content in values.items()}


def signal(stack, resource, sender, body=None):
    """Send a signal, and wait until it is taken. A string is sent as it is."""
    text = body if isinstance(body, str) else json.dumps(body or {})
    name, key = f"{stack.name}.{resource}", f"signal.hearth.dev/{sender}"
    stack.cluster.annotate("StackResource", name, {key: text})
    stack.cluster.wait(
        "StackResource", name, lambda found: key not in found["metadata"]["annotations"]
    )


def refusals(stack, resource):
    events = stack.cluster.events(f"{stack.name}.{resource}", kind="StackResource")
    return [event["note"] for event in events if event["reason"] == "SignalRefused"]


def wait_refusal(stack, resource, words):
    __tracebackhide__ = True
    stack.cluster.eventually(lambda: [note for note in refusals(stack, resource) if words in note])


def wait_reason(stack, words):
    """Wait for an entry of `waitingOn` with these words, and return it."""
    __tracebackhide__ = True

    def entries(found):
        return [each for each in found["status"]["waitingOn"] if words in each["reason"]]

    return entries(stack.wait(entries))[0]


def message(stack):
    return condition(stack.get(), "Ready")["message"]


def config_maps(cluster):
    """The ConfigMaps that Stacks made, by name."""
    found = cluster.list("ConfigMap", "hearth.dev/stack")
    return {each["metadata"]["name"]: each for each in found}


def uids(objects):
    return {name: each["metadata"]["uid"] for name, each in objects.items()}
