"""The CRDs that Hearth has made, their objects, and the Stacks of those."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from hearth.api import names
from hearth.api.base import Json
from hearth.controllers.keys import TEMPLATE, Key
from hearth.engine.exposing.definition import Definition
from hearth.kube.api import STACKS, Api, Resource, Selection
from hearth.kube.informer import Informer, Name

CRDS = Resource("apiextensions.k8s.io/v1", "customresourcedefinitions", namespaced=False)


class Cache:
    """One resource in all the namespaces that are served."""

    def __init__(
        self,
        api: Api,
        selections: Sequence[Selection],
        changed: Callable[[Name], None],
        settled: Callable[[], None],
    ) -> None:
        self.resource = selections[0].resource
        self._informers = {
            each.namespace: Informer(api, each, changed=changed, settled=settled)
            for each in selections
        }
        self._tasks = [
            asyncio.create_task(each.run(), name=f"watch {self.resource.plural}")
            for each in self._informers.values()
        ]

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    def of(self, namespace: str) -> Informer:
        return self._informers.get(namespace) or self._informers[""]

    def get(self, name: Name) -> Json | None:
        return self.of(name[0]).get(name)

    @property
    def synced(self) -> bool:
        return all(each.synced for each in self._informers.values())

    @property
    def outage(self) -> Exception | None:
        return next(filter(None, (each.outage for each in self._informers.values())), None)


class ExposedCaches:
    """An object's key in the queue has the name of its CRD as the kind."""

    def __init__(self, api: Api, namespaces: Sequence[str], wake: Callable[[Key], None]) -> None:
        self._api, self._namespaces, self._wake = api, namespaces, wake
        self.definitions: dict[str, Definition] = {}
        self.objects: dict[str, Cache] = {}
        """For each CRD that is established."""
        self.specs: dict[str, dict[Name, list[Json]]] = {}
        """Each object's spec, after the one that its Stack may still have."""
        self._stacks: Cache | None = None
        self.crds: Cache | None = None

    def start(self, settled: Callable[[], None]) -> None:
        selection = Selection(CRDS, labels=names.EXPOSED_LABEL)
        self.crds = Cache(self._api, [selection], self._crd_changed, settled)

    def stop(self) -> None:
        for cache in filter(None, (self.crds, self._stacks, *self.objects.values())):
            cache.stop()

    @property
    def stacks(self) -> Cache:
        """Those of every shard. Watched only once there is an object."""
        if self._stacks is None:
            selections = [Selection(STACKS, each, names.EXPOSED_LABEL) for each in self._namespaces]
            self._stacks = Cache(self._api, selections, self._stack_changed, lambda: None)
        return self._stacks

    def put_crd(self, body: Json) -> None:
        """Take in the answer to a request."""
        assert self.crds is not None
        self.crds.of("").put(body)

    def _crd_changed(self, name: Name) -> None:
        assert self.crds is not None
        crd, body = name[1], self.crds.get(name)
        self._wake_template(crd)
        before = self.definitions.pop(crd, None)
        found = Definition.read(body) if body else None
        if crd in self.objects and not (
            found and before and found.metadata.uid == before.metadata.uid
        ):
            self.objects.pop(crd).stop()
            del self.specs[crd]
        if found is None:
            return
        self.definitions[crd] = found
        self._wake_template(crd)
        if found.established and crd not in self.objects:
            resource = Resource(f"{found.expose.group}/{names.VERSION}", found.expose.resource)
            self.specs[crd] = {}
            self.objects[crd] = Cache(
                self._api,
                [Selection(resource, each) for each in self._namespaces],
                partial(self.object_changed, crd),
                partial(self._wake_template, crd),
            )
        for each in self.specs.get(crd, ()):
            self._wake(Key(crd, *each))

    def _wake_template(self, crd: str) -> None:
        if found := self.definitions.get(crd):
            self._wake(Key(TEMPLATE, "", found.template))

    def object_changed(self, crd: str, name: Name) -> None:
        if crd not in self.objects:
            return
        body, before = self.objects[crd].get(name), self.specs[crd].pop(name, [])
        if body:
            observed = body.get("status", {}).get("observedGeneration")
            earlier = [] if observed == body["metadata"]["generation"] else before[:1]
            self.specs[crd][name] = [*earlier, body.get("spec", {})]
            self._wake(Key(crd, *name))
        if before != self.specs[crd].get(name, []):
            self._wake_template(crd)

    def _stack_changed(self, name: Name) -> None:
        for crd, specs in self.specs.items():
            if name in specs:
                self._wake(Key(crd, *name))
