"""The place for a type's own snapshot. It outlives the resource, and goes with the snapshot."""

from hearth.api import names
from hearth.kube.vault import Purpose, secret_name
from hearth.resources.protocol import Call


def prefix(root: str, snapshot: str) -> str:
    return secret_name(root, Purpose.SNAPSHOT, f"{names.short_hash(snapshot)}-")


def _name(call: Call) -> str:
    return prefix(call.host.root.name, call.mandate.snapshot) + names.short_hash(call.resource.name)


async def keep(call: Call, text: str) -> None:
    await call.host.vault.write(
        call.host.root, Purpose.SNAPSHOT, _name(call), {"data": text.encode()}
    )


async def kept(call: Call) -> str | None:
    found = await call.host.vault.read(call.host.root, _name(call))
    return found["data"].decode() if found else None
