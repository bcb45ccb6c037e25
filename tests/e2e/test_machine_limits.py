"""At a limit of the machine the operator says so, and serves the Stacks that it has."""

from tests.support.manifests import config_map
from tests.support.operators import LISTEN


def test_with_too_few_open_files_stacks_converge_and_say_that_they_are_polled(cluster, operators):
    operator = cluster.operator
    operator.start(*LISTEN, launcher=("prlimit", "--nofile=64:160"))
    early = cluster.stack("early", {"it": config_map()})
    early.wait_state("CREATE_COMPLETE")
    assert operator.metric("process_max_fds") == 160
    sources = [{"configMapRef": {"name": f"absent-{number}"}} for number in range(200)]
    greedy = [
        cluster.stack(f"greedy-{at}", {}, filesFrom=sources[at : at + 20])
        for at in range(0, 200, 20)
    ]
    cluster.eventually(lambda: operator.metric("hearth_limit_reached", limit="open_files") == 1)

    secret = {"type": "Kubernetes::Object", "properties": {"apiVersion": "v1", "kind": "Secret"}}
    late = cluster.stack("late", {"it": secret})
    late.wait_state("CREATE_COMPLETE")
    cluster.eventually(lambda: "limit of open files" in str(late.condition("Degraded")))
    assert "limit of open files" not in str(early.status)
    assert operator.fetch("/healthz").status == 200
    assert operator.metric("hearth_watches", state="open") == 100
    for each in greedy:
        each.delete(wait=False)


def test_short_of_memory_a_new_stack_waits_and_an_old_one_is_updated(cluster, operators):
    operator = cluster.operator
    operator.start()
    old = cluster.stack("old", {"it": config_map()})
    old.wait_state("CREATE_COMPLETE")
    operator.stop()
    operator.start(*LISTEN, "--memory-limit", "10")
    cluster.eventually(lambda: operator.metric("hearth_limit_reached", limit="memory") == 1)
    assert operator.metric("hearth_limit_reached", limit="threads") == 0

    new = cluster.stack("new", {"it": config_map()})
    cluster.eventually(lambda: "memory limit of 10 MiB" in str(new.condition("Ready")))
    old.update({"other": config_map()})
    old.wait_state("UPDATE_COMPLETE")
    assert new.status["state"] == "CREATE_IN_PROGRESS"
    new.delete()
