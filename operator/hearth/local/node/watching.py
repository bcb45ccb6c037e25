"""The stand-in's connection, its watched copies of collections, and its work loop."""

import asyncio
import base64
import logging
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import aiohttp
import orjson

from hearth.local.node import Object

logger = logging.getLogger(__name__)

RETRY_SECONDS = 0.5
CONNECTION_FAULTS = (aiohttp.ClientError, TimeoutError)
METADATA_ONLY = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"

# Returns the seconds after which to be called again, or None to wait for a change.
Step = Callable[[Object], Awaitable[float | None]]


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class Connection:
    def __init__(self, kubeconfig: Path) -> None:
        settings = orjson.loads(kubeconfig.read_bytes())
        cluster = settings["clusters"][0]["cluster"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self.session = aiohttp.ClientSession(
            cluster["server"],
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=authority)),
            headers={"Authorization": f"Bearer {settings['users'][0]['user']['token']}"},
            timeout=aiohttp.ClientTimeout(total=None, sock_read=330),
            read_bufsize=4 * 2**20,  # A watch event is one line, as long as its object.
        )

    async def send(
        self, method: str, path: str, body: Object | None = None, accept: str = "application/json"
    ) -> Object:
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        async with self.session.request(
            method,
            path,
            data=None if body is None else orjson.dumps(body),
            headers={"Content-Type": content, "Accept": accept},
        ) as response:
            if response.status >= 400:
                raise Refused(response.status, await response.text())
            answer: Object = orjson.loads(await response.read())
            return answer

    async def find(self, path: str) -> Object | None:
        try:
            return await self.send("GET", path)
        except Refused as error:
            if error.status != 404:
                raise
            return None

    async def create(self, collection: str, manifest: Object) -> None:
        """Create an object unless it is there already."""
        try:
            await self.send("POST", collection, manifest)
        except Refused as error:
            if error.status != 409:
                raise


class Collection:
    """A watched copy of one kind. `step` runs for an object whenever it changes or is woken."""

    def __init__(
        self,
        connection: Connection,
        plural: str,
        *,
        step: Step | None = None,
        changed: Callable[[str], None] = lambda namespace: None,
        prefix: str = "/api/v1",
        metadata_only: bool = False,
    ) -> None:
        self.listed = asyncio.Event()
        self._connection = connection
        self._prefix, self._plural = prefix, plural
        self._step, self._changed = step, changed
        self._accept = METADATA_ONLY if metadata_only else "application/json"
        self._objects: dict[str, dict[str, Object]] = {}
        self._workers: dict[tuple[str, str], tuple[asyncio.Event, asyncio.Task[None]]] = {}

    def within(self, namespace: str) -> dict[str, Object]:
        """Objects by name. Those of a cluster-scoped kind are in the namespace ""."""
        return self._objects.get(namespace, {})

    def everything(self) -> list[Object]:
        return [found for named in self._objects.values() for found in named.values()]

    def path(self, namespace: str, name: str) -> str:
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{self._prefix}{scope}/{self._plural}/{name}"

    async def write_status(self, seen: Object, status: Object) -> None:
        patch = {"metadata": {"resourceVersion": seen["metadata"]["resourceVersion"]}}
        path = f"{self.path(*key_of(seen))}/status"
        await self._connection.send("PATCH", path, {**patch, "status": status})

    async def delete(self, seen: Object) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": seen["metadata"]["uid"]}}
        await self._connection.send("DELETE", self.path(*key_of(seen)), options)

    def wake(self, found: Object) -> None:
        if self._step is None:
            return
        key = key_of(found)
        if key not in self._workers:
            woken = asyncio.Event()
            work = self._work(self._step, key, woken)
            self._workers[key] = woken, asyncio.create_task(work, name=self.path(*key))
        self._workers[key][0].set()

    async def follow(self) -> None:
        while True:
            try:
                await self._watch(await self._list())
            except (Refused, *CONNECTION_FAULTS) as error:
                logger.warning("Watching %s: %s", self._plural, error)
                await asyncio.sleep(RETRY_SECONDS)

    async def _list(self) -> str:
        path = f"{self._prefix}/{self._plural}"
        listing = await self._connection.send("GET", path, accept=self._accept.format("List"))
        self._objects = {}
        for found in listing["items"] or []:
            self._note(found, deleted=False)
        self.listed.set()
        return str(listing["metadata"]["resourceVersion"])

    async def _watch(self, version: str) -> None:
        async with self._connection.session.get(
            f"{self._prefix}/{self._plural}",
            params={"watch": "true", "resourceVersion": version, "timeoutSeconds": "300"},
            headers={"Accept": self._accept.format("")},
            raise_for_status=True,
        ) as response:
            async for line in response.content:
                event = orjson.loads(line)
                if event["type"] == "ERROR":
                    raise Refused(event["object"]["code"], event["object"]["message"])
                self._note(event["object"], deleted=event["type"] == "DELETED")

    def _note(self, found: Object, *, deleted: bool) -> None:
        namespace, name = key_of(found)
        named = self._objects.setdefault(namespace, {})
        if deleted:
            named.pop(name, None)
        else:
            named[name] = found
            self.wake(found)
        self._changed(namespace)

    async def _work(self, step: Step, key: tuple[str, str], woken: asyncio.Event) -> None:
        namespace, name = key
        while (found := self.within(namespace).get(name)) is not None:
            woken.clear()
            try:
                pause = await step(found)
            except (Refused, *CONNECTION_FAULTS) as error:
                if not (isinstance(error, Refused) and error.status in (404, 409)):
                    logger.warning("%s: %s", self.path(*key), error)
                pause = RETRY_SECONDS
            except Exception:
                logger.exception("%s", self.path(*key))
                pause = None
            if pause is None and not woken.is_set():
                break
            with suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), pause)
        del self._workers[key]


def key_of(found: Object) -> tuple[str, str]:
    return found["metadata"].get("namespace", ""), found["metadata"]["name"]
