"""The limit on resources under one root, where sizes are known only during the traversal."""

import pytest

from hearth.controllers import family
from tests.simulation.clock import VirtualLoop
from tests.simulation.process import Weather
from tests.simulation.scenario import Scenario


def template(**counts):
    resources = {}
    for name, count in counts.items():
        members = {
            "count": {"get_attr": [f"{name}-size", "value"]},
            "resource_def": {"type": "OS::Heat::None"},
        }
        resources[f"{name}-size"] = {"type": "OS::Heat::Value", "properties": {"value": count}}
        resources[name] = {"type": "OS::Heat::ResourceGroup", "properties": members}
    return {"heat_template_version": "2021-04-16", "resources": resources}


@pytest.mark.parametrize(
    ("members", "state"), [(6, "CREATE_COMPLETE"), (7, "CREATE_FAILED")], ids=["at", "over"]
)
def test_groups_are_counted_together(monkeypatch, members, state):
    monkeypatch.setattr(family, "RESOURCES_PER_ROOT", 20)
    scenario = Scenario(0)
    scenario.weather, scenario.rollback_on_failure = Weather(), False
    scenario.server.observers.remove(scenario.checker.observe)
    scenario.checker.check_world = lambda design: None
    scenario.designer.spec = lambda design: {"template": template(a=4, b=4, c=members)}

    async def play():
        scenario.apply({})
        await scenario.settle()

    scenario.play = play
    VirtualLoop().run_until_complete(scenario.run())
    assert scenario.state == state
    assert len(scenario.server.all("stackresources")) <= 20
    message = scenario.stack["status"]["conditions"][0]["message"]
    assert ("resources under one root" in message) == (members == 7)
