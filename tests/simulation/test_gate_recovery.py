"""A team whose Stack is under a ChangePolicy always has a way to go on."""

import asyncio
import contextlib
import json

import pytest

from hearth.kube.errors import ApiError, PassingFault
from tests.simulation.kills import remote
from tests.simulation.process import Weather
from tests.simulation.provider import OPAQUE
from tests.simulation.server import TIME, clone
from tests.simulation.team import GROUPS, team_story
from tests.simulation.test_approvals import ALWAYS, DATA, governed, world
from tests.simulation.test_group_state import scaling
from tests.simulation.test_stored_format import FILES
from tests.simulation.user import widget
from tests.support.templates import group


def amend_policy(team, **approval):
    team.server.patch("changepolicies", "p", {"spec": {"approval": approval}})


@team_story
async def test_an_approver_can_answer_again_once_the_policy_names_another_group(team, monkeypatch):
    monkeypatch.setitem(GROUPS, "bob", ["sre", "dba"])
    await governed(team, {"db": DATA}, count=2, approvers={"groups": ["sre"]})
    await team.applies({})
    await team.decides("bob")
    amend_policy(team, count=1, approvers={"groups": ["dba"]})
    await team.rest()
    assert await team.decides("bob") == "UPDATE_COMPLETE"
    assert [each["user"] for each in team.record()["answers"]] == ["bob"]


@team_story
async def test_an_unsigned_answer_that_was_refused_can_be_given_again(team):
    team.webhook_is_up = False
    await governed(team, {"db": DATA})
    await team.applies({})
    await team.decides("bob")
    amend_policy(team, allowRequester=True)
    await team.rest()
    assert await team.decides("bob") == "UPDATE_COMPLETE"


@team_story
async def test_a_rollback_withdraws_a_scaling_signal_that_was_rejected(team):
    await governed(team, scaling())
    await team.signals("policy")
    await team.decides("bob", "reject")
    assert await team.acts("rollback") == "ROLLBACK_COMPLETE"
    assert await team.applies(scaling() | {"a": widget()}) == "UPDATE_COMPLETE"
    assert len(team.members()) == 3


@pytest.mark.parametrize("end", ["cancel", "reject"])
@pytest.mark.parametrize("then", [None, "check"])
@team_story
async def test_drift_is_repaired_after_a_change_that_never_started(team, end, then):
    await governed(team, {"a": widget(), "db": DATA})
    await team.applies({"a": widget()})
    await (team.acts("cancel") if end == "cancel" else team.decides("bob", "reject"))
    if then:
        await team.acts(then)
    team.server.delete("widgets", team.status("a")["physicalId"])
    await team.rest()
    assert sorted(team.widgets()) == ["a", "db"]


@team_story
async def test_a_deletion_in_the_foreground_waits_and_can_be_approved(team):
    before = await governed(team, {"n": team.nested({"db": DATA})})
    team.request_deletion()
    for _ in range(2):  # The collector also takes what is made later.
        for plural in ("stacks", "stackresources", "secrets", "stackchanges"):
            for name, each in list(team.server.all(plural).items()):
                with contextlib.suppress(ApiError):
                    if each["metadata"].get("ownerReferences"):
                        team.server.delete(plural, name)
        await team.rest()
    team.process.crashed.set()
    await team.rest()
    assert team.pending and world(team) == before
    await team.decides("bob")
    assert [plural for plural, found in team.server.objects.items() if found] == ["changepolicies"]


@team_story
async def test_a_terminating_namespace_waits_for_nobody(team):
    await governed(team, {"db": DATA})
    await team.deletes()
    assert team.pending
    namespace = {"metadata": {"name": "default", "deletionTimestamp": TIME, "finalizers": ["x"]}}
    team.server.create("namespaces", namespace)
    await asyncio.sleep(30)
    assert not team.stack and not world(team)


@pytest.mark.parametrize("statuses", [True, False])
@team_story
async def test_a_stack_from_a_backup_is_asked_again_and_keeps_its_objects(team, statuses):
    before = await governed(team, {"a": widget(), "db": DATA}, count=2)
    await team.applies({"a": widget()})
    await team.decides("bob")
    team.process.crashed.set()
    for plural in ("stacks", "stackresources", "stackchanges"):
        for name, each in list(team.server.all(plural).items()):
            body = clone(each)
            body["metadata"] |= {"uid": f"new-{name}"}
            body["metadata"].pop("ownerReferences", None)
            if not statuses and plural != "stackchanges":
                del body["status"]
            team.server.all(plural)[name] = body
    await team.rest()
    assert team.pending and world(team) == before
    await team.acts("retry")
    for user in ("bob", "carol"):
        assert team.actions()["db"] == "delete"
        await team.decides(user)
    assert team.state == "UPDATE_COMPLETE" and list(team.widgets()) == ["a"]
    phases = [each["status"]["phase"] for each in team.server.all("stackchanges").values()]
    assert not {"Pending", "Running"} & set(phases)


@team_story
async def test_a_policy_that_comes_midway_holds_only_the_next_change(team):
    await team.applies({"a": widget(hooks="pre-update"), "db": DATA})
    await team.applies({"a": widget({"value": 1}, hooks="pre-update")})
    team.sets_policy(approval=ALWAYS)
    assert await team.answers("a", "approve", "pre-update") == "UPDATE_COMPLETE"
    await team.applies({})
    assert team.pending


@team_story
async def test_a_rolling_update_that_was_asked_again_goes_on_after_a_restart(team):
    def rolling(frozen):
        policy = {"max_batch_size": 1, "min_in_service": 1}
        return {"g": group(2, remote(OPAQUE, frozen=frozen), rolling_update=policy)}

    before = await governed(team, rolling(0), **ALWAYS)
    await team.applies(rolling(1))
    await team.decides("bob")
    for member in ("g.0", "g.1"):
        await team.rest()
        assert team.pending and team.actions()[member] == "replace"
        team.process.crashed.set()
        await team.decides("bob")
    assert await team.rest() == "UPDATE_COMPLETE"
    assert len(world(team).keys() - before.keys()) == 2


@pytest.mark.parametrize(("seconds", "held"), [(3, False), (600, True)])
@team_story
async def test_only_a_lasting_fault_makes_a_plan_unable_to_tell(team, seconds, held):
    await governed(team, {"a": widget()})
    handle, clock = team.server.handle, asyncio.get_running_loop()
    until = clock.time() + seconds

    def overloaded(request, behind):
        if "dryRun" in request.query and clock.time() < until:
            raise PassingFault("429")
        return handle(request, behind)

    team.server.handle = overloaded
    await team.applies({"a": widget({"value": 1})})
    await asyncio.sleep(60)
    assert (team.pending, team.state == "UPDATE_COMPLETE") == (held, not held)


@team_story
async def test_a_stack_of_format_1_ends_its_update_and_is_gated_from_the_next(team):
    stored, server = json.loads(FILES[0].read_text()), team.server
    for plural, body in stored:
        server.all(plural)[body["metadata"]["name"]] = body
    server.version = max(int(body["metadata"]["resourceVersion"]) for _, body in stored)
    server.log = [(0, "", None, None)] * (server.version - 1)
    team.sets_policy(approval=ALWAYS)
    while await team.rest() == "UPDATE_IN_PROGRESS" and not team.pending:
        team.answer_hooks(chance=1)
    assert team.state == "UPDATE_COMPLETE" and not server.all("stackchanges")
    await team.acts("restore:first")
    assert team.pending and team.record()["requestedBy"] == "alice"
    await team.decides("bob")
    assert not team.pending


@team_story
async def test_an_approval_survives_a_start_whose_list_lacks_the_record(team, monkeypatch):
    await governed(team, {"db": DATA})
    before, handle = team.server.version, team.server.handle
    await team.applies({})

    def lagging(request, behind=0):
        is_records = request.path.endswith("stackchanges")
        return handle(request, team.server.version - before if is_records else behind)

    monkeypatch.setattr(team.server, "handle", lagging)
    monkeypatch.setattr(team, "weather", Weather(lag=5))
    team.process.crashed.set()
    assert await team.decides("bob") == "UPDATE_COMPLETE"


@team_story
async def test_a_change_that_was_withdrawn_before_it_was_stored_asks_for_nothing(team, monkeypatch):
    await governed(team, {"db": DATA})
    before, handle = set(team.server.all("stackchanges")), team.server.handle
    withdrawn, secrets = [], set(team.server.all("secrets"))

    def withdrawing(request, behind=0):
        answer = handle(request, behind)
        if request.method == "POST" and request.path.endswith("stackchanges"):
            withdrawn.append(answer["metadata"]["name"])
            team.annotate("stacks", "s", "action", None)
        return answer

    monkeypatch.setattr(team.server, "handle", withdrawing)
    team.annotate("stacks", "s", "action", "converge")
    await team.rest()
    assert withdrawn and not before.intersection(withdrawn)
    assert set(team.server.all("secrets")) == secrets
    assert set(team.server.all("stackchanges")) == before


@team_story
async def test_a_status_that_lands_late_still_finds_its_definition(team, monkeypatch):
    await team.applies({"a": widget()})
    handle, late = team.server.handle, []

    def timing_out(request, behind=0):
        if request.path.endswith("/stacks/s/status") and len(late) < 2:
            late.append(request)
            if len(late) == 1:
                raise PassingFault("no answer")
            handle(late[0])  # Just before the second attempt.
        return handle(request, behind)

    monkeypatch.setattr(team.server, "handle", timing_out)
    assert await team.applies({"a": widget({"value": 1})}) == "UPDATE_COMPLETE"
    assert team.stack["status"]["ledger"]["applied"] in team.server.all("secrets")
