"""`hearth plan` says what an apply then does, and changes nothing."""

import base64
import json

from tests.support import manifests
from tests.support.accounts import may
from tests.support.commands import hearth, shard_options
from tests.support.manifests import config_map, deployment, job, secret, service, value

KINDS = ("ConfigMap", "Secret", "Service", "Deployment", "Job")
PART = json.dumps(
    {
        "heat_template_version": "2021-04-16",
        "parameters": {"text": {"type": "string"}},
        "resources": {
            "note": config_map({"text": {"get_param": "text"}}),
            "fixed": config_map(),
        },
        "outputs": {"text": {"value": {"get_param": "text"}}},
    }
)


def plan(cluster, manifest, *flags, code=3, **options):
    return hearth(cluster, "plan", "-", *flags, input=json.dumps(manifest), code=code, **options)


def planned(cluster, manifest, **options):
    result = plan(cluster, manifest, "-o", "json", **options)
    return {each["resource"]: each for each in json.loads(result.stdout)["changes"]}


def objects(cluster):
    """By StackResource, the identity and the content of the object that it owns."""
    found = {}
    for each in (each for kind in KINDS for each in cluster.list(kind)):
        if owner := each["metadata"].get("annotations", {}).get("hearth.dev/owner"):
            name = owner.partition("/")[2].partition("#")[0]
            found[name] = each["metadata"]["uid"], each.get("spec"), each.get("data")
    return found


def happened(before, after):
    def action(old, new):
        if not old or not new:
            return "delete" if old else "create"
        return "replace" if old[0] != new[0] else "update"

    changed = (name for name in before | after if before.get(name) != after.get(name))
    return {name: action(before.get(name), after.get(name)) for name in changed}


def actions(changes):
    return {name: each["action"] for name, each in changes.items() if each["object"]}


def shop(version, workers, **more):
    config = {"get_resource": "config"}
    member = config_map({"index": "%index%"})
    resources = {
        "config": config_map({"version": version}, immutable=True),
        "migration": job(name="migration", image=f"app:{version}"),
        "web": deployment(name="web", config=config, depends_on="migration"),
        "front": service(name="front"),
        "part": {"type": "part.yaml", "properties": {"text": version}},
        "echo": config_map({"text": {"get_attr": ["part", "text"]}}),
        "workers": {
            "type": "OS::Heat::ResourceGroup",
            "properties": {"count": workers, "resource_def": member},
        },
    }
    return manifests.stack("shop", resources | more, files={"part.yaml": PART})


def test_plans_agree_with_what_then_happens(cluster):
    stack = cluster.existing_stack("shop")
    old_part = {"type": "part.yaml", "properties": {"text": "old"}}
    steps = [
        (shop("1", 3, old=old_part), "CREATE_COMPLETE"),
        (shop("2", 2, new=config_map()), "UPDATE_COMPLETE"),
    ]
    for manifest, state in steps:
        before = objects(cluster)
        changes = planned(cluster, manifest)
        assert objects(cluster) == before
        stack.apply(manifest).wait_state(state)
        assert actions(changes) == happened(before, objects(cluster))
    assert set(actions(changes).values()) == {"create", "update", "replace", "delete"}
    assert changes["shop.config"]["fields"] == [
        {
            "path": "data.version",
            "before": "1",
            "after": "2",
            "knownAfterApply": False,
            "forcesReplacement": True,
        }
    ]
    (moved,) = changes["shop.web"]["fields"]
    assert moved["after"] == stack.resource("config")["status"]["physicalId"]
    assert plan(cluster, manifest, code=0).stdout.splitlines()[-1] == "No changes."


def test_plan_and_apply_agree_about_a_stack_that_others_have_written(cluster):
    def manifest(*words):
        parameters = {each: {"type": "string"} for each in words}
        resources = {each: config_map({"word": {"get_param": each}}) for each in words}
        return manifests.stack("app", resources, parameters, values=dict.fromkeys(words, "a"))

    stack = cluster.existing_stack("app").apply(manifest("kept", "dropped"))
    stack.wait_state("CREATE_COMPLETE")
    cluster.patch("Stack", "app", {"spec": {"timeout": "7m"}})
    hearth(cluster, "status", "app", "--wait")
    before, smaller = objects(cluster), manifest("kept")

    foretold = json.loads(plan(cluster, smaller, "-o", "json").stdout)
    words = ["apply", "-", "--wait", "-o", "json", *shard_options(cluster)]
    applied = json.loads(hearth(cluster, *words, input=json.dumps(smaller)).stdout)

    assert happened(before, objects(cluster)) == {"app.dropped": "delete"}
    assert [(each["resource"], each["action"]) for each in foretold["changes"]] == [
        ("app.dropped", "delete")
    ]
    assert (applied["spec"]["timeout"], foretold["settings"]) == ("7m", [])
    assert applied["metadata"]["generation"] == 3, "no mixture of the two was ever stored"


def test_being_suspended_is_not_taken_for_a_change(cluster):
    def manifest(image):
        member = deployment(image=image, ready_when="true")
        group = {"type": "OS::Heat::ResourceGroup", "properties": {"resource_def": member}}
        return manifests.stack("app", {"web": deployment(ready_when="true"), "workers": group})

    cluster.existing_stack("app").apply(manifest("app:1")).wait_state("CREATE_COMPLETE")
    hearth(cluster, "suspend", "app", "--wait")

    assert "Stack is suspended" in plan(cluster, manifest("app:1"), code=0).stdout
    changes = planned(cluster, manifest("app:2"))
    assert actions(changes) == {"app.workers.0": "update"}
    assert "app:2" in json.dumps(changes["app.workers.0"])


def test_hooks_unknown_values_and_refusals_are_foretold(cluster):
    def resources(image, app):
        return {
            "web": deployment(name="web", image=image, hooks=["pre-update", "post-delete"]),
            "seen": value({"get_attr": ["web", "status", "observedGeneration"]}),
            "fixed": deployment(name="fixed", app=app),
            "typo": service(name="typo", spec={"prots": []} if app == "b" else None),
        }

    stack = cluster.stack("app", resources("app:1", "a"))
    stack.wait_state("CREATE_COMPLETE")
    cluster.annotate("Stack", "app", {"hearth.dev/hooks": "web=verify"})
    changes = planned(cluster, manifests.stack("app", resources("app:2", "b")), code=1)
    assert changes["app.fixed"]["action"] == changes["app.typo"]["action"] == "fail"
    assert "spec.selector" in changes["app.fixed"]["reason"]
    assert "prots" in changes["app.typo"]["reason"]
    assert not changes["app.seen"]["certain"]
    assert changes["app.seen"]["fields"][0]["knownAfterApply"]
    assert changes["app.web"]["hooks"] == ["pre-update", "verify"]
    stack.update(resources("app:2", "a"))
    for hook in changes["app.web"]["hooks"]:
        stack.approve("web", stack.wait_hook("web", hook)["token"])
    stack.wait_state("UPDATE_COMPLETE")


def test_a_renamed_resource_keeps_its_object_and_a_retained_one_is_released(cluster):
    kept = config_map(name="kept", deletion_policy="Retain")
    cluster.stack("app", {"one": config_map(name="same"), "kept": kept}).wait_state(
        "CREATE_COMPLETE"
    )
    changes = planned(cluster, manifests.stack("app", {"two": config_map(name="same")}))
    assert actions(changes) == {"app.two": "adopt", "app.one": "release", "app.kept": "release"}
    read = manifests.kubernetes_object("v1", "ConfigMap", {}, external_id="same")
    assert planned(cluster, manifests.stack("app", {"two": read}))["app.one"]["action"] == "release"


def test_secrets_are_masked_and_missing_rights_are_named(cluster):
    def manifest(password, image):
        hidden = {"get_param": "password"}
        resources = {
            "login": secret({"password": hidden}, name="login"),
            "web": deployment(name="web", image=image, env={"PASSWORD": hidden}),
            "part": {"type": "part.yaml", "properties": {"text": hidden}},
            "plain": config_map({"image": image}),
        }
        return manifests.stack(
            "app",
            resources,
            {"password": {"type": "string", "hidden": True}},
            {"password": {"value": {"get_attr": ["part", "text"]}}},
            values={"password": password},
            files={"part.yaml": PART},
        )

    cluster.existing_stack("app").apply(manifest("old-marker", "app:1")).wait_state(
        "CREATE_COMPLETE"
    )
    new = manifest("new-marker", "app:2")
    shown = plan(cluster, new).stdout
    assert "data.password: ****** -> ******" in shown
    assert 'containers[0].image: "app:1" -> "app:2"' in shown
    assert "app.part.note" in shown
    everything = shown + plan(cluster, new, "-o", "json").stdout
    for password in ("old-marker", "new-marker"):
        assert password not in everything
        assert base64.b64encode(password.encode()).decode() not in everything

    readable = "stacks.hearth.dev,stackresources.hearth.dev,configmaps,deployments"
    cluster.kubectl("create", "serviceaccount", "viewer")
    cluster.kubectl("create", "role", "viewer", "--verb=get,list", f"--resource={readable}")
    account = f"--serviceaccount={cluster.namespace}:viewer"
    cluster.kubectl("create", "rolebinding", "viewer", "--role=viewer", account)
    viewer = f"system:serviceaccount:{cluster.namespace}:viewer"
    cluster.eventually(
        lambda: may(cluster, viewer, "get", "configmaps", namespace=cluster.namespace)
    )
    changes = planned(cluster, new, kubeconfig=cluster.kubeconfig_for("viewer"))
    assert changes["app.login"]["action"] == changes["app.web"]["action"] == "unknown"
    assert (changes["app.plain"]["action"], changes["app.plain"]["certain"]) == ("update", False)
    assert "you may not patch configmaps" in changes["app.plain"]["notes"][0]


def test_a_plan_knows_remote_types_and_types_lists_them(cluster):
    name = f"Test::{cluster.namespace.replace('-', '_')}::Record"
    spec = {"typeName": name, "properties": {"zone": {"type": "string", "updateAllowed": False}}}
    head = {"apiVersion": "hearth.dev/v1alpha1", "kind": "ResourceType"}
    cluster.apply(head | {"metadata": {"name": cluster.namespace}, "spec": spec})
    manifest = manifests.stack("dns", {"record": {"type": name, "properties": {"zone": "a"}}})
    assert planned(cluster, manifest)["dns.record"]["action"] == "create"
    assert "a change replaces the resource" in hearth(cluster, "types", name).stdout


def test_the_graph_of_a_running_stack_is_coloured_by_state(cluster):
    resources = {
        "part": {"type": "part.yaml", "properties": {"text": "x"}},
        "gate": config_map(depends_on="part", hooks=["pre-create"]),
    }
    cluster.stack("app", resources, files={"part.yaml": PART}).wait_hook("gate", "pre-create")
    lines = [line.strip() for line in hearth(cluster, "graph", "app").stdout.splitlines()]
    assert any("note<br/>ConfigMap" in line and line.endswith(":::complete") for line in lines)
    assert any("waits at pre-create" in line and line.endswith(":::held") for line in lines)
    assert sum("-->" in line for line in lines) == 1
