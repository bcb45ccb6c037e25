import base64
import json

import pytest

from hearth.template import TemplateError
from tests.unit.template.evaluator import hot, problems, run, value

MARKER = "m4rker-9f2"
SECRET = {"get_param": "secret"}
PARAMETERS = {"secret": {"type": "string", "hidden": True}}
GIVEN = {"secret": MARKER}
CHILD = json.dumps(
    hot(
        parameters={name: {"type": "string", "default": ""} for name in ("a", "b")},
        resources={name: value({"get_param": name}) for name in ("a", "b")},
        outputs={name: {"value": {"get_attr": [name, "value"]}} for name in ("a", "b")},
    )
)


def group(definition, **properties):
    properties["resource_def"] = definition
    return {"type": "OS::Heat::ResourceGroup", "properties": properties}


def with_secret(resources, outputs=None, **inputs):
    outputs = {name: {"value": item} for name, item in (outputs or {}).items()}
    template = hot(parameters=PARAMETERS, resources=resources, outputs=outputs)
    return run(template, parameters=GIVEN, **inputs)


@pytest.mark.parametrize(
    "expression",
    [
        SECRET,
        {"list_join": [":", ["user", SECRET]]},
        {"str_replace": {"template": "<X>", "params": {"X": SECRET}}},
        {"str_split": ["-", SECRET, 0]},
        {"digest": ["md5", SECRET]},
        {"make_url": {"host": "h", "password": SECRET}},
        {"repeat": {"for_each": {"K": [SECRET]}, "template": "K!"}},
        {"yaql": {"expression": "$.data.toUpper()", "data": SECRET}},
        {"if": [True, SECRET, "public"]},
    ],
)
def test_sensitivity_follows_values_through_functions(expression):
    world = with_secret({"v": value(expression)}, {"o": {"get_attr": ["v", "value"]}})
    result = world.resolved["v"].properties["value"]
    assert {MARKER, result[0] if isinstance(result, list) else result} <= world.resolved[
        "v"
    ].secrets
    assert world.outputs["o"].sensitive
    assert MARKER not in repr([world.resolved, world.outputs, world.template, world.inputs])


def test_conditions_and_unused_branches_do_not_spread_it():
    choice = {"if": [{"equals": [SECRET, ""]}, SECRET, "public"]}
    assert not with_secret({"v": value(choice)}).resolved["v"].sensitive


def test_public_text_beside_a_secret_is_not_redacted():
    merged = {"map_merge": [{"kind": "ConfigMap"}, {"password": SECRET}]}
    assert with_secret({"v": value(merged)}).resolved["v"].secrets == {MARKER}


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_only_the_sensitive_parameter_is_hidden_in_a_child(depth):
    resource = {"type": "c.yaml", "properties": {"a": SECRET, "b": "public"}}
    for _ in range(depth):
        resource = group(resource)
    outputs = {name: {"get_attr": ["n", name]} for name in "ab"}
    world = with_secret({"n": resource}, outputs, files={"c.yaml": CHILD})
    assert world.resolved["n"].sensitive
    assert (world.outputs["a"].sensitive, world.outputs["b"].sensitive) == (True, False)


@pytest.mark.parametrize(
    ("resource", "defaults"),
    [
        ({"type": "c.yaml", "properties": GIVEN}, {}),
        ({"type": "c.yaml"}, GIVEN),
        (group({"type": "c.yaml", "properties": GIVEN}), {}),
        (group({"type": "c.yaml"}), GIVEN),
        (
            {
                "type": "OS::Heat::Stack",
                "properties": {"template": {"get_file": "c.yaml"}, "parameters": GIVEN},
            },
            {},
        ),
    ],
)
def test_a_value_for_a_childs_hidden_parameter_is_sensitive(resource, defaults):
    world = run(
        hot(resources={"n": resource}),
        files={"c.yaml": json.dumps(hot(parameters=PARAMETERS))},
        environment={"parameter_defaults": defaults},
    )
    assert world.resolved["n"].sensitive
    assert MARKER in world.resolved["n"].secrets


def test_a_secrets_data_is_sensitive_even_when_written_out():
    encoded = base64.b64encode(MARKER.encode()).decode()
    properties = {"apiVersion": "v1", "kind": "Secret", "data": {"k": encoded}}
    secret = {"type": "Kubernetes::Object", "properties": properties}
    resolved = run(hot(resources={"s": secret, "g": group(secret)})).resolved
    assert resolved["s"].secrets == {MARKER, encoded}
    assert resolved["s"].sensitive and resolved["g"].sensitive


def test_hidden_files_and_sourced_values_are_sensitive():
    world = run(
        hot(
            parameters={"p": {"type": "string"}},
            resources={"n": {"type": "c.yaml"}},
            outputs={
                "file": {"value": {"get_file": "key"}},
                "sourced": {"value": {"get_param": "p"}},
                "nested": {"value": {"get_attr": ["n", "o"]}},
            },
        ),
        sourced={"p": MARKER},
        files={"key": MARKER, "c.yaml": json.dumps(hot(outputs={"o": {"value": MARKER}}))},
        hidden_parameters=frozenset({"p"}),
        hidden_files=frozenset({"key", "c.yaml"}),
    )
    assert [output.sensitive for output in world.outputs.values()] == [True] * 3


@pytest.mark.parametrize(
    "declaration",
    [
        {"type": "number"},
        {"type": "boolean"},
        {"type": "json"},
        {"type": "string", "constraints": [{"length": {"max": 1}}]},
        {"type": "string", "constraints": [{"allowed_pattern": "x"}]},
        {"type": "string", "constraints": [{"allowed_values": ["x"]}]},
        {"type": "string", "constraints": [{"custom_constraint": "ip_addr"}]},
    ],
)
def test_a_failing_constraint_shows_nothing_here_or_in_a_child(declaration):
    direct = problems(hot(parameters={"secret": declaration | {"hidden": True}}), parameters=GIVEN)
    nested = problems(
        hot(
            parameters=PARAMETERS, resources={"n": {"type": "c.yaml", "properties": {"p": SECRET}}}
        ),
        parameters=GIVEN,
        files={"c.yaml": json.dumps(hot(parameters={"p": declaration}))},
    )
    assert MARKER not in repr(direct + nested)


def keyed(source):
    return {"map_replace": [{"k": 1}, {"keys": {"k": source}}]}


@pytest.mark.parametrize("source", [SECRET, {"get_attr": ["held", "value"]}])
@pytest.mark.parametrize(
    "misuse",
    [
        lambda source: value({"yaql": {"expression": "int($.data)", "data": source}}),
        lambda source: value({"yaql": {"expression": "{}[$.data]", "data": source}}),
        lambda source: value({"yaql": {"expression": {"list_join": [" ", [source, source]]}}}),
        lambda source: value({"digest": [source, "x"]}),
        lambda source: value({"str_split": [",", "a", source]}),
        lambda source: value({"get_file": source}),
        lambda source: value({"get_param": source}),
        lambda source: value({"get_resource": source}),
        lambda source: value({"get_attr": ["held", source]}),
        lambda source: value({"make_url": {"port": source}}),
        lambda source: value({"make_url": keyed(source)}),
        lambda source: value({"str_replace_strict": {"template": "", "params": keyed(source)}}),
        lambda source: value({"if": [source, 1, 2]}),
        lambda source: value(1, ready_when=source),
        lambda source: {"type": "OS::Heat::RandomString", "properties": {"length": source}},
        lambda source: {"type": "OS::Heat::RandomString", "properties": keyed(source)},
        lambda source: {"type": "c.yaml", "properties": keyed(source)},
        lambda source: group({"type": source}),
        lambda source: group(keyed(source)),
        lambda source: group({"type": "OS::Heat::Delay", "properties": keyed(source)}),
        lambda source: group(value(1, hooks=[source])),
        lambda source: group({"map_merge": [value(1), {"ready_when": source}]}),
        lambda source: {"type": "OS::Heat::ResourceChain", "properties": {"resources": [source]}},
        lambda source: {"type": "OS::Heat::Stack", "properties": {"template": source}},
        lambda source: {
            "type": "OS::Heat::Stack",
            "properties": {"template": CHILD, "parameters": keyed(source)},
        },
        lambda source: {
            "type": "OS::Heat::Stack",
            "properties": {"template": {"list_join": ["", [source, ": 1"]]}},
        },
    ],
)
def test_no_error_shows_a_sensitive_value(source, misuse):
    with pytest.raises(TemplateError) as caught:
        with_secret({"held": value(SECRET), "bad": misuse(source)}, files={"c.yaml": CHILD})
    assert "m4rker" not in repr(caught.value)
    assert caught.value.__cause__ is None


@pytest.mark.parametrize(("hidden", "sensitive"), [("key", True), ("unused", False)])
def test_the_digest_of_a_hidden_file_that_a_child_reads_is_sensitive(hidden, sensitive):
    child = json.dumps(hot(resources={"v": value({"get_file": "key"})}))
    world = run(
        hot(resources={"n": {"type": "c.yaml"}}),
        files={"c.yaml": child, "key": MARKER, "unused": ""},
        hidden_files=frozenset({hidden}),
    )
    assert world.resolved["n"].sensitive is sensitive
