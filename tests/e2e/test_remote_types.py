"""Remote types behave like any other, over both transports, with a provider on the kit."""

import base64
import re
import secrets
import ssl

import pytest

from hearth.local.admin import Refused
from hearth.local.credentials import Credentials
from hearth.provider import serve_annotations, serve_http
from tests.support import providers
from tests.support.providers import RemoteType, Things, answer, standing_request
from tests.support.updates import created, mark, physical_id, stalled, wait_work

ECHO = {"echo": {"value": {"get_attr": ["thing", "echo"]}}}
ATTRIBUTES = {"echo": {}, "key": {"sensitive": True}}


@pytest.fixture
def things():
    return Things(providers.type_manifest()["spec"]["typeName"])


@pytest.fixture
def credentials(tmp_path):
    """Two unrelated authorities, each with a certificate for loopback."""
    credentials = Credentials(tmp_path)
    credentials.ensure()
    return credentials


@pytest.fixture
def https(cluster, things, credentials, caplog):
    """The `http` of a ResourceType, for a provider that demands TLS and a token."""
    caplog.set_level("INFO", "hearth.provider")
    token, tls = secrets.token_hex(16), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(credentials.certificate("apiserver"), credentials.key("apiserver"))
    name, namespace = cluster.namespace, cluster.operator.namespace
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}
    cluster.apply(secret | {"stringData": {"token": f"{token}\n"}}, namespace=namespace)
    with providers.running(serve_http([things], host="127.0.0.1", port=0, token=token, tls=tls)):
        yield {
            "url": cluster.eventually(lambda: re.search(r"ready at (\S+)", caplog.text))[1],
            "caBundle": credentials.authority("apiserver").read_text(),
            "tokenSecretRef": {"name": name},
        }
    cluster.delete("Secret", name, namespace=namespace)


@pytest.fixture(params=["annotations", "https"])
def thing(request, cluster, things):
    spec = {"typeName": things.type_name, "attributes": ATTRIBUTES, "retry": {"attempts": 2}}
    if request.param == "https":
        yield RemoteType(cluster, http=request.getfixturevalue("https"), **spec)
        return
    kubeconfig = str(providers.provider_account(cluster))
    with providers.running(serve_annotations([things], kubeconfig=kubeconfig)):
        yield RemoteType(cluster, **spec)


def test_it_is_retried_updated_replaced_and_deleted(cluster, thing, things):
    things.failures = 1
    stack = created(cluster, {"thing": thing(value="slow")}, outputs=ECHO)
    first = physical_id(stack, "thing")
    assert list(things.things) == [first]
    assert stack.resource("thing")["status"]["attempts"] == 2
    assert stack.outputs == {"echo": "slow"}

    stack.update({"thing": thing(value=2)}).wait_state("UPDATE_COMPLETE")
    request = things.requests[-1]
    assert (request.old_properties, request.properties) == ({"value": "slow"}, {"value": "2"})
    assert (request.namespace, request.stack, request.resource) == (
        cluster.namespace,
        "app",
        "thing",
    )
    assert (physical_id(stack, "thing"), stack.outputs) == (first, {"echo": "2"})

    things.requests.clear()
    stack.update({"thing": thing({"hooks": ["verify"]}, value="replace")})
    rejected = stack.wait_hook("thing", "verify")["physicalId"]
    stack.reject("thing", "verify").wait_state("UPDATE_FAILED")
    assert things.actions() == [
        ("UPDATE", first),
        ("CREATE", ""),
        ("DELETE", rejected),
        ("CHECK", first),
    ]
    assert things.things == {first: {"value": "2"}}

    things.requests.clear()
    stack.update({"thing": thing(value=2, zone="b")}).wait_state("UPDATE_COMPLETE")
    assert things.actions() == [("CHECK", first), ("CREATE", ""), ("DELETE", first)]
    assert things.requests[-1].properties == {"value": "2"}

    stack.delete()
    assert things.things == {}


def test_it_is_checked_converged_suspended_and_restored(cluster, thing, things):
    stack = created(cluster, {"thing": thing()})
    first = physical_id(stack, "thing")
    things.things[first]["value"] = "edited"
    stack.act("check").wait_state("CHECK_FAILED")
    assert "it was edited" in stack.condition("Ready")["message"]
    stack.act("converge").wait_state("UPDATE_COMPLETE")
    assert things.things == {first: {"value": "1"}}

    things.requests.clear()
    stack.update(suspend=True).wait_state("SUSPEND_COMPLETE")
    stack.update(suspend=False).wait_state("RESUME_COMPLETE")
    stack.act("snapshot:monday").wait_state("SNAPSHOT_COMPLETE")
    assert things.actions() == [(each, first) for each in ("SUSPEND", "RESUME", "SNAPSHOT")]

    mark(stack, "thing")
    stack.act("retry").wait_state("UPDATE_COMPLETE")
    stack.act("restore:monday").wait_state("RESTORE_COMPLETE")
    last = things.requests[-1]
    assert (last.action, last.snapshot, last.snapshot_id) == ("RESTORE", "monday", "copy-monday")
    assert list(things.things) == [last.physical_id] != [first]


def test_sensitive_values_travel_both_ways_unseen(cluster, thing, things):
    recordings = [cluster.record("Stack"), cluster.record("StackResource")]
    password = {"type": "OS::Heat::RandomString"}
    given = {"get_attr": ["password", "value"]}
    outputs = ECHO | {"key": {"value": {"get_attr": ["thing", "key"]}}}
    resources = {"password": password, "thing": thing(value=given, password=given)}
    stack = created(cluster, resources, outputs=outputs, rollbackOnFailure=True)
    name = physical_id(stack, "thing")
    secret = things.things[name]["password"]
    assert stack.outputs == {"echo": "******", "key": "******"}
    stored = cluster.get("Secret", stack.status["outputsSecret"])["data"]
    assert base64.b64decode(stored["key"]).decode() == f"key-of-{name}"

    stack.update(resources | {"thing": thing(value="fail", password=given)})
    stack.wait_state("ROLLBACK_COMPLETE")
    assert "cannot use ******" in stack.condition("Ready")["message"]
    assert things.requests[-1].old_properties == {"value": "fail", "password": secret}
    assert things.things[name] == {"value": secret, "password": secret}

    stack.update({}, outputs={}).wait_state("UPDATE_COMPLETE")
    assert cluster.list("Secret", {"hearth.dev/purpose": "value"}) == []
    providers.assert_hidden(cluster, recordings, secret, f"key-of-{name}")


def test_a_provider_is_reached_only_with_the_right_authority_and_token(
    cluster, things, https, credentials
):
    stranger = credentials.authority("etcd").read_bytes()
    wrong = https | {"caBundle": base64.b64encode(stranger).decode()}
    thing = RemoteType(cluster, typeName=things.type_name, http=wrong)
    stack = cluster.stack("app", {"thing": thing()})

    def use(http):
        cluster.apply(thing.manifest | {"spec": thing.manifest["spec"] | {"http": http}})

    wait_work(stack, "thing", "certificate verify failed")
    use(https | {"tokenSecretRef": {"name": f"{cluster.namespace}-absent"}})
    wait_work(stack, "thing", "-absent does not exist")
    use({key: https[key] for key in ("url", "caBundle")})
    stack.wait_state("CREATE_FAILED")
    assert "answered CREATE with HTTP 401" in stalled(stack)[1]
    assert things.requests == []
    use(https)
    stack.act("retry").wait_state("UPDATE_COMPLETE")
    assert things.actions()[0] == ("CREATE", "")
    stack.delete()


def test_properties_are_checked_before_any_change(cluster):
    thing = RemoteType(cluster, properties={"size": {"type": "integer", "required": True}})
    outputs = {"a": {"value": {"get_attr": ["thing", "eco"]}}}
    stack = cluster.stack("app", {"thing": thing(size="big", sise=1)}, outputs=outputs)
    stack.wait_state("CREATE_FAILED")
    reason, message = stalled(stack)
    assert reason == "InvalidTemplate"
    for words in "must be a whole number", "unknown property", "no such attribute":
        assert words in message
    assert cluster.list("StackResource") == []


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"typeName": "Kubernetes::Object"}, "is for built-in types"),
        ({"typeName": "nested.yaml"}, "spec.typeName"),
        ({"http": {"url": "http://a.invalid", "tokenSecretRef": {"name": "a"}}}, "over https"),
        ({"http": {"url": "https://user:word@a.invalid"}}, "spec.http.url"),
        ({"properties": {"a": {"type": "text"}}}, "spec.properties.a.type"),
    ],
)
def test_a_bad_resource_type_is_refused(cluster, spec, words):
    with pytest.raises(Refused, match=words):
        RemoteType(cluster, **spec)


def test_resources_wait_for_a_deleted_type_and_can_be_abandoned(cluster):
    thing = RemoteType(cluster)
    stack = cluster.stack("app", {"thing": thing()})
    request = standing_request(stack, "CREATE")
    cluster.delete("ResourceType", thing.manifest["metadata"]["name"])
    wait_work(stack, "thing", f"no ResourceType defines {thing.name}")
    cluster.apply(thing.manifest)
    assert standing_request(stack, "CREATE") == request
    answer(stack, request, physicalId="one")
    stack.wait_state("CREATE_COMPLETE")

    cluster.delete("ResourceType", thing.manifest["metadata"]["name"])
    stack.delete(wait=False)
    stack.wait(lambda found: "no ResourceType" in found["status"]["waitingOn"][0]["reason"])
    cluster.annotate("Stack", "app", {"hearth.dev/abandon": "true"})
    cluster.wait_gone("Stack", "app")


def test_a_stack_waits_a_moment_for_its_type_to_be_applied(cluster):
    never = cluster.stack("never", {"thing": {"type": "Test::Never"}})
    manifest = providers.type_manifest()
    name = manifest["spec"]["typeName"]
    stack = cluster.stack("app", {"thing": {"type": name}})
    stack.wait(lambda found: name in found["status"]["waitingOn"][0]["reason"])
    cluster.apply(manifest)
    answer(stack, standing_request(stack, "CREATE"), physicalId="one")
    assert stack.wait_state("CREATE_COMPLETE")["traversal"]["number"] == 1

    never.wait_state("CREATE_FAILED")
    assert stalled(never)[0] == "InvalidTemplate"


def test_of_two_types_with_one_name_the_older_counts(cluster):
    thing = RemoteType(cluster)
    rival = providers.type_manifest(typeName=thing.name, properties={})
    rival["metadata"]["name"] = name = f"{thing.manifest['metadata']['name']}-rival"
    cluster.apply(rival)
    cluster.operator.start_once()
    cluster.eventually(lambda: f"ResourceType {name} is ignored" in cluster.operator.log)
    stack = cluster.stack("app", {"thing": thing()})
    assert standing_request(stack, "CREATE")["properties"] == {"value": "1"}


def test_an_external_thing_is_only_checked(cluster):
    stack = cluster.stack(
        "app", {"thing": RemoteType(cluster)({"external_id": "theirs"})}, outputs=ECHO
    )
    request = standing_request(stack, "CHECK")
    assert request["physicalId"] == "theirs"
    answer(stack, request, attributes={"echo": [1, None]})
    assert stack.wait_state("CREATE_COMPLETE")["outputs"] == {"echo": [1, None]}
    stack.delete()


def test_a_mark_replaces_a_thing_that_cannot_be_resumed(cluster):
    stack = cluster.stack("app", {"thing": RemoteType(cluster)()})
    answer(stack, standing_request(stack, "CREATE"), physicalId="one")
    stack.wait_state("CREATE_COMPLETE")
    answer(stack, standing_request(stack.update(suspend=True), "SUSPEND"))
    stack.wait_state("SUSPEND_COMPLETE")
    answer(stack, standing_request(stack.update(suspend=False), "RESUME"), "FAILED")
    stack.wait_state("RESUME_FAILED")
    mark(stack, "thing")
    answer(stack, standing_request(stack.act("converge"), "CREATE"), physicalId="two")
    answer(stack, standing_request(stack, "DELETE"))
    stack.wait_state("UPDATE_COMPLETE")


def test_converge_replaces_a_thing_whose_update_failed_because_it_is_gone(cluster):
    thing = RemoteType(cluster)
    stack = cluster.stack("app", {"thing": thing()})
    answer(stack, standing_request(stack, "CREATE"), physicalId="one")
    stack.wait_state("CREATE_COMPLETE")
    answer(stack, standing_request(stack.update({"thing": thing(value=2)}), "UPDATE"), "FAILED")
    stack.wait_state("UPDATE_FAILED")
    answer(stack, standing_request(stack.act("converge"), "CHECK"), "REPLACE")
    answer(stack, standing_request(stack, "CREATE"), physicalId="two")
    answer(stack, standing_request(stack, "DELETE"))
    stack.wait_state("UPDATE_COMPLETE")
