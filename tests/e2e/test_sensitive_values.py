"""A hidden value is in Secrets and nowhere else."""

import base64
import json

from tests.support.manifests import kubernetes_object, secret, value
from tests.support.templates import (
    attribute,
    group,
    heat,
    hot,
    message,
    nested,
    outputs,
    parameter,
)

MARKER = "M4rker_sw0rdfish!"
HIDDEN = {"p": {"type": "string", "hidden": True}}
GIVEN = parameter("p")


def spellings(text):
    """Plain, and in base64 at each alignment."""
    shifted = (base64.b64encode(b"x" * shift + text.encode()).decode() for shift in range(3))
    return [text, *(each[4:-4] for each in shifted)]


def test_a_marker_shows_nowhere(cluster):
    cluster.apply(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "in"},
            "stringData": {"p": MARKER},
        }
    )
    recordings = [cluster.record(kind) for kind in ("Stack", "StackResource")]
    strict = {"p": {"type": "string", "constraints": [{"allowed_values": ["other"]}]}}
    files = {
        "echo.yaml": hot(
            {"v": value(GIVEN)}, {"p": {"type": "string"}}, outputs(o=attribute("v", "value"))
        ),
        "strict.yaml": hot(parameters=strict),
    }
    echo = nested("echo.yaml", {"p": GIVEN})
    joined = {"list_join": ["-", ["a", GIVEN]]}

    def start(name, resources, parameters=HIDDEN, shown=None):
        sources = [{"secretRef": {"name": "in"}}]
        return cluster.stack(
            name, resources, parameters, shown, files=files, parametersFrom=sources
        )

    failing = [
        start("label", {"s": secret({"k": GIVEN}, metadata={"labels": {"a": joined}})}),
        start("key", {"s": secret({"not a key": GIVEN})}),
        start("data", {"s": kubernetes_object("v1", "Secret", {"data": {"k": GIVEN}})}),
        start("typed", {"s": kubernetes_object("v1", "Secret", {"immutable": GIVEN})}),
        start("constraint", {}, {"p": strict["p"] | {"hidden": True}}),
        start("deep", {"a": echo, "b": nested("strict.yaml", {"p": attribute("a", "o")})}),
        start("number", {"a": echo, "d": heat("Delay", {"min_wait": attribute("a", "o")})}),
        start("yaql", {"v": value({"yaql": {"expression": "int($.data)", "data": GIVEN}})}),
    ]
    shown = outputs(one=attribute("a", "o"), all=attribute("g", "o"), plain="text")
    working = start(
        "works", {"a": echo, "g": group(2, echo), "r": heat("RandomString")}, shown=shown
    )

    for stack in failing:
        stack.wait_state("CREATE_FAILED")
        assert "bug" not in message(stack)
        cluster.eventually(
            lambda s=stack: any(e["type"] == "Warning" for e in cluster.events(s.name))
        )
    status = working.wait_state("CREATE_COMPLETE")
    assert status["outputs"] == {"one": "******", "all": "******", "plain": "text"}
    kept = cluster.get("Secret", status["outputsSecret"])["data"]
    assert base64.b64decode(kept["one"]).decode() == MARKER
    assert json.loads(base64.b64decode(kept["all"])) == [MARKER, MARKER]

    written = [change.object for each in recordings for change in each.changes]
    written += [*cluster.list("Stack"), *cluster.list("StackResource"), *cluster.events()]
    written += [each["metadata"] for each in cluster.list("Secret")]
    for text in (*map(json.dumps, written), *cluster.operator.log.splitlines()):
        assert not any(spelling in text for spelling in spellings(MARKER)), text
