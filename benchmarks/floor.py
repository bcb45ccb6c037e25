"""Hearth's writes for new Stacks, sent again by a client that decides and watches nothing.

No tuning of the operator can create them quicker than this.
"""

import asyncio
import time
from dataclasses import replace

from hearth.api import names
from hearth.kube.api import CONFIG_MAPS, SECRETS, STACK_CHANGES, STACK_RESOURCES, STACKS, Selection

AT_ONCE = 40
WITH_STATUS = replace(STACK_RESOURCES, api_version=f"{names.GROUP}/{names.CREATE_VERSION}")
UNSERVED = {"labels": {names.SHARD_LABEL: "unserved"}}


async def replay(rig, source, at_once=AT_ONCE):
    """Write again what the operator stored in the namespace `source`. Returns the seconds."""
    stored = {}
    for kind in CONFIG_MAPS, SECRETS, STACK_CHANGES, STACK_RESOURCES:
        for each in await rig.api.list(Selection(kind, source, names.STACK_LABEL)):
            root = each["metadata"]["labels"][names.STACK_LABEL]
            stored.setdefault((kind, root), {})[each["metadata"]["name"]] = each
    stacks = await rig.api.list(Selection(STACKS, source))
    client = _Client(rig.api, await rig.namespace(), stored, asyncio.Semaphore(at_once))
    start = time.perf_counter()
    await asyncio.gather(*map(client.write_stack, stacks))
    return time.perf_counter() - start


class _Client:
    def __init__(self, api, namespace, stored, room):
        self.api, self.namespace, self.stored, self.room = api, namespace, stored, room
        self.account = api.acting_as(namespace, "hearth")

    def copy(self, original, *parts, **metadata):
        metadata |= {"name": original["metadata"]["name"], "namespace": self.namespace}
        fields = {key: original[key] for key in ("apiVersion", "kind", *parts)}
        return fields | {"metadata": metadata}

    async def write_stack(self, original):
        api, root = self.api, original["metadata"]["name"]
        stack = await api.apply(STACKS, self.copy(original, "spec", **UNSERVED))
        owner = {key: stack[key] for key in ("apiVersion", "kind")}
        owner |= {"name": root, "uid": stack["metadata"]["uid"]}
        own = UNSERVED | {"finalizers": [names.FINALIZER], "ownerReferences": [owner]}

        async def write_status(before):
            version = before["metadata"]["resourceVersion"]
            body = self.copy(original, "status", resourceVersion=version)
            return await api.replace(STACKS, body, subresource="status")

        for secret in self.stored[SECRETS, root].values():
            await api.create(SECRETS, self.copy(secret, "type", "data", **own))
        for change in self.stored[STACK_CHANGES, root].values():
            await api.create(STACK_CHANGES, self.copy(change, "spec", "status", **UNSERVED))
        stack = await write_status(stack)
        resources = self.stored[STACK_RESOURCES, root].values()
        await asyncio.gather(*(self.write_resource(root, each, own) for each in resources))
        original["status"]["sequence"] += 1  # Or the API server would have nothing to store.
        await write_status(stack)

    async def write_resource(self, root, resource, own):
        thing = self.stored.get((CONFIG_MAPS, root), {}).get(resource["status"]["physicalId"])
        async with self.room:
            if thing:
                marks = {key: thing["metadata"][key] for key in ("labels", "annotations")}
                await self.account.apply(CONFIG_MAPS, self.copy(thing, "data", **marks))
            record = self.copy(resource, "spec", "status", **own)
            await self.api.create(WITH_STATUS, record | {"apiVersion": WITH_STATUS.api_version})
