"""The cache of Hearth's own kinds, which also takes in the answer to every write."""

import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, Generic, NoReturn

from pydantic import ValidationError

from hearth.api import names
from hearth.api.base import STORED_FORMAT, Json, Object
from hearth.api.states import Status
from hearth.kube.api import Api, Resource, Selection, version_number, version_of
from hearth.kube.errors import Conflict, NotFound, PassingFault
from hearth.kube.informer import Name, name_of
from hearth.kube.models import Kind as Kind
from hearth.kube.models import Models

log = logging.getLogger(__name__)

_MOST_TOMBSTONES = 20_000


class Stale(Exception):
    """The cache was behind. It has caught up, so decide again."""


def owner_references(root: Object) -> list[Json]:
    owner = {"apiVersion": names.API_VERSION, "kind": "Stack", "name": root.name}
    return [owner | {"uid": root.metadata.uid, "controller": True, "blockOwnerDeletion": True}]


def owned_metadata(root: Object, name: str) -> Json:
    """The metadata of anything that the operator makes for a root Stack, at any depth."""
    labels = {names.STACK_LABEL: root.name}
    if shard := root.metadata.labels.get(names.SHARD_LABEL):
        labels[names.SHARD_LABEL] = shard
    return {
        "name": name,
        "namespace": root.namespace,
        "labels": labels,
        "finalizers": [names.FINALIZER],
        "ownerReferences": owner_references(root),
    }


class Store(Generic[Kind]):
    def __init__(self, api: Api, resource: Resource, model: type[Kind], shard: str) -> None:
        self._api, self.resource, self._model, self._shard = api, resource, model, shard
        self._objects = Models(model)
        self._below: dict[Name, dict[str, None]] = {}
        self._tombstones: dict[Name, int] = {}
        self._unanswered: dict[Name, object] = {}
        self.listeners: list[Callable[[Kind | None, Kind | None], object]] = []
        """Called with the old and the new version of each change."""
        self._latest = 0
        self.went_back: Callable[[str], None] = lambda _: None
        """Called with the evidence that etcd was restored. The cache is useless from then on."""
        self.found_elsewhere: Callable[[Name], None] = lambda _: None
        """Called when a live read finds an object that is labelled for another shard."""
        self.serves: Callable[[str], bool] = lambda _: True
        """Whether a namespace is this replica's. Nothing of the others is cached."""
        self.shared: list[Selection] = []
        """What this replica divides with others, if it does."""

    def __len__(self) -> int:
        return len(self._objects)

    def get(self, namespace: str, name: str) -> Kind | None:
        return self._objects.get((namespace, name))

    def names(self) -> list[Name]:
        return self._objects.names()

    def all(self, containing: str = "") -> Iterator[Kind]:
        """Slow, unless `containing` is given: an object that lacks that text may be left out."""
        return self._objects.all(containing)

    def unpacked(self) -> list[Kind]:
        """Every object that `pack` is told to leave, and some others."""
        return self._objects.unpacked()

    def pack(self, at_rest: Callable[[Kind], bool]) -> None:
        self._objects.pack(at_rest)

    def below(self, namespace: str, stack: str) -> list[Kind]:
        """The objects under a Stack, at any depth."""
        found = (self.get(namespace, each) for each in self._below.get((namespace, stack), ()))
        return list(filter(None, found))

    def children(self, namespace: str, stack: str) -> list[Kind]:
        return [
            each for each in self.below(namespace, stack) if names.parent_of(each.name) == stack
        ]

    def _version(self, key: Name) -> int | None:
        cached = self._objects.version(key)
        return self._tombstones.get(key) if cached is None else cached

    def has(self, body: Json) -> bool:
        """Whether the cache has that version or a later one, as when a watch echoes our write."""
        if not self.serves(name_of(body)[0]):
            return True  # There is nothing to learn from it.
        known = self._version(name_of(body))
        return known is not None and version_of(body) <= known

    def reached(self, version: int) -> None:
        """Record that the API server has come at least as far as this resourceVersion."""
        self._latest = max(self._latest, version)

    def _put_live(self, body: Json, latest: int) -> Kind | None:
        """Take in the answer to a consistent read, sent when `latest` had been reached.

        It must show all that was written until then. What arrived since may rightly be newer.
        """
        key = name_of(body)
        known, old = self._version(key), self._objects.get(key)
        if known and known <= latest and (version_of(body) < known or _behind(body, old)):
            self._give_up(f"{self._model.__name__} {'/'.join(key)} went back to an earlier state")
        return self.put(body)

    def _give_up(self, evidence: str) -> NoReturn:
        self.went_back(evidence)
        raise PassingFault(evidence)

    def put(self, body: Json) -> Kind | None:
        key, version = name_of(body), version_of(body)
        self.reached(version)
        old = self._objects.get(key)
        if self.has(body):
            return old
        metadata = body["metadata"]
        gone = metadata.get("deletionTimestamp") and not metadata.get("finalizers")
        if gone or not self._is_of_shard(body):
            self.drop(key, version)
            return None
        metadata.get("annotations", {}).pop(names.LAST_APPLIED, None)
        try:
            new = self._read(body)
        except ValueError as error:
            why = error.errors(include_input=False) if isinstance(error, ValidationError) else error
            log.error("%s %s/%s cannot be read: %s", self._model.__name__, *key, why)
            return old
        _share_spec(new, old)
        self._keep(new, body)
        return new

    def accepts(self, body: Json) -> bool:
        """Whether an object is of this kind and this shard, and can be read."""
        if (body["apiVersion"], body["kind"]) != (names.API_VERSION, self._model.__name__):
            return False
        with contextlib.suppress(ValueError):
            return bool(self._read(body)) and self._is_of_shard(body)
        return False

    def _read(self, body: Json) -> Kind:
        if (found := body.get("status", {}).get("format", 0)) > STORED_FORMAT:
            raise ValueError(f"its status has format {found}, from a newer Hearth")
        return self._model.model_validate(body)

    def _is_of_shard(self, body: Json) -> bool:
        return bool(body["metadata"].get("labels", {}).get(names.SHARD_LABEL, "") == self._shard)

    def _keep(self, new: Kind, body: Json | None = None) -> None:
        key = new.namespace, new.name
        old = self._objects.get(key)
        self._objects.put(key, new, body)
        for stack in names.ancestors_of(new.name) if old is None else ():
            self._below.setdefault((new.namespace, stack), {})[new.name] = None
        for listener in self.listeners:
            listener(old, new)

    def stage(self, new: Kind) -> None:
        """Cache an object that the API server does not have. The first write to it creates it."""
        self._keep(new)

    def restage(self, subject: Kind, **parts: Any) -> Kind:
        """Change a staged object in the cache alone."""
        self._require_cached(subject)
        self._keep(changed := subject.model_copy(update=parts))
        return changed

    def unstage(self, subject: Kind) -> None:
        self._require_cached(subject)
        self._evict(subject)

    def _require_cached(self, subject: Kind) -> None:
        """What a resourceVersion does for the write of a stored object."""
        if self.get(subject.namespace, subject.name) is not subject:
            raise Stale

    def drop(self, key: Name, version: int) -> None:
        """Remove an object that was gone as of this resourceVersion."""
        self.reached(version)
        old = self._objects.get(key)
        if old and version_number(old.metadata.resource_version) > version:
            return
        self._tombstones[key] = max(version, self._tombstones.pop(key, 0))
        if len(self._tombstones) > _MOST_TOMBSTONES:
            del self._tombstones[next(iter(self._tombstones))]
        if old and old.stored:
            self._evict(old)

    def _evict(self, old: Kind) -> None:
        key = old.namespace, old.name
        self._objects.remove(key)
        for stack in names.ancestors_of(key[1]):
            del self._below[key[0], stack][key[1]]
            if not self._below[key[0], stack]:
                del self._below[key[0], stack]
        for listener in self.listeners:
            listener(old, None)

    def _forget(self, subject: Kind | None) -> None:
        if subject and subject.stored:
            version = version_number(subject.metadata.resource_version)
            self.drop((subject.namespace, subject.name), version)

    async def relist(
        self, selections: Iterable[Selection], after_page: Callable[[], None] = lambda: None
    ) -> None:
        """Take in a whole listing, and notice what is no longer in it."""
        for selection in selections:
            seen, version, latest = set(), 0, self._latest
            async for items, page_version in self._api.pages(selection):
                if (version := version_number(page_version)) < latest:
                    self._give_up(f"the resourceVersion went back from {latest} to {version}")
                for item in items:
                    seen.add(name_of(item))
                    self._put_live(item, latest)
                after_page()
            for key in [e for e in self.names() if e not in seen and self._objects.version(e)]:
                if selection.namespace in ("", key[0]):
                    self.drop(key, version)

    async def refresh_below(self, namespace: str, root: str) -> None:
        """Read what has changed under a root Stack, should the watch be behind."""
        labels = f"{names.STACK_LABEL}={root}"
        selection = Selection(self.resource, namespace, labels, metadata_only=True)
        for each in await self._api.list(selection):
            if not self.has(each):
                await self.refresh(*name_of(each))

    async def refresh(self, namespace: str, name: str) -> Kind | None:
        before, latest = self.get(namespace, name), self._latest
        lost_write = self._unanswered.get((namespace, name))
        body = await self._api.get(self.resource, namespace, name)
        # This read says nothing of a write that lost its answer while the read was under way.
        if self._unanswered.get((namespace, name)) is lost_write:
            self._unanswered.pop((namespace, name), None)
        if body is None:
            self._forget(before)
            return None
        if not self._is_of_shard(body):
            self.found_elsewhere((namespace, name))
        return self._put_live(body, latest)

    async def exists(self, namespace: str, name: str) -> bool:
        """Whether the object exists in any shard, by a live read."""
        return await self._api.get(self.resource, namespace, name) is not None

    async def of_other_replicas(self, namespace: str = "") -> AsyncIterator[Kind]:
        """The objects of this shard that other replicas serve, by a live list."""
        for each in () if namespace and self.serves(namespace) else self.shared:
            if namespace and each.namespace not in ("", namespace):
                continue
            selection = Selection(self.resource, namespace or each.namespace, each.labels)
            async for items, _ in self._api.pages(selection):
                for item in (e for e in items if not self.serves(name_of(e)[0])):
                    with contextlib.suppress(ValidationError):  # Its own replica logs that.
                        yield self._model.model_validate(item)

    async def read_unanswered(self, namespace: str, root: str) -> None:
        """Find out what became of the writes under a root Stack that got no answer."""
        for key in list(self._unanswered):
            if key[0] == namespace and names.root_of(key[1]) == root:
                await self.refresh(*key)

    async def _write(self, key: Name, basis: Kind | None, request: Awaitable[Json]) -> Kind | None:
        try:
            return self.put(await request)
        except PassingFault:
            self._unanswered[key] = object()
            raise
        except (Conflict, NotFound) as error:
            if await self.refresh(*key) == basis:
                # It is there, but another shard's or unreadable: deciding again would only spin.
                raise PassingFault(f"{self._model.__name__} {key[1]}: {error}") from error
            raise Stale from error

    def _body(self, metadata: Json, **parts: Any) -> Json:
        head = {"apiVersion": names.API_VERSION, "kind": self._model.__name__}
        return head | {"metadata": metadata} | parts

    async def create(self, metadata: Json, spec: Json) -> Kind | None:
        body = self._body(metadata, spec=spec)
        return await self._write(name_of(body), None, self._api.create(self.resource, body))

    async def _create_staged(self, subject: Kind, **parts: Json) -> Kind:
        self._require_cached(subject)
        body = subject.to_json() | parts
        del body["metadata"]["generation"]
        body = self._body(**body)
        return await self._write(name_of(body), subject, self._create_whole(body)) or _vanished()

    async def _create_whole(self, body: Json) -> Json:
        """Create an object with its status: in one write, unless the CRD is an older one."""
        version = f"{names.GROUP}/{names.CREATE_VERSION}"
        if "status" in body:
            with contextlib.suppress(NotFound):
                whole = replace(self.resource, api_version=version)
                return await self._api.create(whole, body | {"apiVersion": version})
        created = await self._api.create(self.resource, body)
        if "status" not in body:
            return created
        self.put(created)
        created |= {"status": body["status"]}
        return await self._api.replace(self.resource, created, subresource="status")

    async def write_spec(self, subject: Kind, spec: Json) -> Kind | None:
        if not subject.stored:
            return await self._create_staged(subject, spec=spec)
        version = subject.metadata.resource_version
        patch: list[Json] = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": version},
            {"op": "replace", "path": "/spec", "value": spec},
            # The spec has one writer. This stops the API server tracking who owns which field.
            {"op": "add", "path": "/metadata/managedFields", "value": [{}]},
        ]
        if names.FINALIZER not in subject.metadata.finalizers and not subject.deleting:
            finalizers = [*subject.metadata.finalizers, names.FINALIZER]
            patch.append({"op": "add", "path": "/metadata/finalizers", "value": finalizers})
        key = subject.namespace, subject.name
        return await self._write(key, subject, self._api.patch(self.resource, *key, patch))

    async def write_status(self, subject: Kind, status: Status) -> Kind:
        if not subject.stored:
            return await self._create_staged(subject, status=status.to_json())
        metadata = {
            "name": subject.name,
            "namespace": subject.namespace,
            "resourceVersion": subject.metadata.resource_version,
        }
        body = self._body(metadata, status=status.to_json())
        request = self._api.replace(self.resource, body, subresource="status")
        return await self._write(name_of(body), subject, request) or _vanished()

    async def write_metadata(self, subject: Kind, **fields: Any) -> Kind | None:
        if not subject.stored:
            subject = await self._create_staged(subject)
        patch = {"metadata": fields | {"resourceVersion": subject.metadata.resource_version}}
        key = subject.namespace, subject.name
        return await self._write(key, subject, self._api.patch(self.resource, *key, patch))

    async def annotate(self, subject: Kind, annotations: dict[str, str | None]) -> Kind:
        return await self.write_metadata(subject, annotations=annotations) or _vanished()

    async def release(self, subject: Kind) -> Kind | None:
        """Remove our finalizer."""
        kept = [each for each in subject.metadata.finalizers if each != names.FINALIZER]
        if kept == subject.metadata.finalizers:
            return subject
        released = await self.write_metadata(subject, finalizers=kept)
        if subject.deleting and not kept:
            self._forget(subject)  # The answer repeats the version that it was given.
            return None
        return released

    async def remove(self, subject: Kind) -> None:
        """Delete one of our own objects, which destroys nothing that it stands for."""
        if not subject.stored:
            self.unstage(subject)
            return
        released = await self.release(subject)
        if released and not released.deleting:
            key, uid = (subject.namespace, subject.name), subject.metadata.uid
            with contextlib.suppress(Conflict):
                if lingering := await self._api.delete(self.resource, *key, uid=uid):
                    self.put(lingering)
                    return
            self._forget(released)


def _share_spec(new: Any, old: Any) -> None:
    """Reconciles hold many versions at once, and a spec may have a large template."""
    # Equality alone would take 1 for true, and a restore of etcd can repeat a generation.
    same = old and new.metadata.uid == old.metadata.uid
    if same and new.metadata.generation == old.metadata.generation and new.spec == old.spec:
        new.spec = old.spec


def _behind(body: Json, old: Any) -> bool:
    """Whether the body's generation or Event sequence is below the cached one: a restore."""
    if old is None or body["metadata"]["uid"] != old.metadata.uid:
        return False
    sequence = body.get("status", {}).get("sequence", 0)
    generation = body["metadata"].get("generation", 0)
    return bool(0 < sequence < old.status.sequence or 0 < generation < old.metadata.generation)


def _vanished() -> Any:
    raise Stale
