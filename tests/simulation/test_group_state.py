"""What a group or a wait keeps beside its definition, through failures, rollbacks and restores."""

import json

import pytest

from tests.simulation.user import User
from tests.support.templates import attribute, group, heat, reference

MEMBER = heat("TestResource")
BAD = {"bad": heat("TestResource", {"fail": True}, depends_on="g")}
REMOVING = {"removal_policies": [{"resource_list": ["0"]}]}


def scaling(most=5, to=1, **keys):
    size = {"min_size": 1, "max_size": most, "desired_capacity": min(3, most), "resource": MEMBER}
    adjustment = {"adjustment_type": "exact_capacity", "scaling_adjustment": to}
    return {
        "g": heat("AutoScalingGroup", size, **keys),
        "policy": heat("ScalingPolicy", {"auto_scaling_group_id": reference("g"), **adjustment}),
    }


def follower():
    return {"z": heat("Value", {"value": attribute("g", "current_size")}, hooks="pre-update")}


@pytest.fixture
def user():
    return User()


@pytest.mark.parametrize(("action", "size"), [("rollback", 3), ("retry", 1), ("edit", 1)])
def test_a_resizing_that_failed_is_taken_back_or_finished(user, action, size):
    async def play():
        await user.applies(scaling() | follower())
        before = user.members()
        await user.signals("policy")
        assert await user.answers("z", "reject", "pre-update") == "UPDATE_FAILED"
        await (user.applies(scaling(6) | follower()) if action == "edit" else user.acts(action))
        if action != "rollback":
            await user.answers("z", "approve", "pre-update")
        assert user.state.endswith("COMPLETE")
        assert len(user.members()) == size
        assert user.members().items() <= before.items()

    user.follow(play)


@pytest.mark.parametrize(
    ("good", "mistaken"),
    [({"g": group(2, MEMBER)}, {"g": group(2, MEMBER, REMOVING)}), (scaling(to=5), scaling(3))],
    ids=["removal", "max_size"],
)
def test_reverting_a_failed_change_keeps_the_members(user, good, mistaken):
    async def play():
        await user.applies(good)
        if "policy" in good:
            await user.signals("policy")
        before = user.members()
        assert await user.applies(mistaken | BAD) == "UPDATE_FAILED"
        assert await user.applies(good) == "UPDATE_COMPLETE"
        assert user.members() == before

    user.follow(play)


@pytest.mark.parametrize(("verdict", "size"), [("approve", 1), ("reject", 3)])
def test_a_signal_fires_the_hooks_of_the_group(user, verdict, size):
    async def play():
        await user.applies(scaling(hooks=["pre-update", "verify", "post-update"]))
        before = user.members()
        await user.signals("policy")
        await user.answers("g", "approve", "pre-update")
        await user.answers("g", verdict, "verify")
        if verdict == "reject":
            await user.acts("retry")
        assert await user.answers("g", "approve", "post-update") == "UPDATE_COMPLETE"
        assert len(user.members()) == size
        assert user.members().items() <= before.items()

    user.follow(play)


def test_a_restore_brings_back_removed_members(user):
    async def play():
        await user.applies({"g": group(2, MEMBER)})
        await user.acts("snapshot:a")
        await user.applies({"g": group(2, MEMBER, REMOVING)})
        assert await user.acts("restore:a") == "RESTORE_COMPLETE"
        assert sorted(user.members()) == ["s.g.0", "s.g.1"]

    user.follow(play)


@pytest.mark.parametrize(("then", "size"), [("restore:a", 3), ("rollback", 5), ("retry", 5)])
def test_a_restored_size_counts_only_if_the_restore_commits(user, then, size):
    async def play():
        await user.applies(scaling(to=5) | follower())
        await user.acts("snapshot:a")
        await user.signals("policy")
        await user.answers("z", "approve", "pre-update")
        await user.acts("restore:a")
        assert await user.answers("z", "reject", "pre-update") == "RESTORE_FAILED"
        await user.acts(then)
        if size == 3:
            await user.answers("z", "approve", "pre-update")
        assert user.state.endswith("COMPLETE")
        assert len(user.members()) == size

    user.follow(play)


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_members_are_restored_only_after_verify_on_their_group(user, verdict):
    def restored():
        return "restoredFrom" in user.status("g.0")["current"].get("data", {})

    async def play():
        await user.applies({"g": group(1, MEMBER) | {"hooks": "verify"}})
        await user.acts("snapshot:a")
        await user.applies({"g": group(2, MEMBER)})
        await user.acts("restore:a")
        assert not restored()
        state = await user.answers("g", verdict, "verify")
        assert (state, restored(), len(user.members())) == {
            "approve": ("RESTORE_COMPLETE", True, 1),
            "reject": ("RESTORE_FAILED", False, 2),
        }[verdict]

    user.follow(play)


def test_a_wait_that_ended_is_not_undone_by_a_late_failure(user):
    def waiting(count, timeout=600):
        properties = {"handle": reference("h"), "timeout": timeout, "count": count}
        return {"h": heat("WaitConditionHandle"), "w": heat("WaitCondition", properties)}

    async def play():
        await user.applies(waiting(1))
        await user.signals("h", data="good")
        await user.signals("h", status="FAILURE")
        assert await user.applies(waiting(1, 900)) == "UPDATE_COMPLETE"
        assert await user.applies(waiting(2)) == "UPDATE_FAILED"
        assert await user.acts("rollback") == "ROLLBACK_COMPLETE"
        assert json.loads(user.status("w")["current"]["data"]["result"]) == {"me": "good"}

    user.follow(play)
