"""A traversal that can be held half way, to be handed from one operator to another."""

from tests.support.manifests import config_map

_CHILD = """
heat_template_version: 2021-04-16
parameters: {value: {type: string}}
resources:
  inner:
    type: Kubernetes::Object
    hooks: [pre-update]
    properties:
      {apiVersion: v1, kind: ConfigMap, immutable: true, data: {value: {get_param: value}}}
"""


def _resources(value):
    return {
        "first": config_map({"value": value}, immutable=True),
        "nested": {"type": "child.yaml", "properties": {"value": value}, "depends_on": "first"},
        "last": config_map({"value": value}, immutable=True, depends_on="nested"),
    }


def held_update(cluster):
    """A Stack whose update has replaced one of its three objects, and waits in a nested stack."""
    stack = cluster.stack("app", _resources("1"), files={"child.yaml": _CHILD})
    stack.wait_state("CREATE_COMPLETE")
    stack.update(_resources("2")).wait_hook("nested.inner", "pre-update")
    return stack


def finish(stack):
    """Let the update go on. It must end as the same traversal, with nothing doubled or left."""
    before = stack.status["traversal"]
    made = stack.cluster.record("ConfigMap", {"hearth.dev/stack": "app"})
    stack.approve("nested.inner", "pre-update")
    after = stack.wait_state("UPDATE_COMPLETE")["traversal"]
    assert (after["id"], after["number"]) == (before["id"], 2)
    held = stack.cluster.list("ConfigMap", {"hearth.dev/stack": "app"})
    assert [each["data"]["value"] for each in held] == ["2", "2", "2"]
    made.first("DELETED")  # The cleanup comes after all that is made.
    assert len([change for change in made.changes if change.type == "ADDED"]) == 2
