"""Text as it comes from a web page or a compose file."""

import pytest

from hearth.template import TemplateError, load_documents


def test_a_port_pair_stays_text():
    assert load_documents("ports: [22:22, 80]") == [{"ports": ["22:22", 80]}]


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [("```yaml\na: 1\n```\n", "Markdown fence", 1), ("a: 1\nb:\xa02\nc: 3\n", "no-break space", 2)],
)
def test_what_was_pasted_along_is_named(text, cause, line):
    with pytest.raises(TemplateError, match=cause) as caught:
        load_documents(text)
    assert caught.value.problems[0].line == line
