"""Which resources the annotation hearth.dev/hooks reaches."""

import pytest

from hearth.api import names
from hearth.engine import hooks


def found(annotation, *path):
    name = "app"
    for resource in path:
        name = names.resource_name(name, resource)
    return hooks.breakpoints(name, path[-1], {}, {"app": {names.HOOKS: annotation}})


@pytest.mark.parametrize(
    ("pattern", "path", "fits"),
    [
        ("db", ["db"], True),
        ("db", ["db2"], False),
        ("web-*", ["web-1"], True),
        ("My_DB", ["My_DB"], True),
        ("a.b", ["a.b"], True),
        ("*", ["workers", "0"], False),
        ("workers", ["workers", "0"], False),
        ("workers.*", ["workers"], False),
        ("workers.*", ["workers", "0"], True),
        ("workers.*", ["workers", "0", "pod"], False),
        ("*.*.pod", ["workers", "0", "pod"], True),
        ("web_pool.*", ["web_pool", "0"], True),
        ("web-pool.*", ["web_pool", "0"], False),
        ("Web_*.0", ["Web_Pool", "0"], True),
        ("*_pool.0", ["web_pool", "0"], True),
        ("db_*.0", ["web_pool", "0"], False),
    ],
)
def test_a_pattern_is_a_path_of_the_names_in_the_template(pattern, path, fits):
    assert found(f"{pattern}=verify", *path) == (["verify"] if fits else [])


def test_a_hook_without_a_pattern_takes_the_one_before_it():
    annotation = " db = pre-update, verify,,web=pre-delete"
    assert found(annotation, "db") == ["pre-update", "verify"]
    assert found(annotation, "web") == ["pre-delete"]


def test_a_pattern_on_a_child_stack_starts_there():
    stacks = {"app": {}, "app.workers": {names.HOOKS: "0=verify"}}
    assert hooks.breakpoints("app.workers.0", "0", {}, stacks) == ["verify"]
