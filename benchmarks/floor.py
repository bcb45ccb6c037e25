"""Hearth's three writes for each new object, sent by a client that decides and watches nothing.

No tuning of the operator can create a Stack's objects quicker than this.
"""

import asyncio
import time

from hearth.api import names
from hearth.kube.api import CONFIG_MAPS, STACK_RESOURCES, Selection

AT_ONCE = 40


async def replay(rig, source):
    """Write again what the operator stored in the namespace `source`. Returns the seconds."""
    made = await rig.api.list(Selection(CONFIG_MAPS, source, names.STACK_LABEL))
    objects = {each["metadata"]["name"]: each for each in made}
    resources = await rig.api.list(Selection(STACK_RESOURCES, source))
    namespace, room = await rig.namespace(), asyncio.Semaphore(AT_ONCE)
    account = rig.api.acting_as(namespace, "hearth")
    owner = await rig.api.create(CONFIG_MAPS, {"metadata": {"name": "own", "namespace": namespace}})
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "own"}
    reference["uid"] = owner["metadata"]["uid"]

    def copy(original, part, **metadata):
        head = {"apiVersion": original["apiVersion"], "kind": original["kind"]}
        metadata |= {"name": original["metadata"]["name"], "namespace": namespace}
        return head | {"metadata": metadata, part: original[part]}

    async def write(resource):
        thing = objects[resource["status"]["physicalId"]]
        marks = {key: thing["metadata"][key] for key in ("labels", "annotations")}
        own = {"finalizers": [names.FINALIZER], "ownerReferences": [reference]}
        async with room:
            order = copy(resource, "spec", labels={names.SHARD_LABEL: "unserved"}, **own)
            version = (await rig.api.create(STACK_RESOURCES, order))["metadata"]["resourceVersion"]
            await account.apply(CONFIG_MAPS, copy(thing, "data", **marks))
            result = copy(resource, "status", resourceVersion=version)
            await rig.api.replace(STACK_RESOURCES, result, subresource="status")

    start = time.perf_counter()
    await asyncio.gather(*map(write, resources))
    return time.perf_counter() - start
