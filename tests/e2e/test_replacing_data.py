"""Which replacements need consent, and what becomes of a failed try's leftover."""

from tests.support.manifests import config_map
from tests.support.providers import RemoteType, answer, standing_request
from tests.support.templates import group
from tests.support.updates import approve_all, config_maps, created, mark, stalled, wait_condition


def made(cluster, resource):
    stack = cluster.stack("app", {"thing": resource})
    answer(stack, standing_request(stack, "CREATE"), physicalId="first")
    stack.wait_state("CREATE_COMPLETE")
    return stack


def test_holds_data_protects_what_was_made_before_it_was_set(cluster):
    kind = RemoteType(cluster)
    stack = made(cluster, kind(zone="a"))
    kind.manifest["spec"] |= {"holdsData": True, "attributes": {"added": {}}}
    cluster.apply(kind.manifest)
    # The template is valid only once the operator has seen the type's new version.
    stack.update(
        {"thing": kind(zone="b")}, outputs={"o": {"value": {"get_attr": ["thing", "added"]}}}
    )
    stack.wait_state("UPDATE_FAILED")
    while stalled(stack)[0] == "InvalidTemplate":
        stack.act("retry").wait_state("UPDATE_FAILED")
    assert "it holds data" in stalled(stack)[1]


def test_what_holds_data_becomes_external_without_consent(cluster):
    kind = RemoteType(cluster, holdsData=True)
    stack = made(cluster, kind())
    stack.update({"thing": kind({"external_id": "first"})})
    answer(stack, standing_request(stack, "CHECK"))
    stack.wait_state("UPDATE_COMPLETE")


def test_a_creation_that_failed_is_retried_without_consent_and_under_retain(cluster):
    kind = RemoteType(cluster, holdsData=True, retry={"attempts": 2})
    stack, token = cluster.stack("app", {"thing": kind({"deletion_policy": "Retain"})}), None
    for name in ("first", "second"):
        request = standing_request(stack, "CREATE", other_than=token)
        assert answer(stack, request, "FAILED", physicalId=name) is None
        token = request["token"]
    stack.wait_state("CREATE_FAILED")
    stack.act("retry")
    answer(stack, standing_request(stack, "CREATE", other_than=token), physicalId="third")
    stack.wait_state("UPDATE_COMPLETE")


def test_a_mark_on_a_group_outlasts_a_cancel(cluster):
    member = config_map({"index": "%index%"}, hooks=["post-update"])
    stack = created(cluster, {"g": group(2, member, rolling_update={"max_batch_size": 1})})
    before = config_maps(stack)
    mark(stack, "g")
    wait_condition(stack, "Degraded")
    stack.act("retry").wait_hook("g.0", "post-update")
    stack.act("cancel").wait_state("UPDATE_FAILED")
    approve_all(stack.act("retry"))
    assert stack.status["state"] == "UPDATE_COMPLETE"
    assert not before.keys() & config_maps(stack).keys()
