"""Random strings, delays and configurations."""

import base64
import email
import re

from tests.support.manifests import secret
from tests.support.templates import attribute, heat, message, outputs, reference, wait_reason


def hidden_outputs(stack):
    data = stack.cluster.get("Secret", stack.status["outputsSecret"])["data"]
    return {name: base64.b64decode(text).decode() for name, text in data.items()}


def value_secrets(cluster):
    return cluster.list("Secret", {"hearth.dev/purpose": "value"})


def test_a_random_string_stays_until_a_property_changes(cluster):
    def resources(length, **more):
        properties = {
            "length": length,
            "character_classes": [{"class": "digits", "min": 3}],
            "character_sequences": [{"sequence": "!?", "min": 2}],
        }
        user = secret({"password": reference("r")}, name="db")
        return {"r": heat("RandomString", properties), "user": user, **more}

    shown = outputs(value=attribute("r", "value"), reference=reference("r"))
    stack = cluster.stack("s", resources(20), outputs=shown, rollbackOnFailure=True)
    assert set(stack.wait_state("CREATE_COMPLETE")["outputs"].values()) == {"******"}
    first = hidden_outputs(stack)["value"]
    assert re.fullmatch(r"[0-9!?]{20}", first)
    assert len(re.findall("[!?]", first)) >= 2
    assert hidden_outputs(stack)["reference"] == first

    stack.act("converge").wait_state("UPDATE_COMPLETE")
    failing = heat("TestResource", {"fail": True}, depends_on="user")
    stack.update(resources(30, z=failing)).wait_state("ROLLBACK_COMPLETE")
    assert base64.b64decode(cluster.get("Secret", "db")["data"]["password"]).decode() == first

    stack.update(resources(30)).wait_state("UPDATE_COMPLETE")
    assert len(hidden_outputs(stack)["value"]) == 30
    assert len(value_secrets(cluster)) == 1
    stack.update({}, outputs={}).wait_state("UPDATE_COMPLETE")
    assert not value_secrets(cluster)


def test_a_random_string_is_found_again_without_its_status(cluster, own_operator):
    stack = cluster.stack("s", {"r": heat("RandomString")}, outputs=outputs(o=reference("r")))
    stack.wait_state("CREATE_COMPLETE")
    before = hidden_outputs(stack)

    own_operator.kill()
    cluster.patch(
        "StackResource", "s.r", [{"op": "remove", "path": "/status"}], subresource="status"
    )
    own_operator.start()

    stack.act("converge").wait_state("UPDATE_COMPLETE")
    assert hidden_outputs(stack) == before


def test_a_delay_holds_up_only_its_actions(cluster):
    resources = {
        "short": heat("Delay", {"min_wait": 0.2, "max_jitter": 0.2}),
        "long": heat("Delay", {"min_wait": 3600, "actions": ["SUSPEND"]}),
        "external": heat("Delay", {"min_wait": 3600}, external_id="elsewhere"),
    }
    stack = cluster.stack("s", resources)
    stack.wait_state("CREATE_COMPLETE")

    assert (
        wait_reason(stack.update(suspend=True), "delays SUSPEND by 3600s")["resource"] == "s.long"
    )
    stack.delete()


def test_configurations_join_into_a_message(cluster):
    def resources(script):
        inner = [{"config": reference("cloud")}, {"config": "grüß", "filename": "note.txt"}]
        outer = [
            {"config": reference("inner"), "type": "multipart"},
            {"config": reference("script"), "subtype": "x-shellscript"},
        ]
        return {
            "script": heat("SoftwareConfig", {"config": script}),
            "tree": heat("StructuredConfig", {"config": {"a": [1]}}),
            "cloud": heat("CloudConfig", {"cloud_config": {"packages": ["git"]}}),
            "inner": heat("MultipartMime", {"parts": inner}),
            "outer": heat("MultipartMime", {"parts": outer}),
        }

    def parts(text):
        found = email.message_from_string(text).get_payload()
        return [(p.get_content_subtype(), p.get_payload(decode=True).decode()) for p in found]

    shown = outputs(message=attribute("outer", "config"), tree=attribute("tree", "config"))
    stack = cluster.stack("s", resources("echo 1"), outputs=shown)
    first = stack.wait_state("CREATE_COMPLETE")["outputs"]
    assert first["tree"] == {"a": [1]}
    assert parts(first["message"]) == [
        ("plain", "#cloud-config\npackages:\n- git\n"),
        ("note", "grüß"),
        ("x-shellscript", "echo 1"),
    ]
    assert stack.act("converge").wait_state("UPDATE_COMPLETE")["outputs"] == first

    stack.update(resources(reference("r")) | {"r": heat("RandomString", {"length": 9})})
    assert stack.wait_state("UPDATE_COMPLETE")["outputs"]["message"] == "******"
    assert len(parts(hidden_outputs(stack)["message"])[-1][1]) == 9


def test_a_bad_part_is_named(cluster):
    parts = [{"config": "fine"}, {"config": "text", "filename": "a\nb"}]
    stack = cluster.stack("s", {"m": heat("MultipartMime", {"parts": parts})})

    stack.wait_state("CREATE_FAILED")
    assert "s.m: parts.1: filename has a line break" in message(stack)


def test_what_lives_in_the_stack_cannot_be_external(cluster):
    stack = cluster.stack("s", {"r": heat("RandomString", external_id="abc")})

    stack.wait_state("CREATE_FAILED")
    assert "resources.r.external_id: " in message(stack)
