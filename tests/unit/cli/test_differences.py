"""How a plan shows the difference between two definitions."""

from hearth.preview import differences, report
from hearth.preview.model import Change, Difference, Effect, Plan


def test_an_inserted_item_is_the_only_difference():
    before = {"env": [{"name": "A"}, {"name": "C"}]}
    after = {"env": [{"name": "A"}, {"name": "B"}, {"name": "C"}]}
    assert differences.between(before, after) == [Difference("env[1]", None, {"name": "B"})]


def test_a_value_that_no_definition_spells_out_is_masked():
    mask = differences.Mask.of({"hunter2"}, {"image": "app:2", "url": "db://hunter2@host"})
    live = {"image": "app:2", "url": "db://hunter2@host", "edited": "other", "hunter2": True}
    masked = dict.fromkeys(("url", "edited", "******"), "******")
    assert mask.value(live) == {"image": "app:2", **masked}


def test_cutting_a_long_value_leaves_the_part_that_differs():
    changed = Difference("text", "x" * 500 + "old", "x" * 500 + "new")
    change = Change("app.one", "OS::Heat::Value", Effect.UPDATE, differences=[changed])
    lines = report.lines(Plan("app", "default", True, {"app.one": change}))
    shown = ["".join(text for text, _ in line) for line in lines]
    assert f'    text: "...{"x" * 20}old" -> "...{"x" * 20}new"' in shown
