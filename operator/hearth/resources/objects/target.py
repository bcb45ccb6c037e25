"""One object on the API server, as a StackResource sees it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hearth.api import names
from hearth.api.base import Json
from hearth.engine.events import listed
from hearth.engine.resource.outcomes import Learned
from hearth.kube.api import Resource, Selection
from hearth.kube.errors import (
    ApiError,
    Conflict,
    Contended,
    Forbidden,
    Invalid,
    NotFound,
    PassingFault,
)
from hearth.kube.watches import Followed
from hearth.resources.objects import claims, fields, managers, manifests, placeholders, refusals
from hearth.resources.objects.fields import Place
from hearth.resources.payloads import keyed_hash
from hearth.resources.protocol import Call

# Their names are bound to their content, so no other name would be valid.
_NAME_IS_CONTENT = {"CustomResourceDefinition", "APIService"}
_REMOVED_VERSION = re.compile(r"convert CR to an invalid group/version: (\S+)")
_UNKNOWN_VERSION = "1"
"""No object has this resourceVersion, so an apply that names it can only create."""


@dataclass(frozen=True)
class Owner:
    namespace: str
    resource: str
    incarnation: int

    def __str__(self) -> str:
        return f"{self.namespace}/{self.resource}#{self.incarnation}"

    @property
    def root(self) -> tuple[str, str]:
        return self.namespace, names.root_of(self.resource)

    @classmethod
    def of(cls, live: Json) -> "Owner | None":
        text = (live["metadata"].get("annotations") or {}).get(names.OWNER, "")
        namespace, _, rest = text.partition("/")
        resource, _, incarnation = rest.partition("#")
        return cls(namespace, resource, int(incarnation)) if incarnation.isdecimal() else None


class Target:
    def __init__(self, call: Call, resource: Resource) -> None:
        self.call, self.resource, self.api = call, resource, call.host.api
        data = call.instance.data
        self.kind: str = data["kind"]
        self.name: str = data["name"]
        self.namespace: str = data["namespace"] if resource.namespaced else ""
        self.me = Owner(call.resource.namespace, call.resource.name, call.instance.incarnation)
        self.adopted = call.instance.adopted
        self.outgrown = manifests.claim_size(call.properties) == data.get("outgrown", "")
        """A claim has grown past this manifest's size, which is then left alone."""
        self.kept = [
            path for path, asked in data.get("kept", {}).items() if asked == self._asked(path)
        ]
        """Fields that a rollback could not take back. They stay until the manifest changes them."""
        self.shrinking = False
        """A StatefulSet's manifest asks for smaller claims, which the server is to refuse."""
        self.holding = True
        """A scale-down that waits for its commit goes on keeping its claims."""
        self.followed = self._follow()

    def __str__(self) -> str:
        elsewhere = self.namespace not in ("", self.me.namespace)
        return f"{self.kind} {self.namespace + '/' if elsewhere else ''}{self.name}"

    @property
    def newly_adopted(self) -> bool:
        return self.adopted and not self.call.instance.adopted

    @property
    def ignored(self) -> list[str]:
        return [*self.call.policy.ignore_fields, *self.kept]

    def _asked(self, path: str) -> str:
        keys = manifests.route(self.call.properties, path)
        value = manifests.value_at(self.call.properties, keys) if keys else None
        return keyed_hash(self.call.payload.salt, value)

    def _follow(self) -> Followed:
        host = self.call.host
        if self.call.definition.external_id is not None:
            return host.follow_one(self.resource, self.namespace, self.name)
        labels = f"{names.NAMESPACE_LABEL}={self.me.namespace}"
        # A CRD can take megabytes and seldom changes. Its entry in the cache has no labels either,
        # so `read` asks the API server.
        large = self.resource.plural == "customresourcedefinitions"
        selection = Selection(self.resource, self.namespace, labels, metadata_only=large)
        return host.follow(selection, self.name)

    def is_mine(self, live: Json) -> bool:
        owner = Owner.of(live)
        if owner is None and names.HANDED_OVER in self.call.resource.annotations:
            return False  # The resource that took it over has released it.
        if owner is None:  # Someone replaced its metadata wholesale.
            return bool(live["metadata"].get("uid") == self.call.instance.data.get("uid"))
        return owner == self.me

    def is_watched(self, live: Json) -> bool:
        """Whether its changes reach us. They do not if it lacks our label."""
        label = (live["metadata"].get("labels") or {}).get(names.NAMESPACE_LABEL)
        return self.call.definition.external_id is not None or label == self.me.namespace

    def owner_labels(self) -> tuple[Json, Json]:
        """The labels and annotations that name the object's owner."""
        labels = {names.STACK_LABEL: self.me.root[1], names.NAMESPACE_LABEL: self.me.namespace}
        adopted = {names.ADOPTED: "true"} if self.adopted else {}
        return labels, {names.OWNER: str(self.me)} | adopted

    def manifest(self) -> Json:
        return manifests.body_for(
            self.call.properties, self.name, self.namespace, *self.owner_labels()
        )

    def leaving(self, live: Json | None) -> Json:
        """The manifest with the ignored fields as in `live`. Owner labels are never ignored."""
        ignored = [*self.ignored, *[manifests.CLAIM_SIZE] * self.outgrown]
        body = manifests.leaving(self.manifest(), ignored, live)
        if live and not self.shrinking:  # No apply can change these; see `statefulsets.grow`.
            body = claims.sized(body, claims.sizes(live))
        if live and self.holding and claims.is_held(live) and claims.deletes_when_scaled(body):
            body = claims.when_scaled(body, "Retain")
        return manifests.with_owner_labels(body, *self.owner_labels()) if ignored else body

    async def read(self, *, fresh: bool = True) -> Json | None:
        """The object, whoever owns it. Unless `fresh`, it may come from the cache."""
        try:
            cached = self.followed.cached() if not fresh and self.followed.informer.synced else None
            live = cached if cached and self.is_watched(cached) else await self.followed.live()
        except Forbidden as error:
            error.managing = self.call.definition.external_id is None
            raise
        if live and self.is_mine(live):  # The answer to the adoption may have been lost.
            self.adopted |= names.ADOPTED in (live["metadata"].get("annotations") or {})
        return live

    async def apply(
        self, live: Json | None, *, dry_run: bool = False, keeping: Sequence[Place] = ()
    ) -> Json:
        """Create it if `live` is None, else update it. Raises Conflict if `live` is out of date."""
        if live is None:
            body = manifests.with_metadata(self.manifest(), resourceVersion=_UNKNOWN_VERSION)
        else:
            same = {key: live["metadata"][key] for key in ("uid", "resourceVersion")}
            body = manifests.with_metadata(await self._sparing_others(live), **same)
            body = manifests.keeping(body, keeping, live) if keeping else body
        try:
            applied = await self.api.apply(self.resource, body, dry_run=dry_run)
        except NotFound as error:
            # Its namespace or its kind may be on the way, from this stack or another.
            self.call.host.discovery.forget(self.resource.api_version)
            raise PassingFault(f"{self}: {error}") from error
        except PassingFault as fault:
            if not dry_run and (removed := _REMOVED_VERSION.search(str(fault))):
                await self._leave_version(removed[1])
            raise
        if not dry_run:
            self.followed.informer.put(applied)
        return applied

    async def _sparing_others(self, live: Json) -> Json:
        """The manifest as it is sent: it resets no ignored field, and empties no placeholder."""
        body = self.leaving(live)
        if placeholders.missing_gates(body, live):
            before = await self.call.properties_of(self.call.instance.definition)
            body = placeholders.without_lifted_gates(body, before, live)
        routes = manifests.left_out(body, self.ignored, live)
        if not routes and not placeholders.filled(body, live):
            return body
        whole = await self.with_managers(live)
        # Apply would reset those that an earlier manifest set.
        ours = [each for each in routes if managers.is_ours(whole, each)]
        return placeholders.left_to_others(manifests.keeping(body, ours, live), whole)

    async def with_managers(self, live: Json) -> Json:
        """The cache leaves `managedFields` out."""
        if "managedFields" in live["metadata"]:
            return live
        return await self.api.get(self.resource, self.namespace, self.name) or live

    async def rewrite(self, live: Json, goal: Json, *, dry_run: bool = False) -> Json:
        """Turn `live` into `goal` with one conditional write, whoever owns the fields."""
        patch = fields.merge_patch(manifests.essence(live), manifests.essence(goal))
        head = {"kind": self.kind}  # Tells a plan to list this patch, unlike others.
        patched = await self.patch(live, patch | head, dry_run=dry_run)
        if not dry_run:
            self.followed.informer.put(patched)
        return patched

    async def _leave_version(self, removed: str) -> None:
        """Every apply fails while `managedFields` names a version that the definition has lost."""
        if whole := await self.api.get(self.resource, self.namespace, self.name):
            served = {"apiVersion": self.resource.api_version}
            entries = [
                each | served if each["apiVersion"] == removed else each
                for each in whole["metadata"].get("managedFields") or []
            ]
            await self.patch(whole, {"metadata": {"managedFields": entries}})

    async def patch(self, live: Json, patch: Json, *, dry_run: bool = False) -> Json:
        """Merge-patch it, on condition that it is still at the version of `live`."""
        metadata = patch.get("metadata", {}) | {
            "resourceVersion": live["metadata"]["resourceVersion"]
        }
        address = self.resource, self.namespace, self.name
        try:
            patched = await self.api.patch(
                *address, patch | {"metadata": metadata}, dry_run=dry_run
            )
        except (Conflict, NotFound) as error:
            raise Contended(self) from error
        return patched

    async def set_owner_labels(self, live: Json) -> Json:
        """Set the owner labels, and change nothing else."""
        labels, annotations = self.owner_labels()
        return await self.patch(live, {"metadata": {"labels": labels, "annotations": annotations}})

    async def drift(self, live: Json) -> list[str]:
        """The fields that applying the manifest would change."""
        data = self.call.instance.data
        recorded = data.get("digest"), data.get("fingerprint")
        if recorded == (self.call.definition.digest, self.fingerprint(live)):
            return []
        try:
            wanted = await self.apply(live, dry_run=True)
        except Conflict as error:
            raise Contended(self) from error
        except Forbidden:
            raise
        except ApiError as error:  # The next update reports it, unless it fixes it.
            return list(dict.fromkeys(e["field"] for e in error.causes if e.get("field"))) or [
                "a field"
            ]
        return [path for path, _, _ in manifests.differences(live, wanted)]

    async def editors(self, live: Json, paths: list[str]) -> list[str]:
        """The other field managers that hold these fields."""
        whole = await self.with_managers(live)
        places = [tuple(keys) for each in paths if (keys := manifests.route(whole, each))]
        holders = [entry for each in places for entry in managers.holders_at(whole, each)]
        return sorted({each["manager"] for each in holders if not managers.is_hearth(each)})

    def fingerprint(self, live: Json) -> str:
        """Equal for as long as no one has edited a field that the manifest sets."""
        return keyed_hash(self.call.payload.salt, manifests.projection(self.leaving(None), live))

    def learned(self, live: Json, **more: Any) -> Learned:
        """What to remember of an object that matches the manifest."""
        data = {
            "apiVersion": self.resource.api_version,
            "uid": live["metadata"].get("uid"),
            "fingerprint": self.fingerprint(live),
            "digest": self.call.definition.digest,
            "outgrown": manifests.claim_size(self.call.properties) if self.outgrown else None,
            "kept": {path: self._asked(path) for path in self.kept} or None,
        }
        if self.newly_adopted or claims.is_held(live):
            more["uncommitted"] = True
        return Learned(physical_id=self.name, data=data, applied=True, adopted=self.adopted, **more)

    async def prove_valid(self) -> None:
        """Raise unless the manifest is valid for a new object.

        A 422 on an update may mean an immutable field or a plain mistake; only this tells which.
        """
        body = self.manifest()
        if self.kind not in _NAME_IS_CONTENT:
            other = f"{self.name[:40].rstrip('.-')}-{names.short_hash(self.name)}"
            body = manifests.with_metadata(body, name=other)
        try:
            await self.api.create(self.resource, body, dry_run=True)
        except Conflict:
            pass  # The server checks the name last, so it was valid.
        except Invalid as error:
            # The old object holds its address and ports until it is deleted.
            if not error.causes or not all(
                "already allocated" in each.get("message", "") for each in error.causes
            ):
                raise

    def explain(self, error: ApiError) -> str:
        # What a policy or a webhook says is often all there is to go by. It is redacted later.
        if (
            not (self.call.definition.sensitive and self.call.payload.secrets)
            or isinstance(error, Forbidden)
            or refusals.by_admission(error)
        ):
            return f"{self}: {error}"
        # The server quotes values, in spellings that redaction could miss.
        valueless = ("FieldValueRequired", "FieldValueForbidden")
        causes = [
            f"{each.get('field')}: "
            + (each.get("message", "") if each.get("reason") in valueless else "invalid value")
            for each in error.causes
        ]
        return f"{self}: {listed(causes) or str(error).partition(', got ')[0]}"
