"""The place for a type's own snapshot. It outlives the resource, and goes with the snapshot."""

from hearth.api import names
from hearth.kube.vault import Purpose, secret_name
from hearth.resources.protocol import Call


def prefix(root: str, snapshot: str, epoch: int) -> str:
    """Each taking has its own, so one that fails leaves the last of that name whole."""
    return secret_name(root, Purpose.SNAPSHOT, f"{names.short_hash(snapshot, epoch)}-")


def _name(call: Call, epoch: int) -> str:
    start = prefix(call.host.root.name, call.mandate.snapshot, epoch)
    return start + names.short_hash(call.resource.name)


async def keep(call: Call, text: str) -> None:
    name = _name(call, call.mandate.epoch)
    await call.host.vault.write(call.host.root, Purpose.SNAPSHOT, name, {"data": text.encode()})


async def kept(call: Call) -> str | None:
    root = call.host.root
    pin = next((each for each in root.status.snapshots if each.name == call.mandate.snapshot), None)
    found = await call.host.vault.read(root, _name(call, pin.epoch)) if pin else None
    return found["data"].decode() if found else None
