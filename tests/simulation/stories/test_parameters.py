"""A Stack's status shows its effective parameters."""

import json

import pytest

from tests.support.templates import attribute, heat, hot, nested, parameter
from tests.support.updates import created, fake_resource

TEXT = {"type": "string"}


def test_the_values_that_won_are_shown_and_a_rollback_brings_the_earlier_ones_back(cluster):
    declared = {
        "size": {"type": "number", "default": 1},
        "zones": {"type": "comma_delimited_list", "default": "a,b"},
        "fail": {"type": "boolean"},
        "long": TEXT | {"default": "x" * 2000},
    }
    stack = created(
        cluster,
        {"r": fake_resource(fail=parameter("fail"))},
        parameters=declared,
        values={"fail": "no"},
        environment={"parameter_defaults": {"size": "3"}},
    )
    first = {"size": 3, "zones": ["a", "b"], "fail": False, "long": "(too long to show)"}
    assert stack.status["parameters"] == first

    status = stack.update(values={"fail": True}).wait_state("UPDATE_FAILED")
    assert status["parameters"] == first | {"fail": True}
    assert stack.act("rollback").wait_state("ROLLBACK_COMPLETE")["parameters"] == first


def test_nothing_sensitive_is_shown_at_any_depth(cluster):
    given = {"key": parameter("key"), "made": attribute("random", "value"), "open": "yes"}
    inline = {"template": hot(parameters={"KEY": TEXT | {"default": "KEY"}})}
    inline["template"] = {"str_replace": inline | {"params": {"KEY": parameter("key")}}}
    resources = {
        "random": heat("RandomString"),
        "n": nested("n.yaml", given),
        "built": heat("Stack", inline),
    }
    stack = created(
        cluster,
        resources,
        parameters={"key": TEXT | {"hidden": True}},
        values={"key": "hunter2"},
        files={"n.yaml": hot(parameters=dict.fromkeys(given, TEXT))},
    )
    assert stack.status["parameters"] == {"key": "******"}
    shown = cluster.get("Stack", "app.n")["status"]["parameters"]
    assert shown == {"key": "******", "made": "******", "open": "yes"}
    assert "hunter2" not in json.dumps(cluster.get("Stack", "app.built"))


def test_many_parameters_take_bounded_room(cluster):
    declared = {f"p{n}": TEXT | {"default": "x" * 1000} for n in range(100)}
    assert 20 < len(created(cluster, {}, parameters=declared).status["parameters"]) < 40


@pytest.mark.parametrize("sockets", [0, 99], ids=["polled", "watched"])
@pytest.mark.parametrize("cluster", [{"lag": 1}], indirect=True)
def test_a_source_that_one_stack_has_read_first_still_reaches_the_other(cluster, sockets):
    cluster.operator.process.engine.runtime.watches.sockets.most = sockets
    source = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "shared"}}
    cluster.create(source | {"data": {"p": "0"}})
    for name in "edited", "other":
        cluster.stack(name, {}, {"p": TEXT}, parametersFrom=[{"configMapRef": {"name": "shared"}}])
    for number in range(1, 9):
        cluster.patch("ConfigMap", "shared", {"data": {"p": str(number)}})
        cluster.patch("Stack", "edited", {"spec": {"timeout": f"{number}h"}})
        cluster.sleep(30)
        assert cluster.get("Stack", "other")["status"]["parameters"] == {"p": str(number)}
