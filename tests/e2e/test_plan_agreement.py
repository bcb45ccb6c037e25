"""A plan and the apply that follows it agree, also about what unfinished updates have left."""

import json

from tests.support import manifests
from tests.support.commands import hearth
from tests.support.manifests import deployment


def created(cluster, resources, **spec):
    stack = cluster.stack("app", resources, **spec)
    stack.wait_state("CREATE_COMPLETE")
    return stack


def plan_and_apply(stack, resources, **spec):
    """The plan, with `deleted` added: the ConfigMaps that the apply then deletes."""

    def existing():
        return {f"ConfigMap {each['metadata']['name']}" for each in cluster.list("ConfigMap")}

    cluster, manifest = stack.cluster, manifests.stack(stack.name, resources, **spec)
    before = existing()
    shown = hearth(cluster, "plan", "-", "-o", "json", input=json.dumps(manifest), code=3).stdout
    stack.apply(manifest).wait_state("UPDATE_COMPLETE")
    return json.loads(shown) | {"deleted": before - existing()}


def test_leaving_the_rolling_update_strategy_is_an_update_in_place(cluster):
    def web(strategy, image):
        spec = {"strategy": {"type": strategy}}
        return {"web": deployment(name="web", image=image, spec=spec, ready_when="true")}

    stack = created(cluster, web("RollingUpdate", "app:1"))
    (change,) = plan_and_apply(stack, web("Recreate", "app:2"))["changes"]
    assert (change["action"], change["certain"]) == ("update", True)
    assert {each["path"]: each["after"] for each in change["fields"]} == {
        "spec.strategy.rollingUpdate": None,
        "spec.strategy.type": "Recreate",
        "spec.template.spec.containers[0].image": "app:2",
    }
