"""Which of the compiler's complaints a ResourceType could mend."""

import json

import pytest

from hearth.api.resource_type import definable
from hearth.template import Inputs, TemplateError, compile_template


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("Acme::DNS::Record", True),
        ("OS::Nova::Server", True),
        ("Kubernetes::Objet", False),
        ("OS::Heat::Nothing", False),
        ("Deployment", False),
        ("child.yaml", False),
    ],
)
def test_only_a_name_that_a_resource_type_may_have_counts(name, counts):
    template = {"heat_template_version": "2021-04-16", "resources": {"it": {"type": name}}}
    with pytest.raises(TemplateError) as raised:
        compile_template(Inputs(template))
    (problem,) = raised.value.problems
    assert definable(problem.unknown_type) == counts
    assert problem.unknown_type == ("" if name.endswith(".yaml") else name)


def test_a_name_from_a_hidden_file_is_not_given_away():
    def using(name):
        return {"heat_template_version": "2021-04-16", "resources": {"it": {"type": name}}}

    files = {"child.yaml": json.dumps(using("Acme::Hidden::Thing"))}
    with pytest.raises(TemplateError) as raised:
        compile_template(Inputs(using("child.yaml"), files=files, hidden_files=frozenset(files)))
    (problem,) = raised.value.problems
    assert "Acme" not in repr(problem)
