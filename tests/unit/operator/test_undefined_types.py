"""Which of the compiler's complaints a ResourceType could mend."""

import pytest

from hearth.api.resource_type import undefined_type
from hearth.template import Inputs, TemplateError, compile_template


@pytest.mark.parametrize(
    ("name", "definable"),
    [
        ("Acme::DNS::Record", True),
        ("OS::Nova::Server", True),
        ("Kubernetes::Objet", False),
        ("OS::Heat::Nothing", False),
        ("Deployment", False),
        ("child.yaml", False),
    ],
)
def test_only_a_name_that_a_resource_type_may_have_counts(name, definable):
    template = {"heat_template_version": "2021-04-16", "resources": {"it": {"type": name}}}
    with pytest.raises(TemplateError) as raised:
        compile_template(Inputs(template))
    (problem,) = raised.value.problems
    assert undefined_type(problem.message) == (name if definable else "")
