"""Each case's expected answer was recorded from a real Heat."""

import json
from pathlib import Path

import pytest

from hearth.template import TemplateError, load_documents
from tests.unit.template.evaluator import ResourceFailed, run

FILES = sorted((Path(__file__).parents[2] / "data" / "hot").glob("*.yaml"))
CASES = [case for file in FILES for case in load_documents(file.read_bytes())[0]]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_agrees_with_heat(case):
    inputs = {key: case[key] for key in ("parameters", "environment", "files") if key in case}
    if case["expect"].get("error"):
        with pytest.raises((TemplateError, ResourceFailed)):
            run(case["template"], **inputs)
        return
    outputs = run(case["template"], **inputs).outputs
    values = {name: output.value for name, output in outputs.items()}
    # As JSON, because in Python 1, 1.0 and true are all equal.
    assert json.dumps(values, sort_keys=True) == json.dumps(
        case["expect"]["outputs"], sort_keys=True
    )
