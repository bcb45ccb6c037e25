import pytest

from hearth.resources.objects import manifests

SECRET = {"apiVersion": "v1", "kind": "Secret"}


def test_an_exported_object_is_sent_without_what_the_server_added():
    metadata = {"uid": "u", "resourceVersion": "7", "namespace": "x", "labels": {"a": "b"}}
    body = manifests.body_for(
        SECRET | {"metadata": metadata, "status": {}}, "it", "", {"c": "d"}, {}
    )
    expected = {"name": "it", "labels": {"a": "b", "c": "d"}, "annotations": {}}
    assert body == SECRET | {"metadata": expected}


def test_string_data_is_sent_as_data():
    manifest = SECRET | {"stringData": {"a": "é"}, "data": {"a": "b2xk", "b": "Yg=="}}
    body = manifests.body_for(manifest, "it", "space", {}, {})
    assert body["data"] == {"a": "w6k=", "b": "Yg=="}
    assert "stringData" not in body


@pytest.mark.parametrize("name", ["..", "a/b", "a%2Fb", "a\n"])
def test_a_name_that_would_change_the_request_is_a_mistake(name):
    assert "metadata.name " in manifests.mistake({}, name, "space")
    assert "metadata.namespace " in manifests.mistake({}, "it", name)


def shaped(replicas=1, port=80, note="mine"):
    return {"notes": {"a.io/b": note}, "spec": {"replicas": replicas, "ports": [{"port": port}]}}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("spec.replicas", shaped(replicas=5)),
        ("spec.ports[0].port", shaped(port=81)),
        ("notes.a.io/b", shaped(note="theirs")),
        ('notes["a.io/b"]', shaped(note="theirs")),
        ("spec.ports[3].port", shaped()),
        ("spec.replicas.deeper", shaped()),
    ],
)
def test_an_ignored_field_takes_the_live_value(path, expected):
    body = shaped()
    assert manifests.leaving(body, [path], shaped(5, 81, "theirs")) == expected
    assert body == shaped()


def test_an_ignored_field_that_someone_removed_is_not_put_back():
    assert manifests.leaving({"spec": {"a": 1, "b": 2}}, ["spec.a"], {"spec": {}}) == {
        "spec": {"b": 2}
    }


def test_differences_name_fields_and_pass_over_bookkeeping():
    before = shaped() | {"metadata": {"resourceVersion": "1"}, "status": 1}
    after = shaped(port=81) | {"metadata": {"resourceVersion": "2"}, "status": 2, "new": True}
    found = list(manifests.differences(before, after))
    assert found == [("new", None, True), ("spec.ports[0].port", 80, 81)]


def test_a_projection_leaves_out_the_fields_of_others():
    assert manifests.projection({"a": {"b": 1}, "c": 1}, {"a": {"b": 2, "x": 3}}) == {
        "a": {"b": 2},
        "c": None,
    }
