"""Who asked and who approved, by the API server's word, for users who have the chart's roles."""

import json
import ssl
from base64 import b64decode, b64encode
from datetime import UTC, datetime, timedelta

import pytest
import urllib3

from hearth.manager.webhook import keys
from tests.support import chart, manifests
from tests.support.accounts import User, refused, send_as
from tests.support.conditions import is_true
from tests.support.manifests import config_map

pytestmark = pytest.mark.usefixtures("under_chart")
APPROVE, REQUESTED_BY = "hearth.dev/approve", "hearth.dev/requested-by"
CONFIGURATION = "MutatingWebhookConfiguration"
POLICY = {
    "apiVersion": "hearth.dev/v1alpha1",
    "kind": "ChangePolicy",
    "metadata": {"name": "two-people"},
    "spec": {"approval": {"when": "always"}},
}


def shop(value, name="shop", **options):
    return manifests.stack(name, {"it": config_map({"v": value}, name=name, **options)})


class Team:
    """Alice edits Stacks and may also approve. Bob only approves."""

    def __init__(self, cluster):
        self.cluster, self.stack = cluster, cluster.existing_stack("shop")
        self.alice = User(cluster, "hearth-editor", "alice")
        User(cluster, "hearth-approver", "alice")
        self.bob = User(cluster, "hearth-approver", "bob")
        cluster.operator.start_once()
        self.await_webhook()

    def await_webhook(self):
        """The API server learns of a new caBundle by a watch."""

        def signs():
            probe = manifests.stack("probe", {})
            probe["metadata"]["labels"] = {"hearth.dev/shard": "unserved"}
            made = self.alice.send("POST", "Stack", None, probe)
            self.cluster.delete("Stack", "probe")
            return REQUESTED_BY in made["metadata"].get("annotations", {})

        self.cluster.eventually(signs)

    def applies(self, manifest, verb="apply"):
        return self.alice.kubectl(verb, "-f", "-", input=manifest)

    def governs(self):
        self.applies(shop("1"))
        self.stack.wait_state("CREATE_COMPLETE")
        self.cluster.apply(POLICY)
        self.stack.wait(lambda found: found["status"]["ledger"]["selectedBy"] is not None)
        return self

    def record(self, number, phase):
        if phase == "Pending":  # A record that no stored status names yet may be made anew.
            self.stack.wait(
                lambda found: (
                    found["status"]["traversal"]["number"] == number
                    and is_true(found, "ApprovalPending")
                )
            )

        def fits(found):
            return found["status"]["phase"] == phase and (
                phase != "Pending" or found["status"]["digest"]
            )

        return self.cluster.wait("StackChange", f"shop.{number}", fits)["status"]

    def approves(self, user, number):
        digest = self.record(number, "Pending")["digest"]
        patch = {"metadata": {"annotations": {APPROVE: digest}}}
        return send_as(self.cluster, user, "PATCH", "StackChange", f"shop.{number}", patch)

    def is_told(self, words):
        self.cluster.eventually(
            lambda: any(words in each["note"] for each in self.cluster.events("shop", kind="Stack"))
        )
        assert is_true(self.stack.get(), "ApprovalPending")

    @property
    def deployed(self):
        return self.cluster.get("ConfigMap", "shop")["data"]["v"]


@pytest.fixture
def team(cluster):
    return Team(cluster)


def test_an_ungated_change_names_its_requester_in_two_writes(team, cluster):
    records = cluster.record("StackChange")
    team.applies(shop("1"))
    assert team.record(1, "Complete")["requestedBy"] == "alice"
    dry = team.alice.kubectl("apply", "--dry-run=server", "-ojson", "-f", "-", input=shop("2"))
    signed = team.stack.get()["metadata"]["annotations"][REQUESTED_BY]
    assert json.loads(dry.stdout)["metadata"]["annotations"][REQUESTED_BY] == signed
    team.applies(shop("2", hooks=["pre-update"]), "replace")
    team.stack.wait_hook("it", "pre-update")
    team.bob.annotate("StackResource", "shop.it", {APPROVE: "pre-update"})
    assert [each["user"] for each in team.record(2, "Complete")["answers"]] == ["bob"]
    User(cluster, "hearth-editor", "carol").annotate(
        "Stack", "shop", {"hearth.dev/action": "retry"}
    )
    assert team.record(3, "Complete")["requestedBy"] == "carol"
    records.first(name="shop.3", where=lambda found: found["status"]["phase"] == "Complete")
    writes = [each.type for each in records.changes if each.name == "shop.1"]
    assert writes == ["ADDED", "MODIFIED"]

    version = team.stack.get()["metadata"]["resourceVersion"]
    team.alice.kubectl("delete", "stack", "shop", "--dry-run=server")
    team.alice.send("DELETE", "Stack", "shop", {"preconditions": {"resourceVersion": version}})
    cluster.wait_gone("Stack", "shop")


def test_a_new_stack_is_admitted_with_the_finalizer_only_if_it_will_be_served(team, cluster):
    def finalizers(name, *options, **metadata):
        manifest = manifests.stack(name, {})
        manifest["metadata"] |= metadata
        made = team.alice.kubectl("create", *options, "-ojson", "-f", "-", input=manifest)
        return json.loads(made.stdout)["metadata"].get("finalizers")

    assert finalizers("plain") == ["hearth.dev/finalizer"]
    assert finalizers("restored", finalizers=["hearth.dev/finalizer"]) == ["hearth.dev/finalizer"]
    assert finalizers("held", finalizers=["a.test/b"]) == ["a.test/b", "hearth.dev/finalizer"]
    assert finalizers("dry", "--dry-run=server") is None
    assert finalizers("far", labels={"hearth.dev/shard": "unserved"}) is None
    cluster.patch("Stack", "held", {"metadata": {"finalizers": ["hearth.dev/finalizer"]}})
    for name in "plain", "restored", "held", "far":
        cluster.delete("Stack", name)
        cluster.wait_gone("Stack", name)


def test_only_a_second_persons_approval_counts(team, cluster):
    team.governs().applies(shop("2"), "replace")
    pending = team.record(2, "Pending")
    assert pending["requestedBy"] == "alice"
    own = team.approves("alice", 2)["metadata"]["annotations"]
    team.is_told("alice asked for this change")
    for name in "hearth", "default":  # The Stack's own, and one that its author could act as.
        account = User(
            cluster, "hearth-approver", f"system:serviceaccount:{cluster.namespace}:{name}"
        )
        team.approves(account.name, 2)
        team.is_told(f"{account.name} is")
    (answer,) = own.values()
    forged = {"answer.hearth.dev/forged": answer.replace("alice", "bob")}
    team.alice.annotate("StackChange", "shop.2", forged)
    team.is_told("the digest of shop.2 is")
    assert team.deployed == "1"

    wrong = team.bob.kubectl("annotate", "stackchange", "shop.2", f"{APPROVE}=0123")
    assert f"the digest of shop.2 is {pending['digest']}" in wrong.stderr
    team.approves("bob", 2)
    assert [each["user"] for each in team.record(2, "Complete")["answers"]] == ["bob"]
    assert team.deployed == "2"

    team.applies(shop("3"))
    digest = team.record(3, "Pending")["digest"]
    team.bob.annotate("StackChange", "shop.3", {"hearth.dev/reject": f"{digest}: not today"})
    assert "rejected by bob: not today" in team.record(3, "Rejected")["message"]


@pytest.mark.parametrize("how", ["by name", "foreground", "orphan", "collection"])
def test_a_deletion_has_a_name_and_waits_whatever_its_author_does(team, cluster, how):
    alice, strip = team.governs().alice, {"metadata": {"finalizers": None}}
    assert alice.send("PATCH", "Stack", "shop", strip)["metadata"]["finalizers"]
    options = {"preconditions": {"uid": team.stack.get()["metadata"]["uid"]}}
    if how in ("foreground", "orphan"):
        options["propagationPolicy"] = how.capitalize()
    alice.send("DELETE", "Stack", *(() if how == "collection" else ("shop", options)))
    assert team.record(2, "Pending")["requestedBy"] == "alice"
    with refused("the right to delete ChangePolicies"):
        alice.send("PATCH", "Stack", "shop", strip)
    team.approves("alice", 2)
    team.is_told("alice asked for this change")
    assert team.deployed == "1"
    team.approves("bob", 2)
    cluster.wait_gone("Stack", "shop")
    assert bool(cluster.get("ConfigMap", "shop")) == (how == "orphan")
    assert cluster.list("StackChange") == []


def test_a_shard_that_no_one_serves_is_no_way_out(team, cluster):
    alice = team.governs().alice
    alice.kubectl("label", "stack", "shop", "hearth.dev/shard=unserved")
    alice.send("DELETE", "Stack", "shop")
    with refused("the right to delete ChangePolicies"):
        alice.send("PATCH", "Stack", "shop", {"metadata": {"finalizers": None}})
    alice.kubectl("label", "stack", "shop", "hearth.dev/shard-")
    assert team.record(2, "Pending")["requestedBy"] == "alice"
    assert team.deployed == "1"
    User(cluster, "hearth-policy-editor", "alice")
    cluster.eventually(lambda: alice.may("delete", "changepolicies"))
    alice.send("PATCH", "Stack", "shop", {"metadata": {"finalizers": None}})
    cluster.wait_gone("Stack", "shop")


def test_the_limits_of_each_role(team, cluster):
    verbs = "list", "create", "patch", "update", "delete"
    for role, on_changes, on_policies in (
        ("view", {"list"}, {"list"}),
        ("admin", {"list"}, {"list"}),
        ("hearth-editor", {"list"}, {"list"}),
        ("hearth-approver", {"list", "patch"}, {"list"}),
        ("hearth-provider", set(), set()),
        ("hearth-policy-editor", set(), set(verbs)),
    ):
        user = User(cluster, role)
        for kind, allowed in ("stackchanges", on_changes), ("changepolicies", on_policies):
            assert {verb for verb in verbs if user.may(verb, kind)} == allowed, (role, kind)

    team.governs()
    team.record(1, "Complete")
    owner = User(cluster, "hearth-local")  # Every verb on every one of Hearth's kinds.
    with refused("creates a StackChange"):
        copy = cluster.get("StackChange", "shop.1") | {"metadata": {"name": "shop.9"}}
        owner.send("POST", "StackChange", None, copy)
    for patch in (
        {"spec": {"number": 9}},
        {"status": {"requestedBy": "bob"}},
        {"metadata": {"labels": {"hearth.dev/open": "true"}}},
        {"metadata": {"ownerReferences": None}},
        {"metadata": {"finalizers": ["example.com/hold"]}},
        {"metadata": {"annotations": {"kubernetes.io/change-cause": "other"}}},
    ):
        with refused("changes a StackChange"):
            owner.send("PATCH", "StackChange", "shop.1", patch)
    (answer,) = team.bob.annotate("StackChange", "shop.1", {APPROVE: "late"})["metadata"][
        "annotations"
    ]
    for value in None, "other":
        with refused("cannot be changed or removed"):
            owner.annotate("StackChange", "shop.1", {answer: value})

    path = cluster.api.kind(CONFIGURATION).path(None, chart.WEBHOOK)
    headers = {"Impersonate-User": chart.USER, "Content-Type": "application/json-patch+json"}
    for field, value in ("rules/0/resources", ["*"]), ("clientConfig/service/name", "other"):
        patch = [{"op": "add", "path": f"/webhooks/0/{field}", "value": value}]
        with refused("only the caBundle and the path"):
            cluster.api.client.request(
                "PATCH", path, patch, headers=headers, query={"dryRun": "All"}
            )


def test_the_webhook_through_an_outage_a_renewal_and_an_upgrade(own_plane, cluster, operators):
    """The API server calls a standby, and the leader checks what that one signs."""

    def stored():
        data = cluster.get("Secret", chart.WEBHOOK, namespace=chart.NAMESPACE)["data"]
        return {key: b64decode(value) for key, value in data.items()}

    def client_config():
        return cluster.get(CONFIGURATION, chart.WEBHOOK)["webhooks"][0]["clientConfig"]

    standby = operators()
    standby.called, cluster.operator.called = True, False
    cluster.operator.start("--leader-elect")
    standby.start("--leader-elect", until="standing by")
    team, first = Team(cluster).governs(), stored()
    assert team.record(1, "Complete")["requestedBy"] == "alice"

    host = f"{chart.WEBHOOK}.{chart.NAMESPACE}.svc"
    trust = ssl.create_default_context(cadata=first[keys.CA_CERTIFICATE].decode())
    port = chart.webhook_port(own_plane)
    caller = urllib3.HTTPSConnectionPool("127.0.0.1", port, ssl_context=trust, server_hostname=host)
    for path in "/", f"/{'0' * 48}", "/%C3%A9":
        assert caller.request("POST", path, json={"request": {"uid": "1"}}).status == 404
    assert caller.request("POST", client_config()["service"]["path"], body="[").status == 400

    lasting = {key: first[key] for key in (keys.SIGNING_KEY, keys.TOKEN, keys.CA_KEY)}
    aged = keys.renewed(lasting, host, datetime.now(UTC) - timedelta(days=300))
    patch = {"data": {key: b64encode(value).decode() for key, value in aged.items()}}
    cluster.patch("Secret", chart.WEBHOOK, patch, namespace=chart.NAMESPACE)
    cluster.eventually(lambda: stored() != aged)
    cluster.eventually(lambda: b64decode(client_config()["caBundle"]) == stored()["ca.crt"])
    assert lasting.items() <= stored().items()

    written = client_config()
    flags = "--reuse-values", "--set=operator.verbose=true"
    chart.helm(own_plane, "upgrade", "hearth", chart.CHART, *flags)
    assert client_config() == written
    fields = "caBundle", "service/path"
    wipe = [{"op": "remove", "path": f"/webhooks/0/clientConfig/{each}"} for each in fields]
    cluster.patch(CONFIGURATION, chart.WEBHOOK, wipe)
    cluster.eventually(lambda: client_config() == written)
    team.await_webhook()

    standby.stop()
    team.applies(shop("2"))
    assert "cannot be established who asked" in team.record(2, "Pending")["message"]
    team.approves("bob", 2)
    team.is_told("it is not known who gave it")
    assert (
        "keep its metadata.finalizers"
        in team.alice.kubectl("replace", "-f", "-", input=shop("2"), check=False).stderr
    )

    cluster.operator.stop()
    cluster.patch("Stack", "shop", {"metadata": {"finalizers": None}})
    with refused("lacks hearth.dev/finalizer"):
        team.alice.send("DELETE", "Stack", "shop")

    cluster.operator.start("--leader-elect")
    standby.start("--leader-elect", until="standing by")
    team.alice.annotate("Stack", "shop", {"hearth.dev/action": "retry"})
    team.approves("bob", 3)
    assert team.record(3, "Complete")["requestedBy"] == "alice"
    assert first[keys.TOKEN].decode() not in standby.log
