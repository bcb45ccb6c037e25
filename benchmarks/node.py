"""A rig on the tests' real node, with a kubelet and containers. The operator runs beside it."""

import asyncio
import contextlib
import os

from benchmarks.rig import rig_on
from hearth.local import binaries, contents
from hearth.local.services import Service
from tests.node import host, images
from tests.node.node import Node
from tests.support.external import ExternalPlane
from tests.support.run import Run


def _download():
    """Call it in a thread, since it runs an event loop of its own."""
    host.install_tools()
    return {
        "plane": binaries.ensure_binaries(print).parent,
        "kubelet": host.node_programs(),
        "runtime": host.container_runtime(),
    }


def _start(node, programs, archives):
    node.start(**programs)
    with images.builder(node.directory) as builder:
        for archive in builder.from_recipe("busybox"), *archives:
            node.load(archive)


@contextlib.asynccontextmanager
async def node_rig(archives):
    """It reaches no registry, so it has busybox and the images in `archives`."""
    host.require_root()
    os.umask(0o022)  # The node's root is another user, who has to read the programs.
    programs = await asyncio.to_thread(_download)
    run = Run.begin()
    node, plane = Node(run.directory), ExternalPlane(run.directory / "plane")
    try:
        _start(node, programs, archives)
        node.sandbox.join_network()
        plane.join(node.kubeconfig)
        client = plane.client()
        contents.install_kinds(client)
        plane.kubectl("wait", "crd", "--all", "--for=condition=Established")
        contents.install_role(client)
        contents.install_account(client, "default")
        plane.start(Service.OPERATOR)
        async with rig_on(plane) as rig:
            yield rig
    finally:
        plane.stop(Service.OPERATOR)
        node.stop()
        run.end()
