"""Objects between traversals: edited, deleted, unwell or suspended."""

import pytest

from tests.support.conditions import is_true
from tests.support.manifests import (
    config_map,
    deployment,
    kubernetes_object,
    pod_template,
    stateful_set,
)
from tests.support.objects import broken, failure, reasons, uid, wait_degraded

EDIT = {"data": {"key": "edited"}}


def wait_repaired(cluster, name):
    return cluster.wait("ConfigMap", name, lambda found: found["data"]["key"] == "value")


def test_edits_and_deletions_are_repaired_without_a_traversal(cluster):
    it = config_map({"key": "value", "free": "1"}, name="it", ignore_fields=["data.free"])
    stack = cluster.stack("app", {"it": it})
    stack.wait_state("CREATE_COMPLETE")
    cluster.patch("ConfigMap", "it", {"data": {"key": "edited", "free": "2", "extra": "3"}})
    assert wait_repaired(cluster, "it")["data"] == {"key": "value", "free": "2", "extra": "3"}

    cluster.patch("ConfigMap", "it", {"metadata": {"labels": None, "annotations": None}})
    old = cluster.wait("ConfigMap", "it", lambda found: found["metadata"]["labels"])
    cluster.delete("ConfigMap", "it")
    cluster.wait("ConfigMap", "it", lambda found: uid(found) != uid(old))
    expected = ["DriftDetected", "DriftRepaired"] * 3
    cluster.eventually(lambda: reasons(cluster, "app.it")[-6:] == expected)
    wait_degraded(stack, None)
    assert stack.status["traversal"]["number"] == 1


def test_report_and_ignore_leave_drift_alone(cluster):
    ignoring = cluster.stack("ignoring", {"it": config_map(name="a")}, driftPolicy="ignore")
    reporting = cluster.stack("reporting", {"it": config_map(name="b")}, driftPolicy="report")
    for stack, name in (ignoring, "a"), (reporting, "b"):
        stack.wait_state("CREATE_COMPLETE")
        cluster.patch("ConfigMap", name, EDIT)
    assert "ConfigMap b was edited: data.key" in wait_degraded(reporting, "Drifted")
    assert is_true(reporting.get(), "Ready")
    assert not is_true(ignoring.get(), "Degraded")
    assert "data.key" in failure(ignoring.act("check"), "CHECK_FAILED")
    assert [cluster.get("ConfigMap", name)["data"] for name in "ab"] == [EDIT["data"]] * 2

    ignoring.act("converge").wait_state("UPDATE_COMPLETE")
    assert cluster.get("ConfigMap", "a")["data"] == {"key": "value"}
    reporting.update(driftPolicy="repair")
    wait_repaired(cluster, "b")
    wait_degraded(reporting, None)


def test_repair_rests_while_the_stack_is_stalled(cluster):
    resources = {"it": config_map(name="it")}
    stack = cluster.stack("app", resources | {"bad": broken(depends_on="it")})
    stack.wait_state("CREATE_FAILED")
    cluster.patch("ConfigMap", "it", EDIT)
    wait_degraded(stack, "Drifted")
    assert cluster.get("ConfigMap", "it")["data"] == EDIT["data"]
    stack.update(resources).wait_state("UPDATE_COMPLETE")
    wait_repaired(cluster, "it")


def test_a_strangers_object_under_the_same_name_is_never_touched(cluster):
    stack = cluster.stack("app", {"it": config_map(name="it")}, driftPolicy="report")
    stack.wait_state("CREATE_COMPLETE")
    cluster.delete("ConfigMap", "it")
    theirs = cluster.create(config_map({"key": "theirs"}, name="it")["properties"])
    stack.update(driftPolicy="repair").wait_state("UPDATE_COMPLETE")
    stack.wait(lambda found: "it is no longer this stack's" in str(found["status"]["conditions"]))
    stack.delete()
    assert cluster.get("ConfigMap", "it") == theirs


def test_an_unready_workload_degrades_the_stack_and_is_not_replaced(cluster):
    stack = cluster.stack("app", {"web": deployment(name="web")})
    stack.wait_state("CREATE_COMPLETE")
    name = cluster.list("Pod")[0]["metadata"]["name"]
    cluster.annotate("Pod", name, {"local.hearth.dev/waiting": "CrashLoopBackOff"})
    assert "app.web: Deployment web: 0 of 1" in wait_degraded(stack, "NotReady")
    cluster.annotate("Pod", name, {"local.hearth.dev/waiting": None})
    wait_degraded(stack, None)
    assert [each["metadata"]["name"] for each in cluster.list("Pod")] == [name]


def test_workloads_are_suspended_and_resumed_in_dependency_order(cluster):
    job = {"spec": {"template": pod_template(app="nightly", restart_policy="Never")}}
    nightly = {"spec": {"schedule": "0 0 29 2 *", "jobTemplate": job}}
    agent = {"selector": {"matchLabels": {"app": "agent"}}, "template": pod_template(app="agent")}
    resources = {
        "config": config_map(name="config"),
        "database": stateful_set(name="database"),
        "web": deployment(name="web", depends_on="database", ignore_fields=["spec.replicas"]),
        "nightly": kubernetes_object("batch/v1", "CronJob", nightly, name="nightly"),
        "agent": kubernetes_object("apps/v1", "DaemonSet", {"spec": agent}, name="agent"),
    }
    stack = cluster.stack("app", resources)
    stack.wait_state("CREATE_COMPLETE")
    cluster.patch("Deployment", "web", {"spec": {"replicas": 2}})
    webs, databases = cluster.record("Deployment"), cluster.record("StatefulSet")

    def scaled(recording, replicas):
        return recording.first(where=lambda found: found["spec"]["replicas"] == replicas).version

    stack.update(suspend=True).wait_state("SUSPEND_COMPLETE")
    assert scaled(webs, 0) < scaled(databases, 0)
    assert cluster.get("CronJob", "nightly")["spec"]["suspend"] is True
    cluster.eventually(lambda: not cluster.list("Pod"))
    cluster.patch("ConfigMap", "config", EDIT)
    webs, databases = cluster.record("Deployment"), cluster.record("StatefulSet")

    stack.update(suspend=False).wait_state("RESUME_COMPLETE")
    ready = databases.first(where=lambda found: found["status"].get("readyReplicas"))
    assert ready.version < scaled(webs, 2)
    assert cluster.get("CronJob", "nightly")["spec"]["suspend"] is False
    assert len(cluster.list("Pod")) == 4
    wait_repaired(cluster, "config")
    stack.act("check").wait_state("CHECK_COMPLETE")


def test_a_change_made_while_suspended_waits_for_the_resume(cluster):
    stack = cluster.stack("app", {"web": deployment(name="web")})
    stack.wait_state("CREATE_COMPLETE")
    stack.update({"web": deployment(name="web", replicas=2)}, suspend=True)
    stack.wait_state("SUSPEND_COMPLETE")
    assert cluster.get("Deployment", "web")["spec"]["replicas"] == 0
    assert not is_true(stack.get(), "Ready")
    stack.update(suspend=False).wait_state("UPDATE_COMPLETE")
    assert cluster.get("Deployment", "web")["status"]["availableReplicas"] == 2


def test_an_update_goes_through_once_a_strangers_object_is_gone(cluster):
    stack = cluster.stack("app", {"it": config_map(name="it")}, driftPolicy="report")
    stack.wait_state("CREATE_COMPLETE")
    cluster.delete("ConfigMap", "it")
    cluster.create(config_map({"key": "theirs"}, name="it")["properties"])
    stack.update({"it": config_map({"key": "new"}, name="it")})
    assert "belongs to no Stack" in failure(stack, "UPDATE_FAILED")
    cluster.delete("ConfigMap", "it")
    stack.act("retry").wait_state("UPDATE_COMPLETE")
    assert cluster.get("ConfigMap", "it")["data"] == {"key": "new"}


def test_a_suspension_keeps_the_claims_that_scaling_down_would_delete(cluster):
    retention = "persistentVolumeClaimRetentionPolicy"

    def resources(**policy):
        return {"db": stateful_set(name="db", storage="1Gi", spec={retention: policy})}

    def when_scaled():
        return cluster.get("StatefulSet", "db")["spec"][retention]["whenScaled"]

    stack = cluster.stack("app", resources(whenDeleted="Retain", whenScaled="Delete"))
    stack.wait_state("CREATE_COMPLETE")
    before = cluster.get("PersistentVolumeClaim", "data-db-0")
    stack.update(suspend=True).wait_state("SUSPEND_COMPLETE")
    assert when_scaled() == "Retain"
    stack.update(suspend=False).wait_state("RESUME_COMPLETE")
    assert uid(cluster.get("PersistentVolumeClaim", "data-db-0")) == uid(before)
    assert when_scaled() == "Delete"

    stack.update(resources(whenDeleted="Retain")).wait_state("UPDATE_COMPLETE")
    assert when_scaled() == "Retain"


@pytest.mark.parametrize(("image", "state"), [("app:1", "RESUME"), ("app:2", "UPDATE")])
def test_resuming_repairs_what_the_workloads_need(cluster, image, state):
    def resources(image):
        web = deployment(image=image, config={"get_resource": "config"})
        return {"config": config_map(name="config"), "web": web}

    stack = cluster.stack("app", resources("app:1"))
    stack.wait_state("CREATE_COMPLETE")
    stack.update(suspend=True).wait_state("SUSPEND_COMPLETE")
    cluster.delete("ConfigMap", "config")
    stack.update(resources(image), suspend=False).wait_state(f"{state}_COMPLETE")


def test_rollout_undo_does_not_bring_back_an_old_suspension(cluster):
    def resources(image):
        return {"web": deployment(name="web", image=image, ignore_fields=["spec.replicas"])}

    def suspend_and_resume():
        stack.update(suspend=True).wait_state("SUSPEND_COMPLETE")
        stack.update(suspend=False).wait_state("RESUME_COMPLETE")

    def scaled(found):
        status = found["status"]
        seen = status["observedGeneration"] == found["metadata"]["generation"]
        return seen and status["replicas"] == found["spec"]["replicas"]

    stack = cluster.stack("app", resources("app:1"))
    stack.wait_state("CREATE_COMPLETE")
    suspend_and_resume()
    cluster.patch("Deployment", "web", {"spec": {"replicas": 2}})
    stack.update(resources("app:2")).wait_state("UPDATE_COMPLETE")
    cluster.kubectl("rollout", "undo", "deployment/web")
    cluster.eventually(lambda: "DriftRepaired" in reasons(cluster, "app.web"))
    # The Deployment looks rolled out until the old ReplicaSet reports the Pod that the undo began.
    cluster.wait("Deployment", "web", scaled)
    cluster.eventually(lambda: all(map(scaled, cluster.list("ReplicaSet"))))
    cluster.kubectl("rollout", "status", "deployment/web")
    stack.act("check").wait_state("CHECK_COMPLETE")
    suspend_and_resume()
    assert cluster.get("Deployment", "web")["spec"]["replicas"] == 2
