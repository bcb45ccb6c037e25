"""The Kubernetes verbs, as the operator or as a ServiceAccount."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from hearth.api import names
from hearth.api.base import Json
from hearth.kube.errors import NotFound, error_for
from hearth.kube.request import Request, Transport

_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"


@dataclass(frozen=True)
class Resource:
    api_version: str
    plural: str
    namespaced: bool = True

    def path(self, namespace: str = "", name: str = "") -> str:
        path = (
            f"/apis/{self.api_version}" if "/" in self.api_version else f"/api/{self.api_version}"
        )
        if namespace and self.namespaced:
            path += f"/namespaces/{quote(namespace, safe='')}"
        return f"{path}/{self.plural}" + (f"/{quote(name, safe=':')}" if name else "")


STACKS = Resource(names.API_VERSION, "stacks")
STACK_RESOURCES = Resource(names.API_VERSION, "stackresources")
RESOURCE_TYPES = Resource(names.API_VERSION, "resourcetypes", namespaced=False)
STACK_CHANGES = Resource(names.API_VERSION, "stackchanges")
CHANGE_POLICIES = Resource(names.API_VERSION, "changepolicies")
NOTIFIERS = Resource(names.API_VERSION, "notifiers")
STACK_TEMPLATES = Resource(names.API_VERSION, "stacktemplates", namespaced=False)
SECRETS = Resource("v1", "secrets")
CONFIG_MAPS = Resource("v1", "configmaps")
PODS = Resource("v1", "pods")
NAMESPACES = Resource("v1", "namespaces", namespaced=False)
EVENTS = Resource("events.k8s.io/v1", "events")


@dataclass(frozen=True)
class Selection:
    """What to list or watch."""

    resource: Resource
    namespace: str = ""
    labels: str = ""
    fields: str = ""
    metadata_only: bool = False
    recent: bool = False
    """Allow a list that is a moment old, which the server answers from its cache."""

    def query(self) -> dict[str, str]:
        selectors = {"labelSelector": self.labels, "fieldSelector": self.fields}
        return {key: value for key, value in selectors.items() if value}


@dataclass(frozen=True)
class Api:
    transport: Transport
    user: str | None = None
    warn: Callable[[str], None] | None = field(default=None, compare=False)
    """Called with each of the server's warnings, which may quote what was sent."""

    def acting_as(self, namespace: str, account: str) -> "Api":
        return Api(self.transport, f"system:serviceaccount:{namespace}:{account}")

    async def send(self, method: str, path: str, **rest: Any) -> Json:
        return await self.transport.send(
            Request(method, path, user=self.user, warn=self.warn, **rest)
        )

    async def get(self, resource: Resource, namespace: str, name: str) -> Json | None:
        try:
            return await self.send("GET", resource.path(namespace, name))
        except NotFound:
            return None

    async def create(self, resource: Resource, body: Json, *, dry_run: bool = False) -> Json:
        path = resource.path(body["metadata"].get("namespace", ""))
        return await self.send("POST", path, body=body, query=_options(dry_run))

    async def replace(self, resource: Resource, body: Json, *, subresource: str = "") -> Json:
        path = _path_of(resource, body) + (f"/{subresource}" if subresource else "")
        return await self.send("PUT", path, body=body, query=_options())

    async def apply(self, resource: Resource, body: Json, *, dry_run: bool = False) -> Json:
        return await self.send(
            "PATCH",
            _path_of(resource, body),
            body=body,
            query=_options(dry_run) | {"force": "true"},
            content_type="application/apply-patch+yaml",
        )

    async def patch(
        self, resource: Resource, namespace: str, name: str, patch: Any, *, dry_run: bool = False
    ) -> Json:
        """A merge patch, or a JSON patch if `patch` is a list."""
        form = "json" if isinstance(patch, list) else "merge"
        return await self.send(
            "PATCH",
            resource.path(namespace, name),
            body=patch,
            query=_options(dry_run),
            content_type=f"application/{form}-patch+json",
        )

    async def delete(
        self,
        resource: Resource,
        namespace: str,
        name: str,
        *,
        uid: str,
        version: str = "",
        propagation: str = "Background",
    ) -> Json | None:
        """Delete this very object. Returns it if it lingers, and None once it is gone."""
        preconditions = {"uid": uid} | ({"resourceVersion": version} if version else {})
        body = {"preconditions": preconditions, "propagationPolicy": propagation}
        try:
            answer = await self.send("DELETE", resource.path(namespace, name), body=body)
        except NotFound:
            return None
        return answer if answer.get("metadata", {}).get("deletionTimestamp") else None

    async def log(
        self, namespace: str, pod: str, container: str, *, previous: bool, lines: int, limit: int
    ) -> str:
        """The first `limit` bytes of the last `lines` lines. Invalid bytes become surrogates."""
        query = {
            "container": container,
            "previous": str(previous).lower(),
            "tailLines": str(lines),
            "limitBytes": str(limit),
        }
        path = f"{PODS.path(namespace, pod)}/log"
        return str((await self.send("GET", path, query=query, text_limit=limit))["text"])

    async def pages(self, selection: Selection) -> AsyncIterator[tuple[list[Json], str]]:
        """Each page of a consistent listing, with the listing's resourceVersion."""
        query = selection.query() | (
            {"resourceVersion": "0"} if selection.recent else {"limit": "500"}
        )
        accept = _METADATA.format("List") if selection.metadata_only else "application/json"
        path = selection.resource.path(selection.namespace)
        page = await self.send("GET", path, query=query, accept=accept)
        while token := page["metadata"].get("continue"):
            # The API server writes the next page while the caller goes through this one.
            request = self.send("GET", path, query=query | {"continue": token}, accept=accept)
            following = asyncio.create_task(request)
            try:
                await asyncio.sleep(0)
                yield _contents(page, selection.resource)
                page = await following
            finally:
                following.cancel()
        yield _contents(page, selection.resource)

    async def list(self, selection: Selection) -> list[Json]:
        return [item async for items, _ in self.pages(selection) for item in items]

    async def watch(self, selection: Selection, since: str) -> AsyncGenerator[Json, None]:
        query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": since}
        request = Request(
            "GET",
            selection.resource.path(selection.namespace),
            query=selection.query() | query,
            accept=_METADATA.format("") if selection.metadata_only else "application/json",
            user=self.user,
        )
        async with contextlib.aclosing(self.transport.stream(request)) as events:
            async for event in events:
                if event["type"] == "ERROR":
                    raise error_for(event["object"].get("code", 500), event["object"])
                yield event


def _contents(page: Json, resource: Resource) -> tuple[list[Json], str]:
    items = page.get("items") or []
    for item in items:  # Lists of built-in kinds leave these out of their items.
        item.setdefault("apiVersion", resource.api_version)
        item.setdefault("kind", page.get("kind", "").removesuffix("List"))
    return items, page["metadata"].get("resourceVersion", "")


def version_of(body: Json) -> int:
    """An object's resourceVersion, which orders the versions of one kind; 0 if it is no number."""
    return version_number(body["metadata"].get("resourceVersion", ""))


def version_number(version: str) -> int:
    return int(version) if version.isdecimal() else 0


def _path_of(resource: Resource, body: Json) -> str:
    return resource.path(body["metadata"].get("namespace", ""), body["metadata"]["name"])


def _options(dry_run: bool = False) -> dict[str, str]:
    # The default only adds warnings, for which the server parses each body twice. An apply refuses
    # unknown fields regardless.
    options = {"fieldManager": names.FIELD_MANAGER, "fieldValidation": "Ignore"}
    return options | ({"dryRun": "All"} if dry_run else {})
