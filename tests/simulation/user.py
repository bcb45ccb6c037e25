"""A scripted user of one Stack, in calm weather."""

import asyncio
import json

from tests.simulation.clock import VirtualLoop
from tests.simulation.process import Weather
from tests.simulation.scenario import Scenario


class User(Scenario):
    """Each move returns once the operator has nothing left to do."""

    def __init__(self):
        super().__init__(0)
        self.weather, self.rollback_on_failure = Weather(), False
        self.server.observers.remove(self.checker.observe)
        self.designer.spec = lambda resources: {
            "template": {"heat_template_version": "2021-04-16", "resources": resources}
        }

    def follow(self, play):
        self.play = play
        VirtualLoop().run_until_complete(self.run())

    async def rest(self):
        await asyncio.sleep(10)
        return self.state

    async def applies(self, resources):
        self.apply(resources)
        return await self.rest()

    async def acts(self, action):
        self.act(action)
        return await self.rest()

    async def annotates(self, resource, key, value):
        patch = {"metadata": {"annotations": {key: value}}}
        self.server.patch("stackresources", f"s.{resource}", patch)
        return await self.rest()

    async def signals(self, resource, **body):
        return await self.annotates(resource, "signal.hearth.dev/me", json.dumps(body))

    async def answers(self, resource, verdict, hook):
        assert self.status(resource)["pendingHook"]["name"] == hook
        return await self.annotates(resource, f"hearth.dev/{verdict}", hook)

    def status(self, resource):
        return self.server.all("stackresources")[f"s.{resource}"]["status"]

    def members(self):
        found = self.server.all("stackresources").items()
        return {name: each["metadata"]["uid"] for name, each in found if name.startswith("s.g.")}
