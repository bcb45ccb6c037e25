"""After a start: work that is under way goes first, and what is at rest is looked at later."""

import asyncio
import logging
from collections.abc import Callable, Sequence

from hearth.api import names
from hearth.controllers import resting
from hearth.controllers.keys import RESOURCE, STACK, Key
from hearth.controllers.runtime import Runtime
from hearth.controllers.stack import pruning
from hearth.kube.errors import ApiError, Forbidden, PassingFault
from hearth.manager.queue import WorkQueue

log = logging.getLogger(__name__)

_BATCH = 50
"""How many objects at rest are queued at once."""
_BATCH_SECONDS = 1.0
"""How long a batch gives way to other work, at most."""
_RETRY_SECONDS = 10.0


def begin(
    runtime: Runtime,
    queue: WorkQueue,
    namespaces: Sequence[str],
    labels: str,
    pack: Callable[[], None],
) -> asyncio.Task[None]:
    """Start the queue, which holds everything that exists. Returns the task that sweeps."""
    active = [each for each in runtime.stacks.unpacked() if not resting.stack_rests(each)]
    busy = [each for each in runtime.resources.unpacked() if not resting.resource_rests(each)]
    roots = {(each.namespace, names.root_of(each.name)) for each in (*active, *busy)}
    later = []
    for key in queue.take_back():
        if key.kind in (STACK, RESOURCE) and (key.namespace, key.lane.name) not in roots:
            later.append(key)
        else:
            queue.add(key)
    queue.start()

    async def sweep() -> None:
        await _look_at(runtime, queue, sorted(later, key=lambda each: (each.namespace, each.name)))
        later.clear()
        for namespace in namespaces:
            await _find_leftovers(runtime, namespace, labels, pack)

    return asyncio.create_task(sweep(), name="look at what is at rest")


async def _look_at(runtime: Runtime, queue: WorkQueue, keys: list[Key]) -> None:
    loop, opening = asyncio.get_running_loop(), runtime.watches.sockets.opening
    for at in range(0, len(keys), _BATCH):
        for key in keys[at : at + _BATCH]:
            queue.add(key)
        latest = loop.time() + _BATCH_SECONDS
        await asyncio.sleep(0)
        while (queue.depth or len(opening) > _BATCH // 5) and loop.time() < latest:
            await asyncio.sleep(0.005)


async def _find_leftovers(
    runtime: Runtime, namespace: str, labels: str, pack: Callable[[], None]
) -> None:
    while True:
        try:
            async for page in runtime.state_secrets.pages(namespace, labels):
                pruning.find_leftovers(runtime, page)
                pack()
            return
        except Forbidden as error:  # It is no longer served, which must not hold up the others.
            log.warning("cannot look for unused state Secrets: %s", error)
            return
        except (PassingFault, ApiError) as fault:
            log.warning("cannot look for unused state Secrets yet: %s", fault)
            await asyncio.sleep(_RETRY_SECONDS)
