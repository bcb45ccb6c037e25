import codecs
import json

import pytest
import yaml

from hearth.template import TemplateError, limits, line_of, load_documents, parse_duration

TEXT = "version: 2021-04-16\nname: café\nitems:\n- 1\n- true\n"
DATA = {"version": "2021-04-16", "name": "café", "items": [1, True]}


def refusal(data):
    with pytest.raises(TemplateError) as caught:
        load_documents(data, "f.yaml")
    return caught.value.problems


@pytest.mark.parametrize(
    "data",
    [
        TEXT,
        "\ufeff" + TEXT,
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.replace("\n", "\r\n").encode(),
        f"---\n---\n{TEXT}---\n# nothing\n",
        json.dumps(DATA, indent="\t"),
    ],
)
def test_files_as_people_save_them(data):
    assert load_documents(data) == [DATA]


def test_json_keeps_its_own_rules_and_its_lines():
    (document,) = load_documents('{\n"a": 1e3,\n"b": [\n"\\ud83d\\ude00"]}')
    assert document == {"a": 1000.0, "b": ["\U0001f600"]}
    assert line_of(document, "b", 0) == 4


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    text = "a: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nc:\n  z: 3\n  <<: [*a, *b]\n"
    assert load_documents(text)[0]["c"] == {"x": 1, "z": 3, "w": 2}


def test_keys_stay_as_written():
    assert load_documents("on: off\n80: ~\n") == [{"on": False, "80": None}]


def test_both_spellings_of_a_file_mode_are_numbers():
    assert load_documents("[0644, 0o644, '0o644', 0o9]") == [[420, 420, "0o644", "0o9"]]


def test_what_is_loaded_can_be_dumped():
    assert yaml.safe_load(yaml.safe_dump(load_documents(TEXT)[0])) == DATA


def test_every_duplicate_key_is_reported_with_both_lines():
    first, second = refusal("a: 1\nb:\n  c: 1\n  c: 2\na: 2\n")
    assert str(first) == "f.yaml:4: b.c: duplicate key, first on line 3"
    assert (second.path, second.line) == ("a", 5)


@pytest.mark.parametrize(
    ("data", "line", "words"),
    [
        ("a:\n\tb: 1\n", 2, "tab"),
        ("a: 1\nb: [1\nc: 2\n", 3, "starts on line 2"),
        ("a: 1\nb: !Ref x\n", 2, "tags"),
        ("a: !!python/object/apply:os.getcwd []\n", 1, "tags"),
        ("a: &a [*a]\n", 1, "anchor"),
        ("a: {{ name }}\n", 1, "key must be text"),
        ("a: 1\nb: .inf\n", 2, "finite"),
        ("a: 1\nb: \x07\n", 2, "control"),
        (b"a: 1\nb: caf\xe9\n", 2, "UTF-8"),
        ('{"a": 1,\n"a": 2}', 2, "duplicate"),
        ('{\n\t"a": "b"\n\t"c": 2\n}', 3, "','"),
        pytest.param("[" * 200 + "]" * 200, 1, "levels deep", id="deep"),
        pytest.param("- " * 100_000, 1, "levels deep", id="very deep"),
    ],
)
def test_bad_files_are_refused_with_their_line(data, line, words):
    (problem,) = refusal(data)
    assert (problem.file, problem.line) == ("f.yaml", line)
    assert words in problem.message


def test_alias_bomb_is_refused():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 30)]
    (problem,) = refusal("\n".join(["l0: &l0 x", *levels]))
    assert "aliases expand" in problem.message


def test_a_collection_counts_for_more_than_a_scalar(monkeypatch):
    monkeypatch.setattr(limits, "PARSED_BYTES", 50_000)
    assert load_documents(json.dumps([0] * 1000)) == [[0] * 1000]
    assert "too many values" in refusal(json.dumps([{}] * 1000))[0].message


def test_aliases_cannot_build_deep_nesting():
    levels = [f"l{n}: &l{n} [*l{n - 1}]" for n in range(1, 300)]
    assert "levels deep" in refusal("\n".join(["l0: &l0 x", *levels]))[0].message


@pytest.mark.parametrize(
    ("text", "seconds"), [(5, 5), ("1.5", 1.5), ("90s", 90), ("1h30m", 5400), ("250ms", 0.25)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "m", "5 minutes", "-1s", -1, True, float("nan"), "1h30"])
def test_bad_durations(text):
    with pytest.raises(ValueError, match="duration"):
        parse_duration(text)
