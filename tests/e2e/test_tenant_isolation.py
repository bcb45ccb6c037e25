"""The chart's rights and policies: what the operator, an approver and a tenant cannot do."""

import base64
import json

import pytest

from tests.support import chart, manifests, relay
from tests.support.accounts import User, may, refused, send_as
from tests.support.conditions import is_true
from tests.support.manifests import config_map, kubernetes_object, secret, value
from tests.support.programs import gateway, token_of
from tests.support.updates import stalled

pytestmark = pytest.mark.usefixtures("under_chart")
MARKER = "not-for-this-tenant"


def copy_of(found, name):
    return {key: found[key] for key in ("apiVersion", "kind", "spec")} | {
        "metadata": {"name": name}
    }


def assert_nothing_leaked(cluster):
    kinds = "Stack", "StackResource", "Event", "ConfigMap"
    visible = json.dumps([cluster.list(kind) for kind in kinds])
    assert MARKER not in visible
    assert base64.b64encode(MARKER.encode()).decode() not in visible


def test_the_operator_has_no_rights_over_workloads(cluster):
    def operator_may(verb, resource, group=""):
        return may(cluster, chart.USER, verb, resource, group=group, namespace=cluster.namespace)

    assert operator_may("impersonate", "serviceaccounts")
    assert not any(operator_may("impersonate", each) for each in ("users", "groups"))
    for resource, group in (
        ("pods", ""),
        ("configmaps", ""),
        ("serviceaccounts/token", ""),
        ("deployments", "apps"),
        ("rolebindings", "rbac.authorization.k8s.io"),
        ("leases", "coordination.k8s.io"),
    ):
        assert not any(operator_may(verb, resource, group) for verb in ("get", "create", "delete"))

    cluster.apply(secret(name="theirs")["properties"])
    for request in (
        ("POST", "Secret", None, secret(name="new")["properties"]),
        ("PATCH", "Secret", "theirs", {"stringData": {"key": "changed"}}),
        ("DELETE", "Secret", "theirs"),
    ):
        with refused("only Secrets of type hearth.dev/state"):
            send_as(cluster, chart.USER, *request)


def test_only_the_operator_writes_its_records(cluster):
    stack = relay.held_update(cluster)
    owner = User(cluster, "hearth-local")  # Every verb on every one of Hearth's kinds.
    for kind, name, change in (
        ("StackResource", "app.first", {"type": "OS::Heat::None"}),
        ("Stack", "app.nested", {"serviceAccountName": "default"}),
    ):
        with refused("creates a StackResource or a child Stack"):
            owner.send("POST", kind, None, copy_of(cluster.get(kind, name), "app.forged"))
        with refused("changes this spec"):
            owner.send("PATCH", kind, name, {"spec": change})
        with refused("follow the root Stack"):
            owner.send("PATCH", kind, name, {"metadata": {"labels": {"hearth.dev/shard": "x"}}})
    for kind, name in ("Stack", "app"), ("Stack", "app.nested"), ("StackResource", "app.first"):
        with refused("writes a status"):
            owner.send("PATCH", kind, f"{name}/status", {"status": {"state": "CHECK_COMPLETE"}})

    approver, provider = User(cluster, "hearth-approver"), User(cluster, "hearth-provider")
    for user in approver, provider:
        with refused("hearth.dev/facts"):
            user.annotate("StackResource", "app.first", {"hearth.dev/facts": "{}"})
        with refused("the right to delete it"):
            user.send("PATCH", "StackResource", "app.first", {"metadata": {"finalizers": None}})
        assert not user.may("patch", "stacks")
    provider.annotate("StackResource", "app.first", {"hearth.dev/reply": "{}"})
    approver.annotate("StackResource", "app.nested.inner", {"hearth.dev/approve": "pre-update"})
    stack.wait_state("UPDATE_COMPLETE")


def test_the_usual_roles_cover_stacks(cluster):
    viewer, editor = User(cluster, "view"), User(cluster, "edit")
    assert viewer.may("watch", "stacks")
    assert not viewer.may("patch", "stacks") and not viewer.may("patch", "stackresources")
    cluster.eventually(lambda: editor.may("create", "stacks"))
    assert not editor.may("create", "stackresources") and not editor.may("update", "stacks/status")


def test_a_stack_reaches_nothing_in_another_namespace(cluster):
    other = cluster.new_namespace()
    before = cluster.apply(secret({"key": MARKER}, name="theirs")["properties"], namespace=other)
    there = {"metadata": {"namespace": other}}
    reveal = {"it": {"value": {"get_attr": ["it", "data", "key"]}}}
    record = cluster.stack("mine", {"it": value(1)}).wait_resource("it", "CREATE_COMPLETE")
    forged = kubernetes_object(record["apiVersion"], "StackResource", {}, name="mine.forged")
    forged["properties"]["spec"] = {"literal": record["spec"]}

    attempts = [
        cluster.stack("make", {"it": config_map(**there)}),
        cluster.stack("adopt", {"it": secret(name="theirs", adopt=True, **there)}),
        cluster.stack("read", {"it": secret(external_id="theirs", **there)}, outputs=reveal),
    ]
    forgery = cluster.stack("forge", {"it": forged})
    sourced = cluster.stack("source", {}, parametersFrom=[{"secretRef": {"name": "theirs"}}])
    for stack in attempts:
        stack.wait_state("CREATE_FAILED")
        reason, message = stalled(stack)
        assert reason == "Forbidden" and f"in namespace {other}" in message
    forgery.wait_state("CREATE_FAILED")
    assert "only Hearth's operator creates" in stalled(forgery)[1]
    sourced.wait(lambda found: "does not exist" in found["status"]["waitingOn"][0]["reason"])
    for stack in attempts:
        stack.delete()
    assert cluster.get("Secret", "theirs", namespace=other) == before
    assert cluster.list("ConfigMap", "hearth.dev/stack", namespace=other) == []
    assert_nothing_leaked(cluster)


def test_a_source_is_read_as_the_stacks_account(cluster):
    cluster.apply(secret({"key": MARKER}, name="private")["properties"])
    stack = cluster.stack(
        "app",
        {"it": config_map({"key": {"get_param": "key"}})},
        {"key": {"type": "string"}},
        parametersFrom=[{"secretRef": {"name": "private"}}],
        serviceAccountName="default",
    )
    stack.wait(lambda found: "may not get secrets" in json.dumps(found["status"]))
    assert_nothing_leaked(cluster)


def test_a_forged_record_has_no_more_rights_than_the_stack(cluster):
    """The administrator is exempt from the policy, like a tenant on a cluster without it."""
    other = cluster.new_namespace()
    cluster.apply(secret({"key": MARKER}, name="private")["properties"])
    stack = cluster.stack("app", {"it": config_map(name="it")})
    stack.wait_state("CREATE_COMPLETE")
    genuine = stack.resource("it")
    for name, definition, complaint in (
        (
            "abroad",
            {"properties": json.dumps(config_map(metadata={"namespace": other})["properties"])},
            "may not",
        ),
        ("secret", {"properties": "", "secret": "private"}, "not a state Secret"),
    ):
        forged = copy_of(json.loads(json.dumps(genuine)), f"app.{name}")
        forged["metadata"]["labels"] = genuine["metadata"]["labels"]
        forged["spec"]["definition"] |= definition
        forged["spec"]["resource"] = name
        cluster.create(forged)
        stack.wait_resource(
            name, lambda found, words=complaint: words in json.dumps(found["status"])
        )
    assert cluster.list("ConfigMap", "hearth.dev/stack", namespace=other) == []
    assert_nothing_leaked(cluster)


def test_the_gateway_reaches_no_other_namespace(cluster):
    other = cluster.new_namespace()
    manifest = manifests.stack("app", {"handle": {"type": "OS::Heat::WaitConditionHandle"}})
    for namespace in cluster.namespace, other:
        cluster.apply(manifest, namespace=namespace)
        cluster.wait("Stack", "app", lambda found: is_true(found, "Ready"), namespace=namespace)
    theirs = cluster.get("StackResource", "app.handle", namespace=other)
    token, path = token_of(cluster.kubeconfig_for("hearth")), "resources/app.handle/signal"
    labels = {"alertname": "Test", "hearth_unhealthy": "app.handle"}
    alerts = {
        "alerts": [{"status": "firing", "startsAt": "2026-01-05T09:14:00Z", "labels": labels}]
    }
    with gateway(cluster) as served:
        assert served.post(path, token)[0] == 200
        assert served.post(path, token, namespace=other)[0] == 403
        assert served.post("alertmanager", token, alerts, namespace=other)[0] == 403
    after = cluster.get("StackResource", "app.handle", namespace=other)
    assert after["status"] == theirs["status"]
    assert "hearth.dev/mark-unhealthy" not in after["metadata"].get("annotations", {})
