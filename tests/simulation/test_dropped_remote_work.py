"""A remote resource whose work is overtaken by the next change."""

import pytest

from tests.simulation.provider import REMOTE
from tests.simulation.user import story


def thing(fate):
    """With the fate `hang`, each reply takes 20 seconds."""
    return {"type": REMOTE, "properties": {"frozen": 0, "fate": fate}}


@pytest.mark.parametrize("action", ["CREATE", "UPDATE"])
@story
async def test_its_thing_is_deleted_and_none_is_left(user, action):
    await user.applies({"r": thing("ready")} if action == "UPDATE" else {})
    await user.applies({"r": thing("hang")})
    assert user.status("r")["request"]["action"] == action

    user.apply({})
    for _ in range(6):
        await user.rest()
    assert (user.state, user.widgets()) == ("UPDATE_COMPLETE", {})
    statuses = [new.get("status", {}) for *_, new in user.server.log if new]
    assert not [each for each in statuses if each.get("state", "").endswith("FAILED")]


@story
async def test_going_back_to_a_thing_that_cleanup_has_deleted_makes_it_again(user):
    first = thing("ready") | {"hooks": ["post-delete"]}
    await user.applies({"r": first})
    await user.applies({"r": first | {"properties": {"frozen": 1, "fate": "ready"}}})
    assert user.status("r")["pendingHook"]["name"] == "post-delete"
    await user.applies({"r": first})
    for _ in range(3):
        user.answer_hooks(chance=1)
        await user.rest()
    assert user.state == "UPDATE_COMPLETE"
    assert [each["spec"]["frozen"] for each in user.server.all("widgets").values()] == [0]


@story
async def test_a_deleted_thing_is_made_again_although_its_last_update_failed(user):
    keys = {"hooks": ["post-delete"], "holds_data": True}
    await user.applies({"r": thing("ready") | keys})
    assert await user.applies({"r": thing("fail") | keys}) == "UPDATE_FAILED"
    await user.applies({})
    assert user.status("r")["pendingHook"]["name"] == "post-delete"
    await user.applies({"r": thing("ready") | keys})
    assert (await user.rest(), len(user.widgets())) == ("UPDATE_COMPLETE", 1)
