"""Each case's `expect` was recorded from a real Heat."""

import json
from pathlib import Path

import pytest

from hearth.template import TemplateError, load_documents
from tests.unit.template.evaluator import ResourceFailed, run

FILES = sorted((Path(__file__).parents[2] / "data" / "hot").glob("*.yaml"))
CASES = [case for file in FILES for case in load_documents(file.read_bytes())[0]]
DIFFERENCES = load_documents(Path(__file__).with_name("differences.yaml").read_bytes())[0]


def answer(case):
    inputs = {key: case[key] for key in ("parameters", "environment", "files") if key in case}
    try:
        outputs = run(case["template"], **inputs).outputs
    except (TemplateError, ResourceFailed):
        return {"error": True}
    return {"outputs": {name: output.value for name, output in outputs.items()}}


def as_json(value):
    """In Python 1, 1.0 and true are all equal."""
    return json.dumps(value, sort_keys=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_agrees_with_heat(case):
    assert as_json(answer(case)) == as_json(case["expect"])


@pytest.mark.parametrize("case", DIFFERENCES, ids=lambda case: case["name"])
def test_differs_from_heat_as_documented(case):
    assert as_json(answer(case)) == as_json(case["hearth"]) != as_json(case["expect"])
