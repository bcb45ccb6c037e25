"""Objects outlive changes to the CustomResourceDefinition or Namespace that holds them."""

import json

import pytest

from tests.support.manifests import config_map, kubernetes_object
from tests.support.templates import hot, nested
from tests.support.updates import created, fake_resource, uid


@pytest.fixture
def group(cluster):
    cluster.grant_cluster_admin()
    name = f"{cluster.namespace}.example.com"
    yield name
    cluster.kubectl("delete", "crd", f"widgets.{name}", "--wait=false", check=False)


@pytest.fixture
def space(cluster):
    cluster.grant_cluster_admin()
    name = f"{cluster.namespace}-made"
    yield name
    cluster.kubectl("delete", "namespace", name, "--wait=false", check=False)


def filled(space, **keys):
    return {
        "space": kubernetes_object("v1", "Namespace", {}, name=space),
        "data": config_map(name="data", metadata={"namespace": space}, **keys),
    }


def stands(cluster, space):
    found = cluster.get("Namespace", space)
    return found is not None and "deletionTimestamp" not in found["metadata"]


def definition(group, *served, withdrawn=(), **keys):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [
        {"name": each, "served": each in served, "storage": each == "v1", "schema": schema}
        for each in (*served, *withdrawn)
    ]
    names = {"kind": "Widget", "plural": "widgets"}
    body = {"spec": {"group": group, "scope": "Namespaced", "names": names, "versions": versions}}
    kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
    return kubernetes_object(*kind, body, name=f"widgets.{group}", **keys)


def widget(group, version, spec=None, **keys):
    body = {"spec": spec or {"size": 1}}
    return kubernetes_object(f"{group}/{version}", "Widget", body, name="one", **keys)


def live_widget(cluster, group):
    path = f"/apis/{group}/v1/namespaces/{cluster.namespace}/widgets/one"
    return cluster.api.client.request("GET", path)


def test_an_object_is_not_taken_for_missing_when_its_version_is_withdrawn(cluster, group):
    cluster.apply(definition(group, "v1", "v2")["properties"])
    stack = cluster.stack("app", {"widget": widget(group, "v2")})
    stack.wait_state("CREATE_COMPLETE")
    stack.update({"widget": widget(group, "v2", {"size": 2}, failed_when="true")})
    stack.wait_state("UPDATE_FAILED")
    before = live_widget(cluster, group)
    cluster.apply(definition(group, "v1", withdrawn=["v2"])["properties"])
    stack.update({"widget": widget(group, "v1")}).wait_state("UPDATE_COMPLETE")
    assert uid(live_widget(cluster, group)) == uid(before)


def test_a_rollback_takes_back_a_version_that_an_object_had_moved_to(cluster, group):
    def resources(*versions):
        user = widget(group, versions[-1], {"size": len(versions)}, depends_on="kind")
        return {"kind": definition(group, *versions), "widget": user}

    stack = created(cluster, resources("v1"), rollbackOnFailure=True)
    before = live_widget(cluster, group)
    stack.update(resources("v1", "v2") | {"bad": fake_resource(fail=True, depends_on="widget")})
    stack.wait_state("ROLLBACK_COMPLETE")
    after = live_widget(cluster, group)
    assert (uid(after), after["spec"]) == (uid(before), before["spec"])


def test_a_definition_and_a_namespace_stay_while_the_template_has_objects_in_them(cluster, group):
    space = f"{cluster.namespace}-made"
    inside = {
        "widget": widget(group, "v1"),
        "data": config_map(name="data", metadata={"namespace": space}),
    }
    around = {
        "kind": definition(group, "v1"),
        "space": kubernetes_object("v1", "Namespace", {}, name=space),
    }
    stack = created(cluster, around | inside)
    stack.update(inside).wait_state("UPDATE_COMPLETE")
    assert live_widget(cluster, group)
    assert cluster.get("ConfigMap", "data", namespace=space)
    assert "annotations" not in cluster.get("Namespace", space)["metadata"]
    cluster.delete("Namespace", space)


@pytest.mark.parametrize("order", [{}, {"depends_on": ["kind", "space"]}], ids=["at once", "after"])
def test_a_definition_and_a_namespace_stay_with_what_is_retained_in_them(cluster, group, order):
    space, keys = f"{cluster.namespace}-made", {"deletion_policy": "Retain", **order}
    resources = {
        "kind": definition(group, "v1"),
        "space": kubernetes_object("v1", "Namespace", {}, name=space),
        "widget": widget(group, "v1", **keys),
        "data": config_map(name="data", metadata={"namespace": space}, **keys),
    }
    created(cluster, resources).delete()
    assert live_widget(cluster, group)
    assert cluster.get("ConfigMap", "data", namespace=space)
    left = cluster.get("Namespace", space)["metadata"]
    assert "deletionTimestamp" not in left
    assert "hearth.dev/owner" not in left.get("annotations", {})
    cluster.delete("Namespace", space)


def test_a_definition_goes_together_with_its_objects(cluster, group):
    stack = created(cluster, {"kind": definition(group, "v1"), "widget": widget(group, "v1")})
    stack.update({}).wait_state("UPDATE_COMPLETE")
    assert cluster.get("CustomResourceDefinition", f"widgets.{group}") is None


def test_rejecting_a_change_to_a_meaningless_namespace_keeps_the_object(cluster, group):
    stack = created(cluster, {"kind": definition(group, "v1", metadata={"namespace": "other"})})
    before = cluster.get("CustomResourceDefinition", f"widgets.{group}")
    stack.update({"kind": definition(group, "v1", recreate=True, hooks=["verify"])})
    stack.wait_hook("kind", "verify")
    stack.reject("kind", "verify").wait_state("UPDATE_FAILED")
    assert uid(cluster.get("CustomResourceDefinition", f"widgets.{group}")) == uid(before)


def test_a_field_that_was_set_under_another_version_can_be_removed_after_adoption(cluster, group):
    cluster.apply(definition(group, "v1", "v2")["properties"])
    both = {"size": 1, "debug": True}
    cluster.apply(widget(group, "v1", both)["properties"], manager="kustomize-controller")
    stack = created(cluster, {"widget": widget(group, "v2", both, adopt=True)})
    stack.update({"widget": widget(group, "v2", adopt=True)}).wait_state("UPDATE_COMPLETE")
    assert live_widget(cluster, group)["spec"] == {"size": 1}


def test_dropping_a_stored_version_names_the_harmless_way_out(cluster, group):
    stack = created(cluster, {"kind": definition(group, "v1")})
    changed = definition(group, "v2")
    changed["properties"]["spec"]["versions"][0]["storage"] = True
    stack.update({"kind": changed}).wait_state("UPDATE_FAILED")
    assert "`served: false`" in stack.condition("Ready")["message"]


@pytest.mark.parametrize(
    "keys", [{"deletion_policy": "Retain", "depends_on": "space"}, {}], ids=["retained", "not"]
)
def test_a_retained_nested_stack_that_stays_has_no_say_over_its_namespace(cluster, space, keys):
    members = filled(space, **keys) | {"user": fake_resource(depends_on="data")}
    inner = {"inner": nested("inner.yaml", deletion_policy="Retain")}
    stack = created(cluster, inner, files={"inner.yaml": hot(members)})
    stack.update(files={"inner.yaml": hot({})}).wait_state("UPDATE_COMPLETE")
    assert stands(cluster, space) == bool(keys)


@pytest.mark.parametrize("name", ["data", "renamed"])
def test_a_namespace_stays_with_an_object_that_has_become_external(cluster, space, name):
    resources = filled(space)
    stack = created(cluster, resources)
    reader = config_map(metadata={"namespace": space}, external_id="data")
    stack.update({"space": resources["space"], name: reader}).wait_state("UPDATE_COMPLETE")
    stack.delete()
    assert stands(cluster, space)


def test_an_object_that_was_only_ever_read_does_not_keep_a_namespace(cluster, space):
    stack = created(cluster, resources := filled(space))
    cluster.apply(config_map(name="theirs")["properties"], namespace=space)
    reader = config_map(metadata={"namespace": space}, external_id="theirs")
    stack.update(resources | {"reader": reader}).wait_state("UPDATE_COMPLETE")
    stack.delete()
    assert not stands(cluster, space)


def test_a_namespace_stays_for_a_retain_that_no_update_has_reached(cluster, space):
    user = {"user": fake_resource(depends_on="data")}
    stack = created(cluster, filled(space) | user)
    kept = filled(space, deletion_policy="Retain", depends_on="bad")
    stack.update(kept | user | {"bad": fake_resource(fail=True)}).wait_state("UPDATE_FAILED")
    stack.delete()
    assert stands(cluster, space)


def test_an_edit_of_a_definitions_schema_is_repaired(cluster, group):
    cluster.stack("app", {"kind": definition(group, "v1")}).wait_state("CREATE_COMPLETE")
    name, path = f"widgets.{group}", "/spec/versions/0/schema/openAPIV3Schema"
    wanted = cluster.get("CustomResourceDefinition", name)["spec"]
    edit = json.dumps([{"op": "replace", "path": path, "value": {"type": "object"}}])
    cluster.kubectl("patch", "crd", name, "--type=json", "-p", edit)
    found = cluster.wait("CustomResourceDefinition", name, lambda each: each["spec"] == wanted)
    assert found["metadata"]["generation"] == 3
