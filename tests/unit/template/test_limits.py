import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hearth.template import (
    BUILTIN_TYPES,
    Inputs,
    TemplateError,
    cel,
    compile_template,
    library,
    limits,
    sandbox,
)
from hearth.template.reading import load_mapping
from hearth.template.schemas import check_properties
from tests.unit.template.evaluator import hot, problems, run, value

CATASTROPHIC = ("(a+)+b", "a" * 64)


def group(count, definition):
    properties = {"count": count, "resource_def": definition}
    return {"type": "OS::Heat::ResourceGroup", "properties": properties}


def refusal(resource, **inputs):
    return str(problems(hot(resources={"r": resource}), **inputs)[-1])


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(limits, "EXPRESSION_SECONDS", 0.2)


def test_resource_counts():
    many = {f"r{index}": value(1) for index in range(5001)}
    assert "at most 5,000 resources" in problems(hot(resources=many))[0].message
    assert "at most 5,000 members" in refusal(group(10**12, value(1)))
    assert "at most 20,000 resources" in refusal(group(5000, group(5000, value("%index%"))))
    assert compile_template(
        Inputs(hot(resources={"r": group(100, group(100, value(1)))}))
    ).size == (1 + 100 + 100 * 100)


def test_templates_that_fan_out_are_counted_without_being_expanded():
    def level(number):
        resources = {f"r{index}": {"type": f"{number + 1}.yaml"} for index in range(50)}
        return json.dumps(hot(resources=resources if number < 8 else {}))

    files = {f"{number}.yaml": level(number) for number in range(9)}
    assert "20,000" in refusal({"type": "0.yaml"}, files=files)


def test_nesting_depth():
    resource = value(1)
    for _ in range(10):
        resource = group(1, resource)
    assert run(hot(resources={"r": resource})).template.size == 11
    assert "over 10 deep" in refusal(group(1, resource))


@pytest.mark.parametrize("inner", [{"type": "a.yaml"}, group(2, {"type": "a.yaml"})])
def test_a_template_that_nests_itself(inner):
    files = {"a.yaml": json.dumps(hot(resources={"again": inner}))}
    assert "a.yaml nests itself" in refusal({"type": "a.yaml"}, files=files)


def test_sizes():
    text = "x" * limits.MEBIBYTE
    assert "16 MiB" in refusal(value(1), files={str(index): text for index in range(17)})
    assert "over 1 MiB" in refusal(value({"get_file": "f"}), files={"f": text})
    assert "too much data" in refusal(value([{"get_file": "f"}] * 1000), files={"f": text})


@pytest.mark.parametrize(
    "bomb",
    [
        {"repeat": {"for_each": {f"k{n}": ["a"] * 10 for n in range(40)}, "template": ""}},
        {"repeat": {"for_each": {"a": ["b" * 99_999], "b": ["c" * 99_999]}, "template": "a"}},
        {"str_replace": {"template": "a" * 99_999, "params": {"a": "b" * 99_999}}},
        {"list_join": ["x" * 99_999, [""] * 99_999]},
        {
            "map_replace": [
                dict.fromkeys(map(str, range(9999)), "v"),
                {"values": {"v": "x" * 10**6}},
            ]
        },
    ],
)
def test_functions_refuse_before_they_allocate(bomb):
    assert "would be over 4 MiB" in refusal(value(bomb))


def test_a_long_chain_of_conditions_is_refused_without_a_crash():
    conditions = {f"c{n}": {"not": f"c{n + 1}"} for n in range(2000)} | {"c2000": True}
    assert "too deeply" in problems(hot(conditions=conditions))[-1].message


def test_a_catastrophic_pattern_is_stopped_and_the_next_one_runs(impatient):
    pattern, text = CATASTROPHIC
    template = hot(
        parameters={"p": {"type": "string", "constraints": [{"allowed_pattern": pattern}]}}
    )
    (problem,) = problems(template, parameters={"p": text})
    assert "processor time" in problem.message
    assert problem.path == "parameters.p"
    assert run(template, parameters={"p": "aab"}).outputs == {}


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("range(9999).select(range(9999).sum()).sum()", "processor time"),
        ("'x' * 2000000000", "memory"),
        ("shiftBitsLeft(1, 20000000000)", "memory"),
    ],
)
def test_greedy_yaql(impatient, expression, words):
    assert words in refusal(value({"yaql": {"expression": expression}}))


def test_one_tenants_slow_expressions_do_not_hold_up_another(monkeypatch):
    holding, release = threading.Semaphore(0), threading.Event()
    ask = sandbox._Worker.ask

    def stall(worker, request):
        if b"slow" in request:
            holding.release()
            assert release.wait(120)
        return ask(worker, request)

    monkeypatch.setattr(sandbox._Worker, "ask", stall)
    with ThreadPoolExecutor(12) as threads:
        try:
            slow = [
                threads.submit(lambda: sandbox.matches("slow", "slow", sandbox.Meter("greedy")))
                for _ in range(12)
            ]
            assert holding.acquire(timeout=60) and holding.acquire(timeout=60)
            assert sandbox.matches("a", "a", sandbox.Meter("modest"))
            assert not any(future.done() for future in slow)
        finally:
            release.set()
        assert all(future.result() for future in slow)


def test_a_worker_ends_when_its_parent_is_killed():
    # The worker inherits the write end of a pipe, which closes only when the worker has ended.
    code = """
import functools, os, subprocess, sys
from hearth.template import sandbox
subprocess.Popen = functools.partial(subprocess.Popen, pass_fds=[int(sys.argv[1])])
assert sandbox.matches("a", "a", sandbox.Meter())
os.kill(os.getpid(), 9)
"""
    reading, writing = os.pipe()
    parent = subprocess.run([sys.executable, "-c", code, str(writing)], pass_fds=[writing])
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert (parent.returncode, pipe.read()) == (-9, b"")


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("self.status.ready >= 2", True),
        ("self.status.conditions.exists(c, c.type == 'Failed')", False),
        ("self.status.absent.deeper == 1", False),
        ("self.status.conditions[5].type == 'Ready'", False),
        ("self.spec.size > 1", False),
        ("self.status.absent == 1 || self.status.ready == 2", True),
    ],
)
def test_cel(expression, result):
    live = {"spec": None, "status": {"ready": 2, "conditions": [{"type": "Ready"}]}}
    assert cel.holds(expression, live) is result


@pytest.mark.parametrize("expression", ["self.data", "int(self.data) > 1", "self.data > 1"])
def test_cel_faults_do_not_quote_the_object(expression):
    with pytest.raises(TemplateError, match="CEL") as caught:
        cel.holds(expression, {"data": "m4rker"})
    assert "m4rker" not in str(caught.value)


def test_cel_that_never_ends_is_stopped(impatient):
    with pytest.raises(TemplateError, match="processor time"):
        cel.holds("self.l.all(a, self.l.all(b, self.l.all(c, true)))", {"l": list(range(2000))})


@pytest.mark.parametrize("expression", ["self.status ==", "status.ready"])
def test_cel_is_checked_when_compiling(expression):
    assert "resources.r.ready_when" in refusal(value(1, ready_when=expression))


def test_constant_cel_needs_no_worker(monkeypatch):
    monkeypatch.setattr(sandbox, "run", None)
    assert (cel.holds("true", {}), cel.holds(" false\n", {})) == (True, False)


def test_small_values_count_for_the_memory_that_they_take():
    loops = {"a": ["x"] * 100, "b": ["x"] * 100}
    empties = {"repeat": {"for_each": loops, "template": [{}] * 130}}
    assert "too many values" in refusal(value(empties))
    parts = {"str_split": [",", {"get_file": "f"}]}
    assert "too much data" in refusal(value([parts] * 4), files={"f": "ab," * 300_000})


@pytest.mark.parametrize("kind", ["json", "comma_delimited_list"])
def test_parameters_share_a_memory_budget(kind, monkeypatch):
    monkeypatch.setattr(limits, "PARSED_BYTES", 50_000)
    template = hot(parameters={name: {"type": kind} for name in "ab"})
    (problem,) = problems(template, sourced=dict.fromkeys("ab", json.dumps([0] * 1000)))
    assert str(problem) == "parameters.b: the parameters hold too many values in all"


def test_settings_share_a_memory_budget(monkeypatch):
    monkeypatch.setattr(limits, "PARSED_BYTES", 50_000)
    resources = dict.fromkeys("ab", value(1, ignore_fields=["spec"] * 1000))
    assert problems(hot(resources=resources))[-1].path == "resources.b.ignore_fields"


def test_outputs_that_no_status_could_hold_are_refused_before_any_change():
    outputs = {name: {"value": "x" * 300 * 1024} for name in "ab"}
    assert "over 512 KiB" in problems(hot(outputs=outputs))[-1].message


def test_a_long_name_pattern_is_refused():
    registry = {"resources": {"r": {"[" * 256: {"hooks": "verify"}}}}
    assert "at most 255" in refusal(value(1), environment={"resource_registry": registry})


@pytest.mark.parametrize(
    "properties",
    [{f"key{n}": 1 for n in range(1000)}, {"actions": [f"word{n}" for n in range(1000)]}],
    ids=["keys", "items"],
)
def test_no_time_goes_into_mistakes_that_will_not_be_listed(properties):
    faults = []
    check_properties(BUILTIN_TYPES["OS::Heat::Delay"].properties, properties, faults)
    assert len(faults) == limits.REPORTED_PROBLEMS


JOINED = {"list_join": ["-", ["a", {"get_resource": "other"}]]}


@pytest.mark.parametrize(
    ("content", "heavy"),
    [
        ([JOINED, {"get_param": "medium"}], False),
        ({"get_attr": ["other", "value"]}, False),
        ([0] * 20_000, True),
        ([{"get_param": "medium"}] * 2, True),
        ([{"get_file": "medium"}] * 2, True),
        ({"get_param": {"get_param": "name"}}, True),
        ([{"get_attr": ["other", "value"]}] * 3, True),
        ({"str_split": ["-", JOINED]}, True),
    ],
)
def test_what_can_take_long_to_resolve_is_marked_to_run_in_a_thread(content, heavy):
    medium = {"medium": "x" * 20_000}
    template = hot(
        parameters={name: {"type": "string"} for name in ("medium", "name")},
        resources={"other": value(1), "r": value(content)},
        outputs={"o": {"value": content}},
    )
    compiled = compile_template(Inputs(template, medium | {"name": "medium"}, files=medium))
    assert (compiled.nodes["r"].heavy, compiled.outputs_heavy) == (heavy, heavy)


def test_large_members_of_a_group_are_marked_too():
    world = run(hot(resources={"r": group(1, value([0] * 20_000))}))
    assert world.children["r"].template.nodes["0"].heavy


def test_members_share_one_parsed_copy_of_their_template(monkeypatch):
    loads = []
    monkeypatch.setattr(
        library, "load_packed", lambda *given: loads.append(given) or load_mapping(*given)
    )
    files = {"member.yaml": json.dumps(hot(description="x" * 100_000))}
    world = run(hot(resources={"r": group(3, {"type": "member.yaml"})}), files=files)
    assert (len(world.children["r"].children), len(loads)) == (3, 1)
