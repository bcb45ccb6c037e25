"""Each contest runs one round and returns its figures, by name."""

import asyncio
import contextlib
import json
import time

import yaml

from benchmarks import floor, scale, shapes
from benchmarks.rig import cpu_seconds, memory_mib, stack, writes
from hearth.api import names
from hearth.kube.api import CONFIG_MAPS, STACK_RESOURCES, STACKS, Selection
from hearth.local.services import Service

IDLE_SECONDS = 30


@contextlib.asynccontextmanager
async def _costs(rig, figures, name, resources):
    """Add the requests and the CPU time that the block took, its Events included."""
    requests, cpu = await rig.requests(), rig.cpu()
    yield
    await rig.quiet()
    spent, made = rig.cpu() - cpu, await rig.requests() - requests
    figures[f"{name}: requests per resource"] = made.total() / resources
    figures[f"{name}: writes"] = writes(made)
    figures |= {f"{name}: CPU of {program}": spent[program] for program in cpu}


def _sequences():
    """For each contest of plain templates, its steps in turn."""
    yield {"chain": {"chain": shapes.chain(50)}}
    yield {
        "diamond create": {"diamond": shapes.diamond(100, "a")},
        "diamond update": {"diamond": shapes.diamond(100, "b")},
        "diamond unchanged": {"diamond": shapes.diamond(100, "b", "only this text differs")},
    }
    yield {
        f"many {action}": {f"s{index}": shapes.diamond(8, seed) for index in range(50)}
        for action, seed in (("create", "a"), ("update", "b"))
    }


async def values(rig, heat):
    figures = {}
    for steps in _sequences():
        namespace = await rig.namespace()
        for name, specs in steps.items():
            size = sum(len(each["template"]["resources"]) for each in specs.values())
            async with _costs(rig, figures, name, size):
                figures[f"{name}: hearth"] = await rig.converge(namespace, specs)
            if at_once := {"chain": 1, "many create": floor.AT_ONCE}.get(name):
                figures[f"{name}: floor"] = await floor.replay(rig, namespace, at_once)
        if heat:
            for name, specs in steps.items():
                figures[f"{name}: heat"] = await heat.converge(specs)
            await heat.clear()
    return figures


async def hook(rig, heat):
    namespace = await rig.namespace()
    applied = await rig.api.apply(STACKS, stack(namespace, "hooked", shapes.hooked()))
    await rig.until(namespace, "hooked", lambda found: found and "pendingHooks" in found["status"])
    await rig.quiet()
    start = time.perf_counter()
    approval = {"metadata": {"annotations": {"hearth.dev/approve": "pre-create"}}}
    await rig.api.patch(STACK_RESOURCES, namespace, "hooked.gate", approval)
    await rig.completion(applied)
    figures = {"hook: hearth": time.perf_counter() - start}
    if heat:
        figures["hook: heat"] = await heat.approve(shapes.hooked(), "gate", "pre-create")
        await heat.clear()
    return figures


async def _until_all_exist(rig, namespace, count):
    """The seconds until a watch has shown that many of a Stack's ConfigMaps."""
    start, seen = time.perf_counter(), set()
    selection = Selection(CONFIG_MAPS, namespace, names.STACK_LABEL, metadata_only=True)
    async for items, listed in rig.api.pages(selection):
        seen, version = seen | {each["metadata"]["name"] for each in items}, listed
    async with contextlib.aclosing(rig.api.watch(selection, version)) as events:
        async for event in events:
            if event["type"] == "ADDED":
                seen.add(event["object"]["metadata"]["name"])
            if len(seen) == count:
                return time.perf_counter() - start
    raise RuntimeError(f"the watch ended after {len(seen)} ConfigMaps")


async def objects(rig, heat):
    figures = {}
    steps = {
        "1000 create": shapes.config_maps(1000),
        "1000 change": shapes.config_maps(1000, changed=True),
    }
    chart = rig.plane.directory / "chart"
    (chart / "templates").mkdir(parents=True, exist_ok=True)
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: bench\nversion: 0.1.0\n")
    namespace = await rig.namespace()
    for (name, manifests), verb in zip(steps.items(), ("install", "upgrade"), strict=True):
        (chart / "templates" / "all.yaml").write_text(yaml.safe_dump_all(manifests))
        figures[f"{name}: helm"] = await rig.run(
            "helm", verb, "b", chart, "--wait", "-n", namespace
        )
    namespace = await rig.namespace()
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": steps["1000 create"]})
    command = "kubectl", "apply", "--server-side", "-n", namespace, "-f", "-"
    figures["1000 create: kubectl"] = await rig.run(*command, text=listed)
    namespace = await rig.namespace()
    for name, manifests in steps.items():
        specs = {"all": shapes.objects(manifests)}
        async with _costs(rig, figures, name, 1000), asyncio.TaskGroup() as group:
            if name == "1000 create":
                existing = group.create_task(_until_all_exist(rig, namespace, 1000))
            figures[f"{name}: hearth"] = await rig.converge(namespace, specs)
    figures["1000 exist: hearth"] = existing.result()
    figures["1000 exist: helm"] = figures["1000 create: helm"]
    figures["1000 create: floor"] = await floor.replay(rig, namespace)
    return figures


async def growth(rig, heat):
    figures = {}
    small = {"small": shapes.objects(shapes.config_maps(400))}
    figures["growth: 400"] = await rig.converge(await rig.namespace(), small)
    namespace = await rig.namespace()
    large = asyncio.create_task(
        rig.converge(namespace, {"large": shapes.objects(shapes.config_maps(4000))})
    )

    # Well under way. Its status would say so too late, since racing progress is seldom written.
    while not large.done() and not await rig.api.get(STACK_RESOURCES, namespace, "large.item-1200"):
        await asyncio.sleep(0.2)
    single = {"single": shapes.objects(shapes.config_maps(1, prefix="single"))}
    figures["fairness: hearth"] = await rig.converge(namespace, single)
    if large.done():
        raise RuntimeError("the large Stack ended before the small one, so fairness was not tried")
    figures["growth: 4000"] = await large
    return figures


async def fleet(rig, heat):
    figures, namespace = {}, await rig.namespace()
    specs = {f"s{n}": shapes.objects(shapes.config_maps(4, prefix=f"s{n}")) for n in range(1000)}
    async with _costs(rig, figures, "fleet", 4000):
        figures["fleet: hearth"] = await rig.converge(namespace, specs)
    peak, requests = memory_mib(rig.pid(), "VmHWM"), await rig.requests()
    rig.plane.restart(Service.OPERATOR)
    await asyncio.sleep(5)  # For kopf's own listing, which follows the operator's.
    await rig.quiet()
    settled, before = await rig.requests(), cpu_seconds(rig.pid())
    await asyncio.sleep(IDLE_SECONDS)
    figures["idle: share of a core"] = (cpu_seconds(rig.pid()) - before) / IDLE_SECONDS
    after = await rig.requests()
    figures["idle: requests"] = (after - settled).total()
    figures["idle: writes"] = writes(after - requests)
    figures["fleet: MiB"] = max(peak, memory_mib(rig.pid(), "VmHWM"))
    return figures


# The second number is the most rounds that a contest is worth.
CONTESTS = {
    "values": (values, 99),
    "hook": (hook, 99),
    "objects": (objects, 99),
    "growth": (growth, 1),
    "fleet": (fleet, 1),
    "applications": (scale.applications, 1),
    "neighbours": (scale.neighbours, 1),
    "tenants": (scale.tenants, 1),
}
