"""Deleting a Stack in every way that Kubernetes offers."""

import pytest

from tests.support.manifests import config_map, deployment, kubernetes_object, secret
from tests.support.objects import OWNER, failure, names, uid, wait_reason


def own_objects(cluster):
    return cluster.list("StackResource") + cluster.list("Secret", "hearth.dev/purpose")


@pytest.mark.parametrize("cascade", ["foreground", "background"])
def test_deletion_goes_in_reverse_order_across_scopes(cluster, cascade):
    cluster.grant_cluster_admin()
    elsewhere, role = cluster.new_namespace(), cluster.namespace
    stack = cluster.stack(
        "app",
        {
            "role": kubernetes_object("rbac.authorization.k8s.io/v1", "ClusterRole", {}, name=role),
            "far": config_map(name="far", metadata={"namespace": elsewhere}, depends_on="role"),
            "kept": config_map(name="kept", deletion_policy="Retain", depends_on="far"),
            "web": deployment(name="web", config={"get_resource": "kept"}),
        },
    )
    stack.wait_state("CREATE_COMPLETE")
    recordings = [
        cluster.record("Pod"),
        cluster.record("Deployment"),
        cluster.record("ConfigMap", namespace=elsewhere),
        cluster.record("ClusterRole", {"hearth.dev/namespace": cluster.namespace}),
    ]
    stack.delete(cascade)
    versions = [recording.first("DELETED").version for recording in recordings]
    assert versions == sorted(versions)
    assert OWNER not in cluster.get("ConfigMap", "kept")["metadata"].get("annotations", {})
    assert own_objects(cluster) == []


def test_a_stack_with_a_broken_template_is_deleted_from_what_was_recorded(cluster):
    chain = {
        "m": config_map(name="m"),
        "z": config_map({"peer": {"get_resource": "m"}}, name="z"),
        "a": config_map(name="a", depends_on="z", metadata={"finalizers": ["example.com/hold"]}),
    }
    stack = cluster.stack("app", chain)
    stack.wait_state("CREATE_COMPLETE")
    failure(stack.update(template="{broken"), "UPDATE_FAILED", "InvalidTemplate")
    changes = cluster.record("ConfigMap")

    wait_reason(stack.delete(wait=False), "it waits for the finalizers example.com/hold")
    assert names(cluster, "ConfigMap", stack) == ["a", "m", "z"]
    cluster.patch("ConfigMap", "a", {"metadata": {"finalizers": None}})
    cluster.wait_gone("Stack", "app")
    changes.first("DELETED", "m")
    assert [each.name for each in changes.changes if each.type == "DELETED"] == ["a", "z", "m"]


@pytest.mark.parametrize("way", ["abandon", "orphan"])
def test_abandoning_releases_every_object(cluster, way):
    stack = cluster.stack("app", {"a": config_map(name="a"), "b": secret(name="b", depends_on="a")})
    stack.wait_state("CREATE_COMPLETE")
    before = {("ConfigMap", "a"): None, ("Secret", "b"): None}
    before = {key: uid(cluster.get(*key)) for key in before}
    if way == "abandon":
        cluster.annotate("Stack", "app", {"hearth.dev/abandon": "true"})
    stack.delete("orphan" if way == "orphan" else "background")
    for key, old in before.items():
        metadata = cluster.get(*key)["metadata"]
        assert metadata["uid"] == old
        assert not metadata.get("labels")
        assert not metadata.get("annotations")
    assert own_objects(cluster) == []


def test_a_namespace_finishes_deleting_under_its_stacks(cluster):
    resources = {
        "config": config_map(hooks=["pre-delete"]),
        "password": secret(depends_on="config"),
    }
    cluster.stack("app", resources).wait_state("CREATE_COMPLETE")
    stuck = cluster.stack("stuck", {"web": deployment(image="app:missing")})
    stuck.wait_resource("web", "CREATE_IN_PROGRESS")
    cluster.delete("Namespace", cluster.namespace)
    cluster.wait_gone("Namespace", cluster.namespace, timeout=180)
    assert own_objects(cluster) == []


def test_an_object_that_lost_its_labels_is_still_seen_to_go(cluster):
    stack = cluster.stack("app", {"it": config_map(name="it")}, driftPolicy="ignore")
    stack.wait_state("CREATE_COMPLETE")
    held = {"labels": None, "finalizers": ["example.com/hold"]}
    cluster.patch("ConfigMap", "it", {"metadata": held})
    wait_reason(stack.delete(wait=False), "example.com/hold")
    cluster.patch("ConfigMap", "it", {"metadata": {"finalizers": None}})
    cluster.wait_gone("Stack", "app")
    assert cluster.get("ConfigMap", "it") is None
