"""A thing that holds data keeps it under a new path."""

import asyncio

import pytest

from tests.simulation.user import story, widget
from tests.support.templates import attribute, group, heat, hot, outputs, parameter
from tests.support.updates import fake_resource

DATA = widget(holds_data=True)
BAD = fake_resource(fail=True)
PASSWORD = heat("RandomString")


def moved(path, spec=None):
    return widget(spec, holds_data=True, moved_from=path)


def shaped(user, path, leaf):
    """The resources that have `leaf` at a path. A number is a member of a group."""
    *above, last = path.split(".")
    resources = {last: leaf}
    for name in reversed(above):
        resources = {name: group(1, resources["0"]) if "0" in resources else user.nested(resources)}
    return resources


RESHAPINGS = [
    ("a", "b"),
    ("a", "n.a"),
    ("n.a", "b"),
    ("n.a", "n.b"),
    ("n.a", "m.a"),
    ("n.a", "m.n.a"),
    ("a", "a.data"),
    ("a.data", "a"),
    ("a", "a.0"),
    ("g.0", "h.0"),
    ("g.0", "g.0.data"),
    ("g.0.a", "g.0.b"),
    ("g.0.a", "a"),
]


@pytest.mark.parametrize(("before", "after"), RESHAPINGS)
@story
async def test_a_reshaping_keeps_the_object_also_through_a_rollback(user, before, after):
    await user.applies(shaped(user, before, DATA))
    uid, wanted = user.widgets()[before], shaped(user, after, DATA)
    assert (
        await user.applies(wanted | {"bad": BAD | {"depends_on": list(wanted)}}) == "UPDATE_FAILED"
    )
    assert user.widgets() == {after: uid}
    assert await user.acts("rollback") == "ROLLBACK_COMPLETE"
    assert user.widgets() == {before: uid}
    assert await user.applies(wanted) == "UPDATE_COMPLETE"
    assert user.widgets() == {after: uid}
    assert await user.acts("check") == "CHECK_COMPLETE"


def told_password(user):
    (found,) = user.server.all("widgets").values()
    return found["spec"]["password"]


def with_password(name="password", **properties):
    reader = widget({"password": attribute(name, "value")})
    return {name: heat("RandomString", properties), "reader": reader}


@story
async def test_a_random_string_keeps_its_value(user):
    await user.applies(with_password())
    first = told_password(user)
    assert await user.applies(with_password("renamed")) == "UPDATE_COMPLETE"
    assert told_password(user) == first
    inner = user.nested({"p": PASSWORD}, outputs=outputs(value=attribute("p", "value")))
    assert await user.applies(with_password("renamed") | {"renamed": inner}) == "UPDATE_COMPLETE"
    assert told_password(user) == first


@pytest.mark.parametrize("rotation", ["salt", "mark", "rename"])
@story
async def test_a_restore_brings_back_the_password_of_the_snapshot(user, rotation):
    await user.applies(with_password())
    first = told_password(user)
    await user.acts("snapshot:before")
    if rotation == "mark":
        await user.annotates("password", "hearth.dev/mark-unhealthy", "leaked")
        await user.acts("retry")
    else:
        await user.applies(with_password("other" if rotation == "rename" else "password", salt="2"))
    assert told_password(user) != first
    assert await user.acts("restore:before") == "RESTORE_COMPLETE"
    assert told_password(user) == first


@story
async def test_a_restore_and_a_revert_take_a_move_back(user):
    await user.applies({"a": DATA})
    before = user.widgets()
    await user.acts("snapshot:before")
    await user.applies({"b": moved("a", {"value": 1})})
    assert await user.acts("restore:before") == "RESTORE_COMPLETE"
    assert user.widgets() == before
    await user.acts("retry")
    assert await user.applies({"a": widget({"value": 2})}) == "UPDATE_COMPLETE"
    assert user.widgets() == before


@story
async def test_things_that_are_alike_are_told_apart_by_their_paths(user):
    await user.applies({"n": user.nested({"data": DATA, "logs": DATA}), "g": group(3, DATA)})
    before = user.widgets()
    wanted = {"m": user.nested({"data": DATA, "logs": DATA, "new": BAD | fake_resource()})}
    assert await user.applies(wanted | {"h": group(4, DATA)}) == "UPDATE_COMPLETE"
    after = user.widgets()
    assert after.pop("h.3") not in before.values()
    assert after == {path.replace("n.", "m.").replace("g.", "h."): u for path, u in before.items()}


@pytest.mark.parametrize(
    ("wanted", "words"),
    [
        ({"x": DATA, "y": DATA}, "which data goes where"),
        ({"x": DATA}, "which data goes where"),
        ({"a": DATA, "x": DATA, "y": DATA}, "which data goes where"),
        ({"a": DATA, "b": DATA, "x": moved("a")}, "which the template still has"),
        ({"a": DATA, "x": moved("bb", {"value": 1})}, "where there is nothing"),
        ({"a": moved("b")}, "both exist"),
        ({"a": moved("b"), "b": moved("a")}, "which the template still has"),
        ({"a": DATA, "x": moved("b"), "y": moved("b")}, "which goes to x"),
        ({"a": DATA, "x": PASSWORD | {"moved_from": "b"}}, "something else"),
    ],
)
@story
async def test_a_move_that_is_not_clear_changes_nothing(user, wanted, words):
    await user.applies({"a": DATA, "b": DATA})
    before = user.widgets()
    assert await user.applies(wanted) == "UPDATE_FAILED"
    assert words in user.message
    assert user.widgets() == before


@story
async def test_moved_from_says_which_goes_where_and_may_stay_in_the_template(user):
    await user.applies({"a": DATA, "b": DATA, "c": DATA})
    before = user.widgets()
    wanted = {"x": moved("b", {"value": 1}), "y": moved("a"), "z": moved("none")}
    assert await user.applies(wanted) == "UPDATE_COMPLETE"
    after = user.widgets()
    assert (after["x"], after["y"]) == (before["b"], before["a"])
    assert after["z"] not in before.values()
    assert await user.applies(wanted | {"a": DATA, "w": moved("gone")}) == "UPDATE_COMPLETE"
    assert user.widgets().items() > after.items()
    assert len(set(user.widgets().values())) == 5


@story
async def test_moved_from_can_be_added_to_a_change_that_waits(user):
    await user.applies({"a": DATA})
    before = user.widgets()["a"]
    await user.applies({"b": widget({"value": 1}, holds_data=True, hooks=["post-create"])})
    assert await user.applies({"b": moved("a", {"value": 1})}) == "UPDATE_COMPLETE"
    assert user.widgets() == {"b": before}


@story
async def test_a_nested_template_names_its_own_earlier_resource_with_a_dot(user):
    await user.applies({"g": group(2, user.nested({"old": DATA}))})
    before = user.widgets()
    await user.applies({"g": group(2, user.nested({"new": moved(".old", {"value": 1})}))})
    assert user.widgets() == {path.replace("old", "new"): uid for path, uid in before.items()}


@story
async def test_a_nested_stack_keeps_its_members_and_the_names_built_from_its_own(user):
    def inner(value, **keys):
        named = widget({"value": value}, name=parameter("OS::stack_name"), holds_data=True)
        return user.nested(
            {"named": named, "plain": widget({"value": value}, holds_data=False)}, **keys
        )

    await user.applies({"n": inner(1)})
    before = user.widgets()
    assert await user.applies({"m": inner(2, moved_from="n")}) == "UPDATE_COMPLETE"
    assert user.widgets() == {path.replace("n.", "m.", 1): uid for path, uid in before.items()}
    assert "s.n" not in user.server.all("stacks")


@story
async def test_a_renamed_scaling_group_keeps_its_size(user):
    def scaled(name, most):
        policy = {"adjustment_type": "exact_capacity", "scaling_adjustment": 3}
        return {
            name: heat("AutoScalingGroup", {"min_size": 1, "max_size": most, "resource": DATA}),
            "up": heat("ScalingPolicy", policy | {"auto_scaling_group_id": {"get_resource": name}}),
        }

    await user.applies(scaled("g", 5))
    await user.signals("up")
    before = user.widgets()
    assert await user.applies(scaled("h", 6)) == "UPDATE_COMPLETE"
    assert user.widgets() == {f"h.{index}": before[f"g.{index}"] for index in range(3)}


@story
async def test_a_member_that_is_removed_is_not_given_to_its_successor(user):
    await user.applies({"g": group(2, DATA)})
    before = user.widgets()
    await user.applies({"g": group(2, DATA, {"removal_policies": [{"resource_list": ["0"]}]})})
    assert set(user.widgets()) == {"g.1", "g.2"}
    assert before["g.0"] not in user.widgets().values()


@story
async def test_a_move_is_no_way_round_the_protection_of_data(user):
    await user.applies({"a": DATA})
    before = user.widgets()["a"]
    assert await user.applies({"b": moved("a", {"frozen": 1})}) == "UPDATE_FAILED"
    assert "it holds data" in user.message
    assert list(user.widgets().values()) == [before]


@story
async def test_a_nested_stack_gives_way_only_if_all_its_data_moves(user):
    await user.applies({"a": user.nested({"x": DATA, "y": widget({"value": 1}, holds_data=True)})})
    assert await user.applies({"a": DATA}) == "UPDATE_FAILED"
    assert "needs `recreate: true`" in user.message
    assert len(user.widgets()) == 2


@pytest.mark.parametrize("name", [None, "fixed"])
@pytest.mark.parametrize("path", ["b", "n.b"])
@story
async def test_retain_follows_a_rename_that_no_update_has_reached(user, name, path):
    await user.applies({"a": widget(name=name)})
    wanted = shaped(user, path, widget(name=name, deletion_policy="Retain"))
    held_back = {key: each | {"depends_on": "bad"} for key, each in wanted.items()}
    assert await user.applies(held_back | {"bad": BAD}) == "UPDATE_FAILED"
    user.server.delete("stacks", "s")
    await asyncio.sleep(10)
    assert user.stack is None
    assert list(user.widgets()) == [""]


@story
async def test_retain_covers_the_members_that_the_same_update_drops(user):
    await user.applies({"g": group(2, DATA)})
    before = user.widgets()
    assert (
        await user.applies({"g": group(1, DATA | {"deletion_policy": "Retain"})})
        == "UPDATE_COMPLETE"
    )
    assert user.widgets() == {"g.0": before["g.0"], "": before["g.1"]}


@story
async def test_an_earlier_move_does_not_make_a_later_moved_from_count_as_done(user):
    await user.applies({"a": DATA, "c": widget({"value": 1}, holds_data=True)})
    await user.applies({"b": moved("a"), "c": widget({"value": 1}, holds_data=True)})
    before = user.widgets()
    assert await user.applies({"b": moved("c")}) == "UPDATE_FAILED"
    assert "both exist" in user.message
    assert user.widgets() == before


@story
async def test_a_renamed_group_whose_count_is_an_attribute_keeps_all_its_members(user):
    def sized(name, member):
        return {"n": heat("Value", {"value": 3}), name: group(attribute("n", "value"), member)}

    await user.applies(sized("g", DATA))
    before = user.widgets()
    assert await user.applies(sized("h", user.nested({"data": DATA}))) == "UPDATE_COMPLETE"
    assert user.widgets() == {f"h.{index}.data": before[f"g.{index}"] for index in range(3)}


@story
async def test_members_that_are_alike_go_to_the_member_of_their_index(user):
    await user.applies({"g": group(2, user.nested({"a": DATA}))})
    before = user.widgets()
    assert await user.applies({"h": group(2, user.nested({"b": DATA}))}) == "UPDATE_COMPLETE"
    assert user.widgets() == {f"h.{index}.b": before[f"g.{index}.a"] for index in range(2)}


@pytest.mark.parametrize("edit", [{"value": 1}, {"frozen": 1}])
@story
async def test_a_rename_after_a_failed_edit_is_still_a_move(user, edit):
    await user.applies({"a": DATA})
    before = user.widgets()["a"]
    edited = {"a": widget(edit, holds_data=True), "bad": BAD | {"depends_on": "a"}}
    assert await user.applies(edited) == "UPDATE_FAILED"
    assert await user.applies({"b": DATA}) == "UPDATE_COMPLETE"
    assert user.widgets() == {"b": before}


@story
async def test_a_failed_rename_with_an_edit_becomes_a_move_once_the_edit_is_taken_back(user):
    await user.applies({"a": DATA})
    before = user.widgets()["a"]
    edited = {"b": widget({"value": 1}, holds_data=True), "bad": BAD | {"depends_on": "b"}}
    assert await user.applies(edited) == "UPDATE_FAILED"
    assert await user.applies({"b": DATA}) == "UPDATE_COMPLETE"
    assert user.widgets() == {"b": before}


@story
async def test_a_dot_also_names_a_member_of_the_stack_that_moves_with_it(user):
    await user.applies({"n": user.nested({"old": DATA})})
    before = user.widgets()["n.old"]
    wanted = {"m": user.nested({"new": moved(".old", {"value": 1})}, moved_from="n")}
    assert await user.applies(wanted) == "UPDATE_COMPLETE"
    assert user.widgets() == {"m.new": before}


@story
async def test_a_key_that_was_left_in_holds_up_neither_a_restore_nor_a_resize(user):
    member = user.nested({"new": moved(".old")})
    await user.applies({"x": moved("gone", {"value": 1}), "g": group(2, member)})
    await user.acts("snapshot:before")
    without_first = group(2, member, {"removal_policies": [{"resource_list": ["0"]}]})
    wanted = {"y": widget({"value": 2}, holds_data=True), "g": without_first}
    assert await user.applies(wanted) == "UPDATE_COMPLETE"
    assert await user.acts("restore:before") == "RESTORE_COMPLETE"


@story
async def test_a_move_is_found_in_a_stack_whose_parameters_are_all_an_attribute(user):
    def stack(name):
        text = hot({name: DATA}, {"p": {"type": "string"}})
        properties = {"template": text, "parameters": attribute("given", "value")}
        return {"given": heat("Value", {"value": {"p": "x"}}), "n": heat("Stack", properties)}

    await user.applies(stack("a"))
    before = user.widgets()["n.a"]
    assert await user.applies(stack("b")) == "UPDATE_COMPLETE"
    assert user.widgets() == {"n.b": before}


@pytest.mark.parametrize("newcomer", ["nested stack", "password", "object"])
@story
async def test_a_thing_moves_again_after_its_first_name_has_gone_to_another(user, newcomer):
    other = widget({"value": 5}, name="other")
    kinds = {"nested stack": user.nested({"z": other}), "password": PASSWORD, "object": other}
    await user.applies({"a": DATA})
    await user.applies({"b": DATA})
    assert await user.applies({"b": DATA, "a": kinds[newcomer]}) == "UPDATE_COMPLETE"
    before = user.widgets()["b"]
    assert await user.applies({"c": DATA, "a": kinds[newcomer]}) == "UPDATE_COMPLETE"
    assert user.widgets()["c"] == before


@story
async def test_data_that_moves_into_a_vacated_place_is_not_replaced_without_consent(user):
    data, other = widget(holds_data=True), widget({"value": 7}, holds_data=True)
    await user.applies({"a": data, "m": user.nested({"x": other})})
    before = set(user.widgets().values())
    frozen = widget({"frozen": 1}, holds_data=True, moved_from="a")
    assert await user.applies({"m": frozen, "x": other | {"moved_from": "m.x"}}) == "UPDATE_FAILED"
    assert "recreate: true" in user.message
    assert set(user.widgets().values()) == before
