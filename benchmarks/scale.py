"""Contests of size: large applications, many tenants, and a tenant beside a busy one."""

import asyncio
import json
import sys
import time
from pathlib import Path

from benchmarks import monitoring, shapes
from benchmarks.rig import fresh_rig, memory_mib, stack, writes
from hearth.kube.api import NAMESPACES, STACKS, Resource
from hearth.local.contents import ACCOUNT, RBAC
from hearth.local.services import Service

_STACKS_PER_NAMESPACE = 10
_REST_SECONDS = 40


async def _bind(rig, namespace, role, *, everywhere=False):
    binding = {
        "metadata": {"name": f"{namespace}-{role}", "namespace": "" if everywhere else namespace},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": ACCOUNT, "namespace": namespace}],
    }
    plural = "clusterrolebindings" if everywhere else "rolebindings"
    await rig.api.create(Resource(f"{RBAC}/v1", plural), binding)


async def _rest(rig):
    await rig.quiet()
    await asyncio.sleep(_REST_SECONDS)
    return memory_mib(rig.pid())


async def _import_monitoring(rig):
    """A namespace, and what `hearth import` makes of the manifests for it."""
    namespace = await rig.namespace()
    await _bind(rig, namespace, "cluster-admin", everywhere=True)
    listed = {"apiVersion": "v1", "kind": "List", "items": monitoring.manifests(namespace)}
    command = sys.executable, "-m", "hearth", "import", "-", "--name", "monitoring"
    await rig.run(*command, "-n", namespace, text=json.dumps(listed))
    return namespace, rig.output.decode()


async def _install(rig, namespace, documents):
    await rig.run("kubectl", "apply", "--server-side", "-n", namespace, "-f", "-", text=documents)
    await rig.completion(await rig.api.get(STACKS, namespace, "monitoring"))


async def applications(rig, heat):
    """One kube-prometheus, and then four more at once."""
    idle, figures = memory_mib(rig.pid()), {}
    for name, count in ("one application", 1), ("five applications", 4):
        imported = [await _import_monitoring(rig) for _ in range(count)]
        await asyncio.gather(*(_install(rig, *each) for each in imported))
        figures[f"{name}: MiB over idle"] = await _rest(rig) - idle
        figures[f"{name}: MiB"] = memory_mib(rig.pid(), "VmHWM")
    return figures | {"applications: idle MiB": idle}


async def _each(work, items):
    room = asyncio.Semaphore(20)

    async def one(item):
        async with room:
            return await work(item)

    return await asyncio.gather(*map(one, items))


async def _populate(rig, count):
    """Apply so many Stacks at once, ten to a tenant. Returns the seconds until all are complete."""

    async def admit(namespace):
        await rig.api.create(NAMESPACES, {"metadata": {"name": namespace}})
        account = {"metadata": {"name": ACCOUNT, "namespace": namespace}}
        await rig.api.create(Resource("v1", "serviceaccounts"), account)
        await _bind(rig, namespace, "admin")

    async def apply(name):
        return await rig.api.apply(STACKS, stack(*name, shapes.four_kinds(name[1])))

    wanted = [(f"tenant-{n // _STACKS_PER_NAMESPACE}", f"s{n}") for n in range(count)]
    await _each(admit, {namespace for namespace, _ in wanted})
    start = time.perf_counter()
    for applied in await _each(apply, wanted):
        await rig.completion(applied)
    return time.perf_counter() - start


async def _alone(count):
    """The seconds that so many Stacks take on a control plane of their own."""
    async with fresh_rig() as rig:
        await rig.converge("default", {"warm-up": shapes.four_kinds("warm-up")})
        return await _populate(rig, count)


async def tenants(rig, heat):
    """A tenth as many run before and after, since a shared machine's speed drifts."""
    before = await _alone(rig.size // 10)
    cpu = rig.cpu()
    seconds = await _populate(rig, rig.size)
    figures = {
        "tenants: Stacks": rig.size,
        "tenants: seconds": seconds,
        "tenants: MiB at rest": await _rest(rig),
        "tenants: MiB": memory_mib(rig.pid(), "VmHWM"),
        "tenants: CPU": (rig.cpu() - cpu)[Service.OPERATOR],
        "tenants: open files": len(list(Path(f"/proc/{rig.pid()}/fd").iterdir())),
    }
    figures |= await _restart(rig)
    tenth = (before + await _alone(rig.size // 10)) / 2
    return figures | {"tenants: tenth": tenth, "tenants: ratio": seconds / tenth}


async def _restart(rig):
    """Edit the last Stack as soon as a new operator admits edits."""
    last = rig.size - 1
    namespace, name = f"tenant-{last // _STACKS_PER_NAMESPACE}", f"s{last}"
    before = await rig.requests()
    await rig.converge(namespace, {name: shapes.four_kinds(name, "warm")})
    await rig.quiet()
    calm = await rig.requests()
    rig.plane.stop(Service.OPERATOR)
    start = time.perf_counter()
    await asyncio.to_thread(rig.plane.start, Service.OPERATOR)
    await rig.converge(namespace, {name: shapes.four_kinds(name, "cold")})
    figures = {"restart: edit": time.perf_counter() - start}
    await rig.quiet()
    return figures | {
        "restart: settled": time.perf_counter() - start,
        "restart: writes": writes(await rig.requests() - calm) - writes(calm - before),
        "restart: MiB": memory_mib(rig.pid(), "VmHWM"),
    }


def _loads(size):
    yield "yaql", {f"s{n}": shapes.heavy_yaql(n) for n in range(64)}
    yield "many", {f"s{n}": shapes.four_kinds(f"s{n}") for n in range(min(size // 10, 500))}
    yield "text", {f"s{n}": shapes.long_text(n) for n in range(16)}
    yield "large", {"all": shapes.large_objects(80)}
    yield "nested", {"all": shapes.nested_stacks(400)}


async def neighbours(rig, heat):
    """A trivial Stack, again and again for as long as another tenant's load lasts."""
    figures, own = {}, await rig.namespace()

    async def trivial(name):
        return await rig.converge(own, {name: shapes.objects(shapes.config_maps(1, prefix=name))})

    figures["neighbour: alone"] = await trivial("alone")
    for name, specs in _loads(rig.size):
        load, times = asyncio.create_task(rig.converge(await rig.namespace(), specs)), []
        while not load.done():
            times.append(await trivial(f"{name}-{len(times)}"))
            await asyncio.wait([load], timeout=1)
        await load
        figures[f"neighbour: {name}"] = max(times)
    slowest = max(figures.values())
    return figures | {"neighbour: ratio": slowest / figures["neighbour: alone"]}
