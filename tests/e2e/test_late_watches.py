"""Each kind comes by its own watch, so the operator may learn of changes out of order."""

import contextlib
import json
import signal

import pytest

from tests.support.manifests import config_map, job, kubernetes_object
from tests.support.objects import failure, let_pods_start, wait_degraded
from tests.support.providers import PROPERTIES, RemoteType, answer, standing_request
from tests.support.updates import (
    HOOKS,
    MARK,
    backing,
    created,
    mark,
    next_hook,
    physical_id,
    wait_work,
)


@pytest.fixture
def operator(cluster, operators, proxy):
    cluster.operator.start(through=proxy)
    return cluster.operator


@contextlib.contextmanager
def paused(operator):
    operator.process.send(signal.SIGSTOP)
    try:
        yield
    finally:
        operator.process.send(signal.SIGCONT)


def test_a_retry_sees_a_mark(cluster, operator, proxy):
    stack = created(cluster, {"config": config_map()})
    before = physical_id(stack, "config")
    proxy.silence("stackresources")
    mark(stack, "config")
    stack.act("retry").wait_state("UPDATE_COMPLETE")
    assert physical_id(stack, "config") != before


def orphan(stack):
    """Returns when the garbage collector has done its part."""
    stack.delete("orphan", wait=False)
    stack.wait(lambda found: "orphan" not in found["metadata"]["finalizers"])


def test_orphaning_keeps_the_objects(cluster, operator, proxy):
    stack = created(cluster, {"a": config_map(name="a")})
    proxy.silence("stackresources")
    with paused(operator):
        orphan(stack)
    cluster.wait_gone("Stack", "app")
    assert cluster.get("ConfigMap", "a")


def test_orphaning_keeps_the_objects_if_the_collector_missed_a_resource(cluster, operator):
    stack = created(cluster, {"a": config_map(name="a"), "b": config_map(name="b")})
    owners = {"ownerReferences": stack.resource("b")["metadata"]["ownerReferences"]}
    with paused(operator):
        orphan(stack)
        cluster.patch("StackResource", "app.b", {"metadata": owners})  # As if made just now.
    cluster.wait_gone("Stack", "app")
    assert cluster.get("ConfigMap", "a")
    assert cluster.get("ConfigMap", "b")


def test_a_new_label_does_not_rerun_a_job_that_has_just_been_removed(cluster, operator, proxy):
    stack = created(cluster, {"task": job(name="task")})
    proxy.silence("jobs")
    cluster.delete("Job", "task")
    stack.update({"task": job(name="task", metadata={"labels": {"team": "shop"}})}, timeout="20s")
    stack.wait_state("UPDATE_COMPLETE")
    assert cluster.get("Job", "task") is None


def test_a_timed_out_job_that_succeeds_and_expires_is_not_run_again(cluster, operator, proxy):
    spec = {"ttlSecondsAfterFinished": 0}
    task = job(name="task", waiting="ContainerCreating", timeout="1s", spec=spec)
    stack = cluster.stack("app", {"task": task})
    failure(stack, "CREATE_FAILED", "TimedOut")
    cluster.eventually(lambda: [c for c in proxy.calls if c.watch and c.plural == "jobs"])
    with paused(operator):
        let_pods_start(cluster, "job")
        cluster.wait_gone("Job", "task")
    stack.wait_resource("task", lambda found: found["status"]["current"]["finished"])
    stack.act("retry").wait_state("UPDATE_COMPLETE")
    assert cluster.get("Job", "task") is None


def test_a_retry_reads_what_an_external_object_holds_now(cluster, operator, proxy):
    cluster.apply(config_map({"key": "old"}, name="theirs")["properties"])
    read = kubernetes_object("v1", "ConfigMap", {}, external_id="theirs")
    reader = config_map({"key": {"get_attr": ["read", "data", "key"]}})
    stack = created(cluster, {"read": read, "reader": reader})
    proxy.silence("configmaps")
    cluster.patch("ConfigMap", "theirs", {"data": {"key": "new"}})
    stack.act("retry").wait_state("UPDATE_COMPLETE")
    assert backing(stack, "reader")["data"] == {"key": "new"}


def test_a_deletion_keeps_what_a_source_has_just_retained(cluster, operator, proxy):
    def put_file(**keys):
        resources = {"data": config_map(name="data", **keys)}
        text = json.dumps({"heat_template_version": "2021-04-16", "resources": resources})
        cluster.apply(config_map({"inner.yaml": text}, name="files")["properties"])

    put_file()
    proxy.silence("configmaps")
    sources = [{"configMapRef": {"name": "files"}}]
    stack = created(cluster, {"inner": {"type": "inner.yaml"}}, filesFrom=sources)
    with paused(operator):
        put_file(deletion_policy="Retain")
        stack.delete(wait=False)
    cluster.wait_gone("Stack", "app")
    assert cluster.get("ConfigMap", "data")


def test_an_approval_does_not_overtake_the_next_breakpoint(cluster, operator, proxy):
    resources = {"a": config_map(hooks=["post-create"]), "b": config_map(name="b", depends_on="a")}
    stack = cluster.stack("app", resources)
    token = next_hook(stack)["token"]
    proxy.silence("stacks")
    cluster.annotate("Stack", "app", {HOOKS: "b=pre-create"})
    stack.approve("a", token)
    assert next_hook(stack, [token])
    assert cluster.get("ConfigMap", "b") is None


def test_an_approval_does_not_overtake_a_retain(cluster, operator, proxy):
    stack = created(cluster, {"a": config_map(name="a", hooks=["pre-delete"])})
    stack.delete(wait=False)
    token = next_hook(stack)["token"]
    proxy.silence("stacks")
    stack.update({"a": config_map(name="a", hooks=["pre-delete"], deletion_policy="Retain")})
    stack.approve("a", token)
    again = next_hook(stack, [token])
    assert cluster.get("ConfigMap", "a")
    stack.approve("a", again["token"])
    cluster.wait_gone("Stack", "app")
    assert cluster.get("ConfigMap", "a")


def test_an_update_sees_a_mark(cluster, operator, proxy):
    stack = created(cluster, {"config": config_map()})
    before = physical_id(stack, "config")
    proxy.silence("stackresources")
    watched = cluster.record("StackResource")
    mark(stack, "config")
    watched.first(where=lambda found: MARK in found["metadata"].get("annotations", {}))
    stack.update(timeout="5m").wait_state("UPDATE_COMPLETE")
    assert physical_id(stack, "config") != before


def known_type(cluster, operator, proxy):
    """One that the operator has listed, and will hear no more of."""
    thing = RemoteType(cluster)
    operator.stop()
    proxy.silence("resourcetypes")
    operator.start(through=proxy)
    return thing


def change_property(thing, cluster, name, schema):
    thing.manifest["spec"]["properties"] = PROPERTIES | {name: schema}
    cluster.apply(thing.manifest)


def test_a_new_stack_may_use_a_property_that_its_type_has_just_gained(cluster, operator, proxy):
    thing = known_type(cluster, operator, proxy)
    change_property(thing, cluster, "size", {"type": "integer"})
    stack = cluster.stack("app", {"thing": thing(size=2)})
    stack.wait(lambda found: found["status"]["traversal"]["phase"] != "Preparing")
    assert stack.status["state"] == "CREATE_IN_PROGRESS"
    assert standing_request(stack, "CREATE")["properties"]["size"] == 2


def test_a_thing_is_not_replaced_for_what_its_type_has_just_allowed(cluster, operator, proxy):
    thing = known_type(cluster, operator, proxy)
    stack = cluster.stack("app", {"thing": thing(zone="a")})
    answer(stack, standing_request(stack, "CREATE"), physicalId="first")
    stack.wait_state("CREATE_COMPLETE")
    change_property(thing, cluster, "zone", {"type": "string", "updateAllowed": True})
    stack.update({"thing": thing(zone="b")})
    asked = stack.wait_resource("thing", lambda found: found["status"]["request"])
    assert asked["status"]["request"]["action"] == "UPDATE"


def test_an_edit_is_not_repaired_once_the_stack_says_so(cluster, operator, proxy):
    stack = created(cluster, {"a": config_map(name="a")})
    proxy.silence("stacks")
    stack.update(driftPolicy="report")
    cluster.patch("ConfigMap", "a", {"data": {"key": "by hand"}})
    cluster.eventually(lambda: [e for e in cluster.events("app.a") if "Drift" in e["reason"]])
    assert cluster.get("ConfigMap", "a")["data"] == {"key": "by hand"}
    wait_degraded(stack, "Drifted")


def test_a_job_that_ends_and_expires_just_before_an_update_is_not_run_again(
    cluster, operator, proxy
):
    task = job(name="task", waiting="ContainerCreating", spec={"ttlSecondsAfterFinished": 0})
    stack = cluster.stack("app", {"task": task})
    wait_work(stack, "task", "Job task")
    cluster.eventually(lambda: [c for c in proxy.calls if c.watch and c.plural == "jobs"])
    proxy.silence("jobs")
    let_pods_start(cluster, "job")
    cluster.wait_gone("Job", "task")
    stack.update(timeout="5m")
    stack.wait_resource(
        "task", lambda found: found["status"]["order"] == 2 and found["status"]["work"]["waiting"]
    )
    assert cluster.get("Job", "task") is None
    proxy.clear()
    proxy.cut_watches()
    stack.wait_state("UPDATE_COMPLETE")
    assert cluster.get("Job", "task") is None
