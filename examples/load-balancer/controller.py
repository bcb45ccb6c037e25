"""Keeps an EndpointSlice on the members of a group that can serve, by answering their hooks.

It keeps no state: each step can be repeated, and a hook waits while the controller is away.
"""

import argparse
import asyncio
import contextlib
import logging
from dataclasses import dataclass

from hearth import client
from hearth.client import Hook

SLICES = client.Resource("discovery.k8s.io/v1", "endpointslices")
PODS = client.Resource("v1", "pods")

log = logging.getLogger("load-balancer")


@dataclass
class Balancer:
    hearth: client.Client
    group: str
    slice: str
    minimum: int
    drain: float

    async def run(self) -> None:
        log.info("answering the hooks of %s", self.group)
        async with contextlib.aclosing(self.hearth.watch_hooks(self.group)) as hooks:
            async for waiting in hooks:
                try:
                    await self.answer(waiting)
                except (client.Refused, client.Missing) as error:
                    log.info("the wait had ended: %s", error)
                    if waiting.hook is Hook.PRE_UPDATE:  # It stays as it was, so it can serve.
                        await self.add(waiting.physical_id)

    async def answer(self, waiting: client.WaitingHook) -> None:
        if waiting.hook in (Hook.POST_CREATE, Hook.POST_UPDATE):
            await self.add(waiting.physical_id)
        elif waiting.hook not in (Hook.PRE_UPDATE, Hook.PRE_DELETE):
            return
        elif not await self.remove(waiting.physical_id):
            reason = f"fewer than {self.minimum} members would be left in {self.slice}"
            await self.hearth.reject(waiting.resource, waiting.token, reason, timeout=None)
            return
        await self.hearth.approve(waiting.resource, waiting.token, timeout=None)

    async def add(self, name: str) -> None:
        pod = await self.hearth.api.get(PODS, self.hearth.namespace, name)
        pool, others = await self.read(without=name)
        if pod and not pod["metadata"].get("deletionTimestamp") and others == pool["endpoints"]:
            endpoint = {
                "addresses": [pod["status"]["podIP"]],
                "targetRef": {"kind": "Pod", "name": name, "uid": pod["metadata"]["uid"]},
            }
            await self.hearth.api.replace(SLICES, pool | {"endpoints": [*others, endpoint]})
            log.info("%s is in service", name)

    async def remove(self, name: str) -> bool:
        """False if the member cannot be spared."""
        pool, others = await self.read(without=name)
        if others == pool["endpoints"]:
            return True
        if len(others) < self.minimum and not await self.closing():
            return False
        await self.hearth.api.replace(SLICES, pool | {"endpoints": others})
        log.info("%s drains", name)
        await asyncio.sleep(self.drain)
        return True

    async def closing(self) -> bool:
        """Whether every member is to go: the Stack is deleted, or its creation is rolled back."""
        stack = await self.hearth.stack(self.group.partition(".")[0])
        undone = stack.status.state.startswith("ROLLBACK") and not stack.status.applied_generation
        return stack.deleting or undone

    async def read(self, *, without: str) -> tuple[dict, list[dict]]:
        pool = await self.hearth.api.send("GET", SLICES.path(self.hearth.namespace, self.slice))
        pool["endpoints"] = pool.get("endpoints") or []
        return pool, [each for each in pool["endpoints"] if each["targetRef"]["name"] != without]


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--group", default="site.servers", help="the group's StackResource")
    parser.add_argument("--slice", default="site", help="the EndpointSlice to keep")
    parser.add_argument("--minimum", type=int, default=2, help="members that must stay in service")
    parser.add_argument("--drain", type=float, default=5, help="seconds for requests to finish")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    async with client.connect() as hearth:
        await Balancer(hearth, **vars(options)).run()


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main())
