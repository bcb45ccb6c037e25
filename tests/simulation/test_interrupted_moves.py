"""What follows a move or a handover that was cancelled halfway, in a plan and in the operator."""

import asyncio
import copy

import pytest

from hearth.preview.model import Effect
from tests.simulation.plans import World, make_plan
from tests.simulation.provider import OPAQUE, REMOTE
from tests.simulation.user import story, widget
from tests.support.templates import heat

PASSWORD = heat("RandomString")
THING = {"type": REMOTE, "properties": {"frozen": 0, "fate": "ready"}}
GATE = heat("None", hooks=["pre-create"])
APPROVAL = {"metadata": {"annotations": {"hearth.dev/approve": "pre-delete"}}}


async def effects(user, resources):
    planned = await make_plan(user.server, user.designer.spec(resources))
    return {each.resource: (each.effect, each.data_loss) for each in planned.changes}


async def cancel_before_the_take_over(user, resource):
    """Moves a to b, and stops once b has the move on record."""
    await user.applies({"a": resource})

    process, send = user.process, user.process.send

    async def cancel_before_answering(request):
        """Keeps b waiting until the Stack has ended, or the take-over would race the cancel."""
        answer = await send(request)
        if request.method != "GET" and answer.get("status", {}).get("current", {}).get("arriving"):
            user.act("cancel")
            while user.state != "UPDATE_FAILED":
                await asyncio.sleep(0.1)
            process.crashed.set()
            raise asyncio.CancelledError
        return answer

    process.send = cancel_before_answering
    assert await user.applies({"b": resource | {"moved_from": "a"}}) == "UPDATE_FAILED"
    assert user.status("b")["current"]["arriving"]
    return World.of(user.server).current["s.a"]


@pytest.mark.parametrize("resource", [PASSWORD, THING, widget(holds_data=True)])
@pytest.mark.parametrize(("name", "source"), [("b", "a"), ("c", "b"), ("a", "b")])
@story
async def test_a_thing_that_has_not_arrived_can_go_on_or_back(user, resource, name, source):
    thing = await cancel_before_the_take_over(user, resource)
    wanted = {name: resource | {"moved_from": source}}
    planned = await effects(user, wanted)
    assert not [e for e in planned.values() if e[0] in (Effect.FAIL, Effect.DELETE) or e[1]]
    assert name == "a" or planned[f"s.{name}"] == (Effect.MOVE, "")
    user.apply(wanted)
    assert await user.acts("retry") == "UPDATE_COMPLETE"
    assert World.of(user.server).current == {f"s.{name}": thing}


@pytest.mark.parametrize("resource", [PASSWORD, THING])
@story
async def test_a_plan_does_not_call_a_thing_lost_that_has_moved_already(user, resource):
    moved = {"b": resource | {"moved_from": "a"}}
    await user.applies({"a": resource})
    await user.applies(moved | {"gate": GATE})
    await user.acts("cancel")
    assert (await effects(user, moved))["s.a"] == (Effect.RELEASE, "")


@story
async def test_a_renamed_resource_passes_the_hooks_that_its_object_was_owed(user):
    await user.applies({"a": widget(name="it", hooks=["post-update"])})
    changed = widget({"value": 1}, name="it", hooks=["post-update"])
    await user.applies({"a": changed})
    await user.acts("cancel")
    assert (await effects(user, {"b": changed}))["s.b"][0] in (Effect.ADOPT, Effect.MOVE)
    assert await user.applies({"b": changed}) == "UPDATE_IN_PROGRESS"
    assert await user.answers("b", "approve", "post-update") == "UPDATE_COMPLETE"


async def wrap_but_hold_the_move(user):
    """Makes m a nested stack, whose member is to get m's object once it is past a hook."""
    member = widget(holds_data=True, moved_from="m", depends_on="gate")
    await user.applies({"m": user.nested({"gate": GATE, "a": member})})
    assert user.status("m")["retired"][0]["movedAway"]
    assert list(user.widgets()) == ["m"]


@story
async def test_deleting_the_stack_deletes_a_thing_that_has_yet_to_move(user):
    await user.applies({"m": widget(holds_data=True)})
    await wrap_but_hold_the_move(user)
    user.request_deletion()
    await asyncio.sleep(10)
    assert (user.stack, user.widgets()) == (None, {})


@story
async def test_rolling_back_a_first_create_deletes_a_thing_that_has_yet_to_move(user):
    await user.applies({"m": widget(holds_data=True), "gate": GATE})
    await wrap_but_hold_the_move(user)
    assert await user.acts("rollback") == "ROLLBACK_COMPLETE"
    assert user.widgets() == {}


@story
async def test_rolling_back_an_update_keeps_a_thing_that_has_yet_to_move(user):
    await user.applies({"m": widget(holds_data=True)})
    before = user.widgets()
    await wrap_but_hold_the_move(user)
    assert await user.acts("rollback") == "ROLLBACK_COMPLETE"
    assert user.widgets() == before


@pytest.mark.parametrize("resource", [THING, widget(holds_data=True)])
@pytest.mark.parametrize("in_its_place", [{}, {"m": heat("None")}])
@pytest.mark.parametrize("ending", ["delete the Stack", "drop the resource"])
@story
async def test_a_thing_that_its_heir_retains_outlasts_a_late_cleanup(
    user, resource, in_its_place, ending
):
    await user.applies({"m": resource, "old": heat("None", depends_on="m", hooks=["pre-delete"])})
    things = set(user.server.all("widgets"))
    heir = resource | {"moved_from": "m", "deletion_policy": "Retain"}
    assert await user.applies({"db": heir} | in_its_place) == "UPDATE_IN_PROGRESS"
    if ending == "delete the Stack":
        user.request_deletion()
    else:
        user.apply(in_its_place)
    await user.rest()
    assert "s.db" not in user.server.all("stackresources")
    user.server.patch("stackresources", "s.old", APPROVAL)
    await asyncio.sleep(20)
    assert "s.old" not in user.server.all("stackresources")
    assert set(user.server.all("widgets")) == things


@pytest.mark.parametrize("resource", [THING, widget()])
@pytest.mark.parametrize("arrives", [True, False])
@pytest.mark.parametrize("wrapped", [True, False])
@story
async def test_a_move_that_is_taken_back_with_an_edit_brings_the_data_back(
    user, resource, arrives, wrapped
):
    data = resource | {"holds_data": True}
    await user.applies({"m": data})
    things = {each["metadata"]["uid"] for each in user.server.all("widgets").values()}
    moved = {"gate": GATE, "a": data | {"moved_from": "m", "depends_on": [] if arrives else "gate"}}
    await user.applies({"m": user.nested(moved)} if wrapped else moved | {"m": heat("None")})
    edited = copy.deepcopy(data)
    edited["properties"].get("spec", edited["properties"])["value"] = 1
    planned = await effects(user, {"m": edited})
    assert not [loss for name, (_, loss) in planned.items() if loss and name.endswith(".a")]
    await user.applies({"m": edited})
    assert await user.rest() == "UPDATE_COMPLETE"
    left = user.server.all("widgets").values()
    assert {(e["metadata"]["uid"], e["spec"].get("value")) for e in left} == {(*things, 1)}
    user.request_deletion()
    await asyncio.sleep(20)
    assert user.widgets() == {}


@story
async def test_a_thing_that_is_taken_back_is_not_replaced_without_consent(user):
    data = THING | {"type": OPAQUE, "holds_data": True}
    await user.applies({"m": data})
    changed = data | {"moved_from": "m", "properties": data["properties"] | {"value": 1}}
    await user.applies({"m": user.nested({"gate": GATE, "a": changed})})
    (name,) = user.server.all("widgets")
    user.server.patch("widgets", name, {"spec": {"frozen": 1}})
    await user.applies({"m": data})
    assert await user.rest() == "UPDATE_FAILED"
    assert "recreate: true" in user.message
    assert list(user.server.all("widgets")) == [name]


@story
async def test_a_released_thing_that_its_first_resource_takes_back_is_deleted_with_it(user):
    first = {"m": THING, "old": heat("None", depends_on="m", hooks=["pre-delete"])}
    await user.applies(first)
    await user.applies({"db": THING | {"moved_from": "m", "deletion_policy": "Retain"}})
    await user.applies({})
    assert await user.applies(first | {"old": heat("None", depends_on="m")}) == "UPDATE_COMPLETE"
    assert len(user.server.all("widgets")) == 1
    user.request_deletion()
    await asyncio.sleep(20)
    assert (user.stack, user.widgets()) == (None, {})


@story
async def test_a_change_of_type_that_is_taken_back_with_an_edit_keeps_the_data(user):
    await user.applies({"m": widget(holds_data=True)})
    before = user.widgets()
    await user.applies({"m": heat("None", recreate=True), "gate": GATE})
    assert await user.applies({"m": widget({"value": 1}, holds_data=True)}) == "UPDATE_COMPLETE"
    assert user.widgets() == before
