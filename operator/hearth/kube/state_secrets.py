"""State Secrets: stored definitions, sensitive values, and whatever is too large for a status."""

import base64
import contextlib
import json
import zlib
from collections.abc import AsyncIterator, Mapping
from enum import StrEnum
from typing import Any
from weakref import WeakValueDictionary

from hearth.api import names
from hearth.api.base import STORED_FORMAT, Json, Object
from hearth.kube.api import SECRETS, Api, Selection
from hearth.kube.errors import Conflict, NotFound, PassingFault
from hearth.kube.informer import Name
from hearth.kube.store import owned_metadata

_PART = 900 * 1024
_LARGEST = 128 * 1024 * 1024
_LARGE = 16 * 1024
_CACHE_BYTES = 16 * 1024 * 1024


class Purpose(StrEnum):
    DEFINITION = "definition"
    PROPERTIES = "properties"
    RENDERING = "rendering"
    OUTPUTS = "outputs"
    ORDERS = "orders"
    STASH = "stash"
    SNAPSHOT = "snapshot"
    VALUE = "value"
    """A type's own; the type removes it."""


class Unreadable(Exception):
    """A state Secret is missing, damaged, or not this Stack's."""


def secret_name(root: str, purpose: Purpose, suffix: str) -> str:
    return f"{root}.{purpose}-{suffix}"


def whole_of(name: str) -> str:
    """The name of the document that a Secret is a part of."""
    return ".".join(name.split(".")[:2])


class StateSecrets:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._cache: dict[tuple[str, str], bytes] = {}
        self._cached_bytes = 0
        self.in_use: WeakValueDictionary[tuple[str, str], Any] = WeakValueDictionary()
        """What callers have made of a document, by root's UID and name, while they hold it."""

    async def store(self, root: Object, purpose: Purpose, name: str, document: Any) -> None:
        """Store a document that never changes. If the name is taken, that one stands."""
        if (root.metadata.uid, name) in self._cache:
            return
        packed = zlib.compress(json.dumps(document, separators=(",", ":")).encode(), 3)
        parts = [packed[at : at + _PART] for at in range(0, len(packed), _PART)]
        # The first part is written last, so a document that can be found is whole.
        for index, part in reversed(list(enumerate(parts))):
            data = {"format": b"%d" % STORED_FORMAT, "parts": b"%d" % len(parts), "zlib": part}
            body = _secret(root, purpose, _part_name(name, index), data) | {"immutable": True}
            try:
                await self._api.create(SECRETS, body)
            except Conflict:
                if index == 0:
                    await self.load(root, name)
                    return
        self._keep(root, name, packed)

    async def load(self, root: Object, name: str) -> Any:
        document = await self.find(root, name)
        if document is None:
            raise Unreadable(f"the state Secret {name} is missing")
        return document

    async def find(self, root: Object, name: str) -> Any:
        try:
            packed = self._cache.get((root.metadata.uid, name)) or await self._fetch(root, name)
            if packed is None:
                return None
            document = json.loads(zlib.decompressobj().decompress(packed, _LARGEST))
        except (KeyError, ValueError, zlib.error) as error:
            raise Unreadable(f"the state Secret {name} is damaged") from error
        self._keep(root, name, packed)
        return document

    async def _fetch(self, root: Object, name: str) -> bytes | None:
        first = await self.read(root, name)
        if first is None:
            return None
        if int(first["format"]) > STORED_FORMAT:
            raise Unreadable(f"the state Secret {name} was written by a newer Hearth")
        parts = [first["zlib"]]
        for index in range(1, min(int(first["parts"]), _LARGEST // _PART)):
            parts.append((await self.read(root, _part_name(name, index)) or {})["zlib"])
        return b"".join(parts)

    def _keep(self, root: Object, name: str, packed: bytes) -> None:
        self._evict((root.metadata.uid, name))
        self._cache[root.metadata.uid, name] = packed
        self._cached_bytes += len(packed)
        while self._cached_bytes > _CACHE_BYTES:
            self._evict(next(iter(self._cache)))

    def forget_large(self) -> None:
        """Drop the large documents. A traversal needs those; a look for drift seldom does."""
        for key in [key for key, packed in self._cache.items() if len(packed) > _LARGE]:
            self._evict(key)

    def _evict(self, key: tuple[str, str]) -> None:
        self._cached_bytes -= len(self._cache.pop(key, b""))

    async def _get(self, root: Object, name: str) -> Json | None:
        found = await self._api.get(SECRETS, root.namespace, name)
        if found is None:
            return None
        # References can be forged, and the operator can read Secrets that the tenant cannot.
        owner = found["metadata"].get("labels", {}).get(names.STACK_LABEL)
        if found.get("type") != names.STATE_SECRET_TYPE or owner != root.name:
            raise Unreadable(f"the Secret {name} is not a state Secret of Stack {root.name}")
        return found

    async def read(self, root: Object, name: str) -> dict[str, bytes] | None:
        """The keys of a state Secret."""
        found = await self._get(root, name)
        if found is None:
            return None
        return {key: base64.b64decode(text) for key, text in found.get("data", {}).items()}

    async def write(
        self, root: Object, purpose: Purpose, name: str, data: Mapping[str, bytes]
    ) -> None:
        """Set the keys of a state Secret that people or other programs read."""
        body, found = _secret(root, purpose, name, data), await self._get(root, name)
        try:
            if found is None:
                await self._api.create(SECRETS, body)
            elif found.get("data", {}) != body["data"]:
                await self._api.replace(SECRETS, found | {"data": body["data"]})
        except Conflict as error:
            raise PassingFault(str(error)) from error

    async def pages(
        self, namespace: str, labels: str, *, recent: bool = False
    ) -> AsyncIterator[list[Json]]:
        """The metadata of the state Secrets with these labels, a page at a time."""
        fields = f"type={names.STATE_SECRET_TYPE}"
        selection = Selection(SECRETS, namespace, labels, fields, metadata_only=True, recent=recent)
        async for items, _ in self._api.pages(selection):
            yield [each["metadata"] for each in items]

    async def inventory(self, namespace: str, labels: str, *, recent: bool = False) -> list[Json]:
        return [e async for page in self.pages(namespace, labels, recent=recent) for e in page]

    async def owned_by(self, root: Name, *, recent: bool = False) -> list[Json]:
        return await self.inventory(root[0], f"{names.STACK_LABEL}={root[1]}", recent=recent)

    async def remove(self, root: Object, name: str) -> None:
        if (first := await self._get(root, name)) is None:
            return
        count = base64.b64decode(first.get("data", {}).get("parts", ""))
        for index in range(1, min(int(count) if count.isdigit() else 1, _LARGEST // _PART)):
            if part := await self._get(root, _part_name(name, index)):
                await self.discard(part["metadata"])
        await self.discard(first["metadata"])

    async def discard(self, metadata: Json) -> None:
        namespace, name, uid = metadata["namespace"], metadata["name"], metadata["uid"]
        for key in [each for each in self._cache if each[1] == name]:
            self._evict(key)
        kept = [each for each in metadata.get("finalizers", []) if each != names.FINALIZER]
        with contextlib.suppress(NotFound, Conflict):
            patch = {"metadata": {"uid": uid, "finalizers": kept}}
            await self._api.patch(SECRETS, namespace, name, patch)
            if not metadata.get("deletionTimestamp"):
                await self._api.delete(SECRETS, namespace, name, uid=uid)


def _part_name(name: str, index: int) -> str:
    return f"{name}.{index}" if index else name


def _secret(root: Object, purpose: Purpose, name: str, data: Mapping[str, bytes]) -> Json:
    metadata = owned_metadata(root, name)
    metadata["labels"][names.PURPOSE_LABEL] = purpose.value
    metadata["annotations"] = {names.FORMAT: str(STORED_FORMAT)}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": metadata,
        "type": names.STATE_SECRET_TYPE,
        "data": {key: base64.b64encode(value).decode() for key, value in data.items()},
    }
