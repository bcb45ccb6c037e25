"""The stand-in for the node lets the real controllers do their work."""

import ipaddress

import pytest

from tests.support import manifests
from tests.support.conditions import condition, is_true


def apply(cluster, resource):
    return cluster.apply(resource["properties"])


def ready(found):
    return is_true(found, "Ready")


def waiting(pod):
    return pod["status"]["containerStatuses"][0]["state"]["waiting"]


def rolled_out(found):
    status, wanted = found["status"], found["spec"]["replicas"]
    counts = status["replicas"], status["updatedReplicas"], status["readyReplicas"]
    return status["observedGeneration"] == found["metadata"]["generation"] and {*counts} == {wanted}


def test_a_deployment_rolls_out_and_its_old_pods_go(cluster):
    pods = cluster.record("Pod")
    apply(cluster, manifests.deployment(name="web"))
    cluster.wait("Deployment", "web", rolled_out)
    old = pods.first("ADDED").name

    apply(cluster, manifests.deployment(name="web", image="app:2"))

    cluster.wait("Deployment", "web", rolled_out)
    new_is_ready = pods.first(where=lambda pod: pod["metadata"]["name"] != old and ready(pod))
    assert new_is_ready.version < pods.first("DELETED", old).version


def test_a_stateful_set_gets_volumes_that_grow_and_go_with_their_claims(cluster):
    apply(cluster, manifests.stateful_set(name="db", storage="1Gi"))
    cluster.wait("StatefulSet", "db", rolled_out)
    larger = {"spec": {"resources": {"requests": {"storage": "2Gi"}}}}
    claim = cluster.patch("PersistentVolumeClaim", "data-db-0", larger)
    cluster.wait(
        "PersistentVolumeClaim", "data-db-0", lambda c: c["status"]["capacity"]["storage"] == "2Gi"
    )

    cluster.delete("StatefulSet", "db", cascade="foreground")
    cluster.wait_gone("StatefulSet", "db")
    cluster.delete("PersistentVolumeClaim", "data-db-0")

    cluster.wait_gone("PersistentVolume", claim["spec"]["volumeName"])


@pytest.mark.parametrize(
    ("options", "outcome"),
    [
        ({}, "Complete"),
        ({"exit_code": 3}, "Failed"),
        ({"exit_code": 3, "restart_policy": "OnFailure", "spec": {"backoffLimit": 2}}, "Failed"),
    ],
)
def test_a_job_ends_as_told(cluster, options, outcome):
    apply(cluster, manifests.job(name="task", **options))
    job = cluster.wait("Job", "task", lambda j: is_true(j, "Complete") or is_true(j, "Failed"))
    assert is_true(job, outcome)


def test_a_delayed_task_runs_before_it_ends(cluster):
    pods = cluster.record("Pod")
    apply(cluster, manifests.pod(name="task", restart_policy="Never", delay=600, exit_code=7))
    pods.first(where=lambda pod: pod["status"]["phase"] == "Running")

    cluster.annotate("Pod", "task", {"local.hearth.dev/delay": "0.5"})

    failed = pods.first(where=lambda pod: pod["status"]["phase"] == "Failed").object
    assert failed["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 7


def test_a_pod_is_held_for_as_long_as_it_is_annotated(cluster):
    apply(cluster, manifests.pod(name="held", waiting="ImagePullBackOff"))
    assert waiting(cluster.wait("Pod", "held", waiting))["reason"] == "ImagePullBackOff"

    cluster.annotate("Pod", "held", {"local.hearth.dev/waiting": None})
    cluster.wait("Pod", "held", ready)

    cluster.annotate("Pod", "held", {"local.hearth.dev/waiting": "CrashLoopBackOff"})
    assert not ready(cluster.wait("Pod", "held", waiting))


def test_a_pod_waits_for_each_thing_that_it_needs(cluster):
    apply(cluster, manifests.pod(name="needy", claim="data", config="settings", secret="keys"))
    pod = cluster.wait("Pod", "needy", lambda pod: condition(pod, "PodScheduled"))
    assert 'persistentvolumeclaim "data" not found' in condition(pod, "PodScheduled")["message"]

    apply(cluster, manifests.claim(name="data"))
    cluster.wait(
        "Pod", "needy", lambda p: waiting(p)["message"] == 'configmap "settings" not found'
    )
    apply(cluster, manifests.config_map(name="settings"))
    cluster.wait("Pod", "needy", lambda p: waiting(p)["message"] == 'secret "keys" not found')
    apply(cluster, manifests.secret(name="keys"))

    cluster.wait("Pod", "needy", ready)


def test_only_an_immediate_claim_is_bound_without_a_pod(cluster):
    apply(cluster, manifests.claim(name="lazy"))
    apply(cluster, manifests.claim(name="eager", spec={"storageClassName": cluster.namespace}))
    body = {"provisioner": "example.com/disks", "volumeBindingMode": "Immediate"}
    kind = "storage.k8s.io/v1", "StorageClass"
    apply(cluster, manifests.kubernetes_object(*kind, body, name=cluster.namespace))

    cluster.wait("PersistentVolumeClaim", "eager", lambda c: c["status"]["phase"] == "Bound")
    assert cluster.get("PersistentVolumeClaim", "lazy")["status"]["phase"] == "Pending"


def test_a_load_balancer_gets_a_documentation_address(cluster):
    apply(cluster, manifests.service(name="front", type="LoadBalancer"))
    found = cluster.wait("Service", "front", lambda s: s["status"]["loadBalancer"]["ingress"])
    address = ipaddress.ip_address(found["status"]["loadBalancer"]["ingress"][0]["ip"])
    assert address in ipaddress.ip_network("203.0.113.0/24")


def test_the_account_hearth_administers_its_namespace_only(cluster):
    account = cluster.kubeconfig_for("hearth")

    def may(*question):
        answer = cluster.kubectl("auth", "can-i", *question, kubeconfig=account, check=False)
        return answer.stdout.startswith("yes")

    assert may("create", "deployments")
    assert may("create", "stacks.hearth.dev")
    assert not may("get", "secrets", "--namespace=kube-system")
    cluster.grant_cluster_admin()
    assert may("get", "secrets", "--namespace=kube-system")
