"""The examples of other controllers, each under the namespace-only account that it ships with."""

import json
import signal
import sys

import pytest
import yaml

from tests.support.operators import SHARD_LABEL
from tests.support.programs import EXAMPLES, apply_file, example_account, gateway, running, token_of


def example_stack(cluster, example):
    manifest = yaml.safe_load((EXAMPLES / example / "stack.yaml").read_text())
    return cluster.existing_stack(manifest["metadata"]["name"]).apply(manifest)


@pytest.mark.timeout(400)
def test_a_bay_mirrors_its_stack(cluster):
    here = EXAMPLES / "bay"
    apply_file(cluster, here / "crd.yaml")
    cluster.operator.start_once()
    manifest = yaml.safe_load((here / "bay.yaml").read_text())
    if cluster.operator.shard:
        manifest["metadata"]["labels"] = {SHARD_LABEL: cluster.operator.shard}

    def settled(**spec):
        manifest["spec"].update(spec)
        generation = cluster.apply(manifest)["metadata"]["generation"]

        def ended(found):
            status = found["status"]
            return status["observedGeneration"] == generation and "PROGRESS" not in status["state"]

        return cluster.wait("Bay", "demo", ended)["status"]

    bay = cluster.apply(manifest)
    kopf = [sys.executable, "-m", "kopf", "run", "--standalone", "-n", cluster.namespace]
    account = example_account(cluster, "bay")
    with running(cluster, [*kopf, here / "controller.py"], account, until="authentication has fin"):
        status, stack = settled(), cluster.existing_stack("bay-demo")
        assert (status["state"], status["outputs"]) == ("CREATE_COMPLETE", stack.outputs)
        assert len(status["outputs"]["nodes"]) == 2
        assert stack.get()["metadata"]["ownerReferences"][0]["uid"] == bay["metadata"]["uid"]

        status = settled(nodeCount=0)
        assert (status["state"], status["cause"]) == ("UPDATE_FAILED", "InvalidTemplate")
        assert "node_count" in status["message"]

        assert "spec.timeout" in settled(timeout="soon")["message"]

        cluster.annotate("Stack", "bay-demo", {"hearth.dev/hooks": "nodes.*=pre-create"})
        status = settled(nodeCount=3, timeout="2s")
        assert status["cause"] == "TimedOut"
        assert "timed out after 2s" in status["message"]

        cluster.annotate("Stack", "bay-demo", {"hearth.dev/hooks": None})
        status = settled(timeout="10m")
        assert (status["state"], status.get("cause")) == ("UPDATE_COMPLETE", None)
        assert len(status["outputs"]["nodes"]) == 3

        cluster.delete("Bay", "demo")
        cluster.wait_gone("Bay", "demo")
        assert (stack.get(), cluster.list("Pod")) == (None, [])


def members(endpoint_slice):
    return {each["targetRef"]["name"] for each in endpoint_slice.get("endpoints") or []}


@pytest.mark.timeout(400)
def test_a_load_balancer_never_points_at_a_deleted_member_or_drops_below_its_minimum(cluster):
    here = EXAMPLES / "load-balancer"
    apply_file(cluster, here / "service.yaml")
    pods, slices = cluster.record("Pod"), cluster.record("EndpointSlice")
    account = example_account(cluster, "load-balancer")

    def controller(drain):
        command = [sys.executable, here / "controller.py", "--drain", drain]
        return running(cluster, command, account, until="answering")

    def serving():
        return members(cluster.get("EndpointSlice", "site"))

    stack = example_stack(cluster, "load-balancer")
    with controller(drain=3600):
        first = set(stack.wait_state("CREATE_COMPLETE")["outputs"]["servers"])
        assert serving() == first
        stack.update(values={"release": "2", "count": 3})
        cluster.wait("EndpointSlice", "site", lambda found: len(members(found)) == 2)
    with controller(drain=0) as process:  # The first was killed while a member drained.
        second = set(stack.wait_state("UPDATE_COMPLETE", timeout=200)["outputs"]["servers"])
        assert serving() == second
        assert not first & second

        # It hears of a hook only after the update was cancelled, so its approval is refused.
        process.send(signal.SIGSTOP)
        stack.update(values={"release": "3", "count": 3}).wait_hook("servers.0", "pre-update")
        stack.act("cancel").wait_state("UPDATE_FAILED")
        process.send(signal.SIGCONT)
        process.wait_for_line("the wait had ended")
        cluster.wait("EndpointSlice", "site", lambda found: members(found) == second)

        status = stack.update(values={"release": "2", "count": 1}).wait_state("UPDATE_FAILED")
        assert "fewer than 2 members" in status["history"][-1]["message"]
        closing = int(stack.get()["metadata"]["resourceVersion"])
        stack.delete()

    for name in first | second:
        pods.first("DELETED", name)
    slices.first(where=lambda found: not members(found) and _version(found) > closing)
    pool, gone, full = set(), set(), False
    for change in sorted(pods.changes + slices.changes, key=lambda each: each.version):
        if change.object["kind"] == "EndpointSlice":
            pool = members(change.object)
            full = full or len(pool) == 3
            assert len(pool) >= 2 or not full or change.version > closing
        elif change.type == "DELETED" or change.object["metadata"].get("deletionTimestamp"):
            gone.add(change.name)
        assert not pool & gone
    assert full


def _version(found):
    return int(found["metadata"]["resourceVersion"])


def test_an_alert_gets_one_member_replaced_once(cluster):
    stack = example_stack(cluster, "alarm")
    token = token_of(example_account(cluster, "alarm"))
    payload = json.loads((EXAMPLES / "alarm" / "alert.json").read_text())

    def send(through):
        code, answer = through.post("alertmanager", token, payload)
        return code, [each["result"] for each in answer["results"]]

    with gateway(cluster) as first:
        before = stack.wait_state("CREATE_COMPLETE")["outputs"]["workers"]
        assert send(first) == (200, ["taken", "taken"])
    after = stack.wait_state("UPDATE_COMPLETE")["outputs"]["workers"]
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, True]
    assert cluster.get("Pod", before[1]) is None

    with gateway(cluster) as restarted:
        assert send(restarted) == (200, ["repeated", "repeated"])
        assert (stack.status["traversal"]["number"], stack.outputs["workers"]) == (2, after)

        payload["alerts"][0]["startsAt"] = "2026-01-06T00:00:00Z"
        assert send(restarted) == (200, ["taken", "taken"])
    assert stack.wait_state("UPDATE_COMPLETE")["outputs"]["workers"][1] != after[1]
