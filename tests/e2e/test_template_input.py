"""Templates as kubectl delivers them, and templates that ask for too much."""

import resource

from tests.support import manifests
from tests.support.manifests import config_map, value
from tests.support.templates import attribute, group, hot, message, nested, outputs, parameter

MEMORY_CAP = 1024**3


def test_nulls_mean_the_same_by_client_and_server_side_apply(cluster):
    member = config_map({"kept": parameter("p"), "dropped": None}, metadata={"labels": None})
    resources = {"c": member | {"depends_on": None}, "g": group(1, member, {"index_var": None})}
    parameters = {"p": {"type": "string", "default": "d", "description": None}}
    shown = outputs(c=attribute("c", "data"), g=attribute("g", "data"))

    results = []
    for name, flags in (("client", ()), ("server", ("--server-side",))):
        manifest = manifests.stack(name, resources, parameters, shown, values={"p": None})
        manifest["spec"]["template"]["conditions"] = None
        cluster.kubectl("apply", *flags, "-f", "-", input=manifest)
        results.append(cluster.existing_stack(name).wait_state("CREATE_COMPLETE")["outputs"])

    assert results == [{"c": {"kept": "d"}, "g": [{"kept": "d"}]}] * 2


def test_greedy_templates_are_refused_under_a_cap_on_memory(cluster, own_operator):
    resource.prlimit(own_operator.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    aliases = "".join(f"      a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(12))
    bomb = f"heat_template_version: rocky\noutputs:\n  o:\n    value:\n      a0: &a0 x\n{aliases}"
    pattern = {
        "type": "string",
        "default": "a" * 64,
        "constraints": [{"allowed_pattern": "(a+)+b"}],
    }
    late = {"n": value(10**9), "g": group(attribute("n", "value"), value(1))}
    copies = {"str_replace": {"template": "a" * 50_000, "params": {"a": "b" * 50_000}}}

    def yaql(expression):
        return hot({"v": value({"yaql": {"expression": expression}})})

    greedy = {
        "endless": (yaql("range(9999).select(range(9999).sum()).sum()"), "processor time"),
        "pattern": (hot(parameters={"p": pattern}), "processor time"),
        "memory": (yaql("'x' * 2000000000"), "memory"),
        "aliases": (bomb, "alias"),
        "recursion": (hot({"a": nested("self.yaml")}), "nests itself"),
        "members": (hot({"g": group(5001, value(1))}), "5,000"),
        "family": (hot({"g": group(5000, group(5000, value(1)))}), "20,000"),
        "late": (hot(late), "5,000"),
        "copies": (hot({"v": value(copies)}), "4 MiB"),
    }
    files = {"self.yaml": hot({"a": nested("self.yaml")})}
    stacks = {
        name: cluster.stack(name, template=text, files=files) for name, (text, _) in greedy.items()
    }
    cluster.stack("modest", {"c": config_map()}).wait_state("CREATE_COMPLETE")

    for name, stack in stacks.items():
        stack.wait_state("CREATE_FAILED")
        assert stack.condition("Stalled")["reason"] == "InvalidTemplate"
        assert greedy[name][1] in message(stack)
    made = {each["metadata"]["name"] for each in cluster.list("StackResource")}
    assert made == {"modest.c", "late.n"}
    assert own_operator.running


def test_one_tenants_slow_expressions_leave_room_for_another(cluster):
    endless = value({"yaql": {"expression": "range(9999).select(range(9999).sum()).sum()"}})
    other = cluster.new_namespace()
    slow = [cluster.stack(f"slow-{index}", {"v": endless}) for index in range(12)]

    modest = manifests.stack("modest", {"v": value({"yaql": {"expression": "1 + 1"}})})
    cluster.apply(modest, namespace=other)
    cluster.wait(
        "Stack", "modest", lambda s: s["status"]["state"] == "CREATE_COMPLETE", namespace=other
    )

    assert sum(each.status.get("state") == "CREATE_FAILED" for each in slow) < len(slow) / 2
