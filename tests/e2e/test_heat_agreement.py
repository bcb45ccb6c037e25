"""The operator gives the answers that were recorded from a real Heat."""

import base64
import json

import pytest

from tests.support import manifests
from tests.unit.template.test_heat_cases import CASES, as_json

SHARES = 6
# The API server stores the 1.0 in this case's `spec.parameters` as 1.
REWRITTEN = {"parameter-list-booleans": {"outputs": {"o": ["True", "1"]}}}


def stack_for(name, case):
    spec = {key: case[key] for key in ("parameters", "environment", "files") if key in case}
    template = case["template"]
    manifest = manifests.stack(name)
    text = template if isinstance(template, str) else json.dumps(template)
    manifest["spec"] = {"template": text, **spec}
    return manifest


def answer(cluster, status, expected):
    if status["state"] != "CREATE_COMPLETE":
        return {"error": True}
    outputs = status.get("outputs", {})
    if secret := status.get("outputsSecret"):
        for name, encoded in cluster.get("Secret", secret)["data"].items():
            assert outputs[name] == "******"
            text = base64.b64decode(encoded).decode()
            is_text = isinstance(expected.get("outputs", {}).get(name), str)
            outputs[name] = text if is_text else json.loads(text)
    return {"outputs": outputs}


def as_stored(value):
    """The API server writes an output of 1.0 as 1."""

    def number(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    return as_json(json.loads(json.dumps(value), parse_float=number))


@pytest.mark.parametrize("share", range(SHARES))
def test_every_recorded_case(cluster, share):
    cases = {f"case-{index}": case for index, case in enumerate(CASES[share::SHARES])}
    for name, case in cases.items():
        cluster.apply(stack_for(name, case))

    disagreements = []
    for name, case in cases.items():
        status = cluster.wait(
            "Stack", name, lambda found: found["status"]["traversal"]["finishedAt"], timeout=120
        )["status"]
        found, why = answer(cluster, status, case["expect"]), status["history"][-1].get("message")
        expected = REWRITTEN.get(case["name"], case["expect"])
        if as_stored(found) != as_stored(expected) or "a bug in Hearth" in (why or ""):
            disagreements.append(f"{case['name']}: {found}, not {expected} ({why})")
    assert not disagreements, "\n".join(disagreements)
