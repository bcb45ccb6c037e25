"""The examples in examples/groups do what their comments say."""

from pathlib import Path

from tests.support.templates import signal, wait_reason

EXAMPLES = Path(__file__).parents[2] / "examples" / "groups"


def applied(cluster, file, name):
    cluster.kubectl("apply", "-f", EXAMPLES / file)
    return cluster.existing_stack(name)


def test_canary(cluster):
    stack = applied(cluster, "canary.yaml", "fleet")
    stack.wait_state("CREATE_COMPLETE")

    def images():
        pods = (each["spec"]["template"]["spec"] for each in cluster.list("Deployment"))
        return [each["containers"][0]["image"] for each in pods]

    cluster.patch("Stack", "fleet", {"spec": {"parameters": {"image": "worker:2"}}})
    stack.wait(lambda found: len(found["status"]["pendingHooks"]) == 2)
    assert images() == ["worker:2", "worker:2", "worker:1", "worker:1"]
    stack.reject("workers.0", "verify").wait_state("ROLLBACK_COMPLETE")
    assert images() == ["worker:1"] * 4


def test_scaling(cluster):
    stack = applied(cluster, "scaling.yaml", "shards")
    stack.wait_state("CREATE_COMPLETE")

    signal(stack.expect_traversal(), "grow", "me")
    stack.wait_state("UPDATE_COMPLETE")
    listed = cluster.get("ConfigMap", "shard-list")["data"]["members"].split()
    assert sorted(listed) == [each["metadata"]["name"] for each in cluster.list("Pod")]
    assert len(listed) == 2


def test_wait_condition(cluster):
    stack = applied(cluster, "wait-condition.yaml", "launch")
    wait_reason(stack, "0 of 2")

    signal(stack, "handle", "dns", {"data": "shop.example.com"})
    signal(stack, "handle", "billing")
    stack.wait_state("CREATE_COMPLETE")
    report = cluster.get("ConfigMap", "launch-report")["data"]["signals"]
    assert report == '{"billing": null, "dns": "shop.example.com"}'
