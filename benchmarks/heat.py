"""OpenStack Heat as a peer, through its HTTP API."""

import asyncio
import json
import os
import time
import uuid

import aiohttp

from benchmarks.rig import PATIENCE

POLL = 0.1
"""Heat has no watch. Asking more often slows it down."""


class Heat:
    def __init__(self, url):
        self.url = url.rstrip("/")
        self.headers = json.loads(os.environ.get("HEAT_HEADERS", "{}"))
        self.paths = {}

    async def call(self, method, path, body=None):
        request = aiohttp.request(method, self.url + path, json=body, headers=self.headers)
        async with request as response:
            text = await response.text()
            if response.status >= 400:
                raise RuntimeError(f"Heat answered {response.status}: {text[:300]}")
        return json.loads(text) if text.startswith("{") else None

    async def send(self, name, spec):
        body = {"template": spec["template"], "environment": spec.get("environment", {})}
        body["parameters"] = spec.get("parameters", {})
        if name in self.paths:
            await self.call("PUT", self.paths[name], body)
        else:
            unique = f"{name}-{uuid.uuid4().hex[:8]}"
            created = await self.call("POST", "/stacks", body | {"stack_name": unique})
            self.paths[name] = f"/stacks/{unique}/{created['stack']['id']}"

    async def states(self):
        ids = {path.rpartition("/")[2] for path in self.paths.values()}
        listed = (await self.call("GET", "/stacks"))["stacks"]
        return [each["stack_status"] for each in listed if each["id"] in ids]

    async def wait(self, state):
        async with asyncio.timeout(PATIENCE):
            while (found := set(await self.states())) != {state}:
                if any(each.endswith("FAILED") for each in found):
                    raise RuntimeError(f"a Heat stack failed: {found}")
                await asyncio.sleep(POLL)

    async def converge(self, specs):
        action = "UPDATE" if self.paths else "CREATE"
        start = time.perf_counter()
        await asyncio.gather(*(self.send(name, spec) for name, spec in specs.items()))
        await self.wait(f"{action}_COMPLETE")
        return time.perf_counter() - start

    async def approve(self, spec, resource, hook):
        """The seconds from clearing a hook until the stack is complete."""
        await self.send("hooked", spec)
        path = f"{self.paths['hooked']}/resources/{resource}"
        async with asyncio.timeout(PATIENCE):
            while "paused" not in str(await self.call("GET", f"{self.paths['hooked']}/events")):
                await asyncio.sleep(POLL)
        start = time.perf_counter()
        await self.call("POST", f"{path}/signal", {"unset_hook": hook})
        await self.wait("CREATE_COMPLETE")
        return time.perf_counter() - start

    async def clear(self):
        await asyncio.gather(*(self.call("DELETE", path) for path in self.paths.values()))
        async with asyncio.timeout(PATIENCE):
            while await self.states():
                await asyncio.sleep(POLL * 5)
        self.paths = {}
