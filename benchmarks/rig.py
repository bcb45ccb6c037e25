"""A control plane and an operator of the benchmark's own, and the means to measure them."""

import asyncio
import contextlib
import itertools
import os
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

from hearth.kube import credentials
from hearth.kube.api import NAMESPACES, STACKS, Api, Selection
from hearth.kube.informer import Informer
from hearth.kube.transport import HttpTransport
from hearth.local import contents
from hearth.local.binaries import ensure_binaries
from hearth.local.plane import ControlPlane
from hearth.local.services import Service

PATIENCE = 3600
_REQUESTS = re.compile(r"^apiserver_request_total\{(.*)\} ([0-9.e+]+)$", re.MULTILINE)
_COUNTED = ("stacks", "stackresources", "configmaps", "secrets", "events")


def memory_mib(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def writes(counts):
    return sum(count for (verb, _), count in counts.items() if verb not in ("GET", "LIST"))


def stack(namespace, name, spec):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": STACKS.api_version, "kind": "Stack", "metadata": metadata, "spec": spec}


class Rig:
    def __init__(self, plane, api, size):
        self.plane, self.api = plane, api
        self.size = size
        """How many Stacks the largest contest has."""
        self._numbers = itertools.count()
        self._changes = {}
        self.stacks = Informer(api, Selection(STACKS), changed=self._changed)

    def _changed(self, name):
        if change := self._changes.pop(name, None):
            change.set()

    def pid(self, service=Service.OPERATOR):
        return self.plane.process(service).pid

    def cpu(self):
        return Counter({each.value: cpu_seconds(self.pid(each)) for each in Service})

    async def namespace(self):
        name = f"bench-{next(self._numbers)}"
        await self.api.create(NAMESPACES, {"metadata": {"name": name}})
        contents.install_account(self.plane.client(), name)
        await self.quiet()
        return name

    async def until(self, namespace, name, fits):
        """Wait, by watch, until the Stack fits. It is None while it does not exist."""
        async with asyncio.timeout(PATIENCE):
            while not fits(found := self.stacks.get((namespace, name))):
                await self._changes.setdefault((namespace, name), asyncio.Event()).wait()
        return found

    async def completion(self, applied):
        metadata = applied["metadata"]

        def ended(found):
            status = (found or {}).get("status", {})
            current = status.get("observedGeneration") == metadata["generation"]
            return current and not status["state"].endswith("IN_PROGRESS")

        status = (await self.until(metadata["namespace"], metadata["name"], ended))["status"]
        if not status["state"].endswith("COMPLETE"):
            raise RuntimeError(f"{metadata['name']}: {status['conditions'][0]['message']}")

    async def converge(self, namespace, specs):
        """Apply these Stacks at once. Returns the seconds until the last is seen complete."""
        room = asyncio.Semaphore(50)

        async def one(name, spec):
            async with room:
                applied = await self.api.apply(STACKS, stack(namespace, name, spec))
            await self.completion(applied)

        start = time.perf_counter()
        await asyncio.gather(*(one(name, spec) for name, spec in specs.items()))
        return time.perf_counter() - start

    async def run(self, *command, text=None):
        """Run helm or kubectl against this plane. Returns the seconds that it took."""
        start = time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            *map(str, command),
            env=self.plane.environment(),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        self.output, errors = await process.communicate((text or "").encode())
        if process.returncode:
            raise RuntimeError(f"{command}: {errors.decode()}")
        return time.perf_counter() - start

    async def requests(self):
        """The API server's own count of requests for the kinds at stake, by verb and resource."""
        await self.run("kubectl", "get", "--raw", "/metrics")
        counts = Counter()
        for labels, value in _REQUESTS.findall(self.output.decode()):
            label = dict(re.findall(r'(\w+)="([^"]*)"', labels))
            if label["resource"] in _COUNTED and label["verb"] != "WATCH":
                counts[label["verb"], label["resource"]] += int(float(value))
        return counts

    async def quiet(self):
        """Wait until the operator is idle, so that Events still on their way cost no one else."""
        async with asyncio.timeout(PATIENCE):
            while True:
                before = cpu_seconds(self.pid())
                await asyncio.sleep(0.7)
                if cpu_seconds(self.pid()) - before < 0.015:
                    return


@contextlib.asynccontextmanager
async def rig_on(plane, size=10_000):
    transport = HttpTransport(await credentials.load(str(plane.kubeconfig)))
    rig = Rig(plane, Api(transport), size)
    watching = asyncio.create_task(rig.stacks.run())
    try:
        yield rig
    finally:
        watching.cancel()
        await transport.close()


@contextlib.asynccontextmanager
async def fresh_rig(*, operator=True, size=10_000):
    await asyncio.to_thread(ensure_binaries, print)  # A download runs an event loop of its own.
    with tempfile.TemporaryDirectory(prefix="hearth-bench-") as directory:
        plane = ControlPlane(Path(directory))
        try:
            plane.up(operator=operator)
            async with rig_on(plane, size) as rig:
                yield rig
        finally:
            plane.down()
