"""Marks, retries, check and converge."""

from tests.support.manifests import config_map
from tests.support.updates import (
    FOR_EVER,
    MARK,
    backing,
    config_maps,
    created,
    fake_resource,
    mark,
    physical_id,
    stalled,
    state,
    version,
    wait_condition,
    wait_work,
)


def test_removing_a_mark_by_hand_clears_it(cluster):
    stack = created(cluster, {"thing": fake_resource()})
    old = physical_id(stack, "thing")
    mark(stack, "thing")
    wait_condition(stack, "Degraded")
    mark(stack, "thing", None)
    stack.wait_resource("thing", "CREATE_COMPLETE")
    wait_condition(stack, "Degraded", False)
    stack.act("retry").wait_state("UPDATE_COMPLETE")
    assert physical_id(stack, "thing") == old


def test_a_mark_in_progress_fails_that_resource_alone(cluster):
    stack = cluster.stack("app", {name: fake_resource(wait_secs=FOR_EVER) for name in "ab"})
    for name in "ab":
        wait_work(stack, name, "for ever")
    mark(stack, "a", "it hangs")
    stack.wait_state("CREATE_FAILED")
    reason, message = stalled(stack)
    assert reason == "MarkedUnhealthy"
    assert message.startswith("app.a: marked unhealthy: it hangs")
    assert (state(stack, "a"), state(stack, "b")) == ("CREATE_FAILED", "CREATE_IN_PROGRESS")


def test_a_mark_in_progress_rolls_back_if_that_is_set(cluster):
    stack = created(cluster, {"thing": fake_resource()}, rollbackOnFailure=True)
    old = physical_id(stack, "thing")
    stack.update(
        {"thing": fake_resource("2", update_replace=True, action_wait_secs={"create": -1})}
    )
    wait_work(stack, "thing", "for ever")
    mark(stack, "thing")
    stack.wait_state("ROLLBACK_COMPLETE")
    assert physical_id(stack, "thing") == old
    stack.wait_resource("thing", lambda found: MARK not in found["metadata"]["annotations"])


def test_a_retry_touches_only_what_needs_it(cluster):
    cluster.apply(config_map(name="taken")["properties"])
    resources = {
        "fine": config_map(),
        "blocked": config_map(name="taken", depends_on="fine"),
        "after": config_map(depends_on="blocked"),
    }
    stack = cluster.stack("app", resources)
    stack.wait_state("CREATE_FAILED")
    before = version(stack.resource("fine")), version(backing(stack, "fine"))
    cluster.delete("ConfigMap", "taken")
    stack.act("retry").wait_state("UPDATE_COMPLETE")
    assert len(config_maps(stack)) == 3
    assert (version(stack.resource("fine")), version(backing(stack, "fine"))) == before


def test_applying_the_same_failed_spec_again_restarts_nothing(cluster):
    stack = cluster.stack("app", {"bad": fake_resource(fail=True)})
    before = stack.wait_state("CREATE_FAILED")["traversal"]
    for count in range(3):
        stack.manifest["metadata"]["annotations"] = {"example.com/synced": str(count)}
        stack.update()
    # That this is refused shows that the operator has seen all that came before it.
    assert stack.act("cancel").status["traversal"] == before


def test_attempts_at_an_update_never_delete_the_resource(cluster):
    stack = created(cluster, {"thing": fake_resource()})
    old = physical_id(stack, "thing")
    stack.update({"thing": fake_resource(fail=True, keys={"retry": {"attempts": 2}})})
    stack.wait_state("UPDATE_FAILED")
    assert stack.resource("thing")["status"]["attempts"] == 2
    stack.update({"thing": fake_resource("2")}).wait_state("UPDATE_COMPLETE")
    assert physical_id(stack, "thing") == old


def test_a_mark_replaces_one_member_of_a_group_or_all_of_them(cluster):
    group = {"count": 2, "resource_def": fake_resource()}
    stack = created(cluster, {"group": {"type": "OS::Heat::ResourceGroup", "properties": group}})
    for marked, replaced in ("group.1", ["group.1"]), ("group", ["group.0", "group.1"]):
        before = {name: physical_id(stack, name) for name in ("group.0", "group.1")}
        mark(stack, marked)
        stack.wait_resource(marked, "CHECK_FAILED")
        stack.act("retry").wait_state("UPDATE_COMPLETE")
        assert [name for name in before if physical_id(stack, name) != before[name]] == replaced


def test_a_marked_predecessor_that_returns_is_marked_again(cluster):
    stack = created(cluster, {"config": config_map(hooks=["verify"])})
    sick = physical_id(stack, "config")
    mark(stack, "config")
    stack.act("retry").wait_hook("config", "verify")
    stack.reject("config", "verify").wait_state("UPDATE_FAILED")
    stack.wait_resource("config", lambda found: found["status"]["mark"])
    assert physical_id(stack, "config") == sick
    stack.act("retry").wait_hook("config", "verify")
    stack.approve("config", "verify").wait_state("UPDATE_COMPLETE")
    assert sick not in config_maps(stack)


def test_a_restart_deletes_the_state_secrets_that_were_left_unused(cluster):
    cluster.stack("app", {"it": config_map({"value": "1"})}).wait_state("CREATE_COMPLETE")
    (used,) = cluster.list("Secret")
    cluster.operator.kill()
    kept = {key: used["metadata"][key] for key in ("labels", "finalizers")}
    cluster.create(used | {"metadata": kept | {"name": "app.definition-old"}})
    cluster.operator.start()
    assert cluster.list("Secret") == [used]
