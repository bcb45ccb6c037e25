"""Providers that stay silent, answer twice, late or badly, or whose answers are lost."""

import json
import shlex

import pytest

from tests.support.providers import Endpoint, RemoteType, answer, send, standing_request
from tests.support.updates import mark, physical_id, stalled, wait_work


@pytest.fixture
def endpoint():
    endpoint = Endpoint()
    yield endpoint
    endpoint.close()


def requests_in(recording):
    """Each distinct request that has stood, as its action and physical id."""
    shown = (change.object.get("status", {}).get("request") for change in recording.changes)
    return list({r["token"]: (r["action"], r["physicalId"]) for r in shown if r}.values())


def test_silence_times_out_and_no_id_is_made_up_to_delete(cluster):
    recording = cluster.record("StackResource")
    stack = cluster.stack("app", {"thing": RemoteType(cluster)({"timeout": "1s"})})
    stack.wait_state("CREATE_FAILED")
    reason, message = stalled(stack)
    assert reason == "TimedOut"
    assert "to answer CREATE" in message

    stack.delete(wait=False).wait_state("DELETE_FAILED")
    message = stalled(stack)[1]
    assert "hearth.dev/abandon=true" in message
    command = message[message.index("kubectl annotate") : message.index("}'") + 2]
    cluster.run(*shlex.split(command))
    stack.wait_resource("thing", lambda found: "creating" not in found["status"]["current"]["data"])
    cluster.annotate("Stack", "app", {"hearth.dev/action": "retry"})
    cluster.wait_gone("Stack", "app")
    assert requests_in(recording) == [("CREATE", "")]


def test_a_second_answer_changes_nothing(cluster):
    stack = cluster.stack("app", {"thing": RemoteType(cluster)()})
    request = standing_request(stack, "CREATE")
    assert answer(stack, request, physicalId="one") is None
    assert answer(stack, request, "FAILED") == "no request with that token is open"
    assert "does not manage two" in answer(stack, request, physicalId="two")
    stack.wait_state("CREATE_COMPLETE")
    stack.delete(wait=False)
    request = standing_request(stack, "DELETE")
    assert request["physicalId"] == "one"
    answer(stack, request)
    cluster.wait_gone("Stack", "app")


@pytest.mark.parametrize("action", ["cancel", "abort"])
def test_what_is_made_after_a_stop_is_cleaned_up(cluster, action):
    recording = cluster.record("StackResource")
    stack = cluster.stack("app", {"thing": RemoteType(cluster)()})
    request = standing_request(stack, "CREATE")
    stack.act(action).wait_state("CREATE_FAILED")
    if action == "abort":
        stack.wait_resource("thing", "CREATE_FAILED")
    assert answer(stack, request, physicalId="late") is None
    stack.act("rollback")
    answer(stack, standing_request(stack, "DELETE"))
    stack.wait_state("ROLLBACK_COMPLETE")
    assert requests_in(recording) == [("CREATE", ""), ("DELETE", "late")]


def test_an_open_create_outlives_an_abort_a_crash_and_a_new_definition(cluster, own_operator):
    thing = RemoteType(cluster)
    stack = cluster.stack("app", {"thing": thing(value="a")})
    request = standing_request(stack, "CREATE")
    stack.act("abort").wait_resource("thing", "CREATE_FAILED")
    own_operator.kill()
    stack.update({"thing": thing(value="b")})
    own_operator.start()
    assert standing_request(stack, "CREATE") == request
    answer(stack, request, physicalId="one")
    answer(stack, standing_request(stack, "CHECK"))
    update = standing_request(stack, "UPDATE")
    assert (update["physicalId"], update["oldProperties"]) == ("one", {"value": "a"})
    answer(stack, update)
    stack.wait_state("UPDATE_COMPLETE")


def test_a_late_answer_finds_a_predecessor(cluster):
    stack = cluster.stack("app", {"thing": RemoteType(cluster)()})
    first = standing_request(stack, "CREATE")
    mark(stack, "thing")
    stack.wait_state("CREATE_FAILED")
    stack.act("retry")
    second = standing_request(stack, "CREATE", other_than=first["token"])
    assert answer(stack, first, physicalId="late") is None
    answer(stack, second, physicalId="wanted")
    request = standing_request(stack, "DELETE")
    assert (request["physicalId"], physical_id(stack, "thing")) == ("late", "wanted")
    answer(stack, request)
    stack.wait_state("UPDATE_COMPLETE")


def test_a_replacement_with_the_same_id_is_not_deleted_as_its_predecessor(cluster):
    recording, thing = cluster.record("StackResource"), RemoteType(cluster)
    stack = cluster.stack("app", {"thing": thing(zone="a")})
    first = standing_request(stack, "CREATE")
    answer(stack, first, physicalId="same")
    stack.wait_state("CREATE_COMPLETE")
    stack.update({"thing": thing(zone="b")})
    answer(stack, standing_request(stack, "CREATE", other_than=first["token"]), physicalId="same")
    stack.wait_state("UPDATE_COMPLETE")
    assert requests_in(recording) == [("CREATE", ""), ("CREATE", "")]


def test_an_aborted_update_is_undone_by_a_rollback(cluster):
    thing = RemoteType(cluster)
    stack = cluster.stack("app", {"thing": thing(value="a")})
    answer(stack, standing_request(stack, "CREATE"), physicalId="one")
    stack.wait_state("CREATE_COMPLETE")
    aborted = standing_request(stack.update({"thing": thing(value="b")}), "UPDATE")
    stack.act("abort").wait_resource("thing", "UPDATE_FAILED")
    undo = standing_request(stack.act("rollback"), "UPDATE")
    assert (undo["oldProperties"], undo["properties"]) == ({"value": "b"}, {"value": "a"})
    assert answer(stack, aborted) == "no request with that token is open"
    assert "an id never changes" in answer(stack, undo, physicalId="two")
    answer(stack, undo)
    stack.wait_state("ROLLBACK_COMPLETE")


def test_malformed_annotations_are_refused_but_an_id_is_kept(cluster):
    thing = RemoteType(cluster, attributes={"key": {"sensitive": True}})
    stack = cluster.stack("app", {"thing": thing()})
    request = standing_request(stack, "CREATE")
    assert "JSON object" in send(stack, "{oops")
    assert "no request" in send(stack, json.dumps({"token": [], "status": "COMPLETE"}))
    assert "needs a physicalId" in answer(stack, request)
    assert "REPLACE answers only" in answer(stack, request, "REPLACE")
    assert "status: Input should be" in answer(stack, request, "DONE", physicalId="one")
    assert "belongs in the request's Secret" in answer(stack, request, attributes={"key": "k"})
    wait_work(stack, "thing", "the reply is malformed")
    stack.delete(wait=False)
    request = standing_request(stack, "DELETE")
    assert request["physicalId"] == "one"
    answer(stack, request)
    cluster.wait_gone("Stack", "app")


def test_lost_answers_and_a_crash_repeat_one_request(cluster, own_operator, endpoint):
    stack = cluster.stack("app", {"thing": RemoteType(cluster, http={"url": endpoint.url})()})
    first = endpoint.next("CREATE")
    token = first.request["token"]
    assert stack.resource("thing")["status"]["current"]["data"]["creating"] == token
    assert "request" not in stack.resource("thing")["status"]
    first.hang_up()
    endpoint.next("CREATE").respond(503)
    slow = endpoint.next("CREATE")
    slow.reply("IN_PROGRESS", {"Retry-After": 3}, reason="warming up")
    wait_work(stack, "thing", "warming up")
    cluster.annotate("StackResource", "app.thing", {"example.com/nudge": "1"})
    assert endpoint.next("CREATE").arrived >= slow.arrived + 3
    own_operator.kill()
    own_operator.start()
    endpoint.next("CREATE").reply(physicalId="one")
    stack.wait_state("CREATE_COMPLETE")
    assert [each.request for each in endpoint.deliveries] == [first.request] * 5
    assert {each.headers["Idempotency-Key"] for each in endpoint.deliveries} == {token}


def test_deleting_a_stack_sees_an_open_create_to_its_end(cluster, endpoint):
    thing = RemoteType(cluster, http={"url": endpoint.url, "timeoutSeconds": 120})
    stack = cluster.stack("app", {"thing": thing()})
    first = endpoint.next("CREATE")
    assert "only FAILED" in answer(stack, first.request, physicalId="someone-elses")
    stack.delete(wait=False)
    wait_work(stack, "thing", "An earlier CREATE")
    first.hang_up()
    again = endpoint.next("CREATE")
    assert again.request == first.request
    again.reply(physicalId="late")
    removal = endpoint.next("DELETE")
    assert removal.request["physicalId"] == "late"
    removal.reply()
    cluster.wait_gone("Stack", "app")


def test_a_hanging_provider_is_tried_again_and_can_be_abandoned(cluster, endpoint):
    thing = RemoteType(cluster, http={"url": endpoint.url, "timeoutSeconds": 1})
    stack = cluster.stack("app", {"thing": thing()})
    endpoint.next("CREATE")  # A delivery may also time out before it is sent.
    wait_work(stack, "thing", "no response within 1s")
    stack.delete(wait=False)
    wait_work(stack, "thing", "hearth.dev/abandon=true")
    cluster.annotate("Stack", "app", {"hearth.dev/abandon": "true"})
    cluster.wait_gone("Stack", "app")
    assert {each.request["action"] for each in endpoint.deliveries} == {"CREATE"}


def test_bad_responses_fail_clearly_and_lose_no_id(cluster, endpoint):
    stack = cluster.stack("app", {"thing": RemoteType(cluster, http={"url": endpoint.url})()})
    elsewhere = {"Location": f"{endpoint.url}/elsewhere"}
    responses = {
        "redirects are not followed": lambda each: each.respond(307, headers=elsewhere),
        "not a JSON object": lambda each: each.respond(200, b"<html>"),
        "over 64 KiB": lambda each: each.reply(physicalId="one", reason="x" * 5_000_000),
        "token is not the request's": lambda each: each.reply(token="other", physicalId="two"),
        "attributes: Input should be": lambda each: each.reply(physicalId="one", attributes=[]),
    }
    for words, respond in responses.items():
        if endpoint.deliveries:
            stack.act("retry")
        respond(endpoint.next("CREATE"))
        stack.wait(lambda found, w=words: w in json.dumps(found["status"]["conditions"]))
    assert len({(each.path, each.request["token"]) for each in endpoint.deliveries}) == 1
    stack.delete(wait=False)
    removal = endpoint.next("DELETE")
    assert removal.request["physicalId"] == "one"
    removal.reply()
    cluster.wait_gone("Stack", "app")


@pytest.mark.parametrize("when", ["waiting", "asked again"])
def test_the_next_attempt_repeats_a_create_that_timed_out(cluster, when):
    recording = cluster.record("StackResource")
    keys = {"timeout": "2s", "retry": {"attempts": 5}, "deletion_policy": "Retain"}
    stack = cluster.stack("app", {"thing": RemoteType(cluster)(keys)})
    request = standing_request(stack, "CREATE")
    stack.wait_resource("thing", lambda found: found["status"]["attempts"] > 1)
    if when == "asked again":
        standing_request(stack, "CREATE")
    assert answer(stack, request, physicalId="one") is None
    stack.wait_state("CREATE_COMPLETE")
    assert (requests_in(recording), physical_id(stack, "thing")) == ([("CREATE", "")], "one")
