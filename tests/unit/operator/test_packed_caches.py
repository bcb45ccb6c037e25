"""A store gives the same answers whether it holds an object as a model or as text."""

import pytest

from hearth.api.stack import Stack
from hearth.controllers import resting
from hearth.kube.api import STACKS
from hearth.kube.store import Store


def stack(name="s", version=1, status=None, **spec):
    metadata = {"namespace": "n", "name": name, "resourceVersion": str(version)}
    return {"metadata": metadata, "spec": spec, "status": status or {}}


def packed_store(*bodies):
    store = Store(None, STACKS, Stack, "")
    for each in bodies:
        store.put(each)
    for _ in range(2):
        store.pack(resting.stack_is_unremarkable)
    return store


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    "template",
    [{"a": [1, 1.0, True, None, "é", 2**63]}, "long " * 9000, nested(300), {}, False],
    ids=["scalars", "compressed", "deep", "empty", "false"],
)
def test_an_object_comes_back_as_it_was(template):
    body = stack(template=template, parameters={"none": None})
    found = packed_store(body).get("n", "s")
    assert repr(found) == repr(Stack.model_validate(body))


def test_a_packed_object_keeps_its_version_and_is_shown_to_listeners():
    store, heard = packed_store(stack(version=5, template="old")), []
    store.listeners.append(lambda old, new: heard.append((old.spec.template, new and new.name)))
    assert (store.unpacked(), store.has(stack(version=5)), len(store)) == ([], True, 1)
    store.put(stack(version=4, template="stale"))
    store.put(stack(version=6, template="new"))
    store.drop(("n", "s"), 7)
    assert (heard, store.names()) == ([("old", "s"), ("new", None)], [])


def test_what_is_in_use_or_needs_attention_is_not_packed():
    condition = {"type": "Stalled", "status": "True", "reason": "R", "message": ""}
    condition["observedGeneration"] = 1
    stalled = {"conditions": [condition | {"lastTransitionTime": "2020-01-01T00:00:00Z"}]}
    following = stack("follows", templateRef={"name": "t", "channel": "stable"})
    store = packed_store(stack("calm"), stack("used"), stack("stalled", status=stalled), following)
    store.get("n", "used")
    store.pack(resting.stack_is_unremarkable)
    assert {each.name for each in store.unpacked()} == {"used", "stalled", "follows"}


def test_a_search_finds_packed_objects_and_leaves_them_packed():
    store = packed_store(
        stack("a", template="needle"), stack("b", template="hay " * 9000 + "needle"), stack("c")
    )
    assert [each.name for each in store.all(containing="needle")] == ["a", "b"]
    assert (len(list(store.all())), store.unpacked()) == (3, [])


@pytest.mark.parametrize(
    ("changed", "value", "shared"),
    [({}, 1, True), ({"generation": 2}, True, False), ({"uid": "v"}, True, False), ({}, 2, False)],
    ids=["status write", "edit", "made anew", "edit after a restore"],
)
def test_only_versions_with_the_same_spec_share_it(changed, value, shared):
    bodies = [stack(version=1, template={"a": 1}), stack(version=2, template={"a": value})]
    for each, differing in zip(bodies, ({}, changed), strict=True):
        each["metadata"] |= {"uid": "u", "generation": 1} | differing
    first, second = map(packed_store().put, bodies)
    assert (first.spec is second.spec) == shared
