"""A CRD's schema means the same whether it is kept as text or as a tree."""

import json

import pytest
import yaml

from hearth.template.crd_schemas import load_packed
from hearth.template.expressions import Expression
from tests.unit.template.evaluator import hot, problems, run

LARGE = {"properties": {f"f{n}": {"enum": [n, 0.5, True, None, "é\n"]} for n in range(200)}}


def with_schema(schema, name="crd", **sections):
    spec = {"versions": [{"name": "v1", "schema": {"openAPIV3Schema": schema}}]}
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    properties = head | {"metadata": {"name": "a.b.c"}, "spec": spec}
    resources = {name: {"type": "Kubernetes::Object", "properties": properties}}
    return hot(
        resources=resources, parameters={"p": {"type": "string", "default": "x"}}, **sections
    )


def schema_in(properties):
    return properties["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def text(template):
    return yaml.safe_dump(template, sort_keys=False)


@pytest.mark.parametrize(
    "schema",
    [
        LARGE,
        {"default": {"get_param": "p"}, "items": LARGE, "anyOf": [LARGE, {"get_param": "p"}]},
        {"properties": {"literal": {"filter": LARGE}}},
        {"items": {"if": [True, LARGE, {}]}},
        {"items": {"map_merge": [LARGE, {"type": "object"}]}},
    ],
    ids=["data", "beside calls", "literal", "if", "argument"],
)
def test_text_and_tree_resolve_alike(schema):
    template = with_schema(schema)
    packed, tree = (run(each).resolved["crd"].properties for each in (text(template), template))
    assert json.dumps(packed) == json.dumps(tree)


def test_the_large_parts_beside_a_call_are_text():
    template = with_schema({"default": {"get_param": "p"}, "items": LARGE, "not": {"type": "x"}})
    schema = schema_in(load_packed(text(template), None)["resources"]["crd"]["properties"])
    assert [key for key in schema if isinstance(schema[key], Expression)] == ["items"]


def test_an_alias_of_the_manifest_is_still_data():
    template = with_schema(LARGE)
    properties = template["resources"]["crd"]["properties"]
    written = text(template | {"outputs": {"copy": {"value": {"literal": properties}}}})
    assert "*id" in written
    assert run(written).outputs["copy"].value == properties


def test_a_resource_may_have_the_schemas_name():
    world = run(text(with_schema(LARGE, name="openAPIV3Schema")))
    assert schema_in(world.resolved["openAPIV3Schema"].properties) == LARGE


def test_a_mistake_in_a_schema_has_its_line():
    written = text(with_schema({"items": LARGE, "default": {"get_param": "nope"}}))
    (problem,) = problems(written)
    assert written.splitlines()[problem.line - 1].strip() == "get_param: nope"


@pytest.mark.parametrize("meant", [{"get_parm": "p"}, {"get_param": "p", "type": "string"}])
def test_a_mistyped_call_in_a_schema_draws_its_warning(meant):
    (warning,) = run(text(with_schema(LARGE | {"default": meant}))).template.warnings
    assert "plain data" in warning.message
