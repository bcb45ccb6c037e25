"""Discovery and watches, on top of the control plane's blocking client."""

import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import orjson
import urllib3

from hearth.local.admin import Refused, Unreachable
from tests.support import conditions

DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    plural: str
    namespaced: bool

    def path(self, namespace, name=None):
        root = "/apis" if "/" in self.api_version else "/api"
        scope = f"/namespaces/{namespace}" if self.namespaced and namespace else ""
        return f"{root}/{self.api_version}{scope}/{self.plural}" + (f"/{name}" if name else "")


class Api:
    def __init__(self, plane):
        self.client = plane.client()
        self._kinds = {}

    def kind(self, name, api_version=None):
        """Look up `Deployment`, or `Event.events.k8s.io` where two groups share a name."""
        deadline = time.monotonic() + 15  # A new CRD takes a moment to be served.
        while (name, api_version) not in self._kinds:
            assert time.monotonic() < deadline, f"No kind {name} in {api_version or 'any group'}"
            self._discover()
            if (name, api_version) not in self._kinds:
                time.sleep(0.1)
        return self._kinds[name, api_version]

    def list(self, kind, namespace, query):
        listing = self.client.request("GET", kind.path(namespace), query=query)
        typed = {"apiVersion": kind.api_version, "kind": kind.name}
        items = [conditions.check({**typed, **item}) for item in listing["items"]]
        return items, listing["metadata"]["resourceVersion"]

    def _discover(self):
        kinds = {}
        for root in "/api", "/apis":
            for group in self.client.request("GET", root, headers={"Accept": DISCOVERY})["items"]:
                group_name = group["metadata"].get("name", "")
                for version in group["versions"]:
                    api_version = f"{group_name}/{version['version']}".lstrip("/")
                    for resource in version.get("resources", []):
                        name = (resource.get("responseKind") or {}).get("kind")
                        namespaced = resource["scope"] == "Namespaced"
                        kind = Kind(api_version, name, resource["resource"], namespaced)
                        for key in (
                            (name, None),
                            (name, api_version),
                            (f"{name}.{group_name}", None),
                        ):
                            kinds.setdefault(key, kind)
        self._kinds = kinds


@dataclass(frozen=True)
class Change:
    type: str  # ADDED, MODIFIED or DELETED.
    object: dict

    @property
    def name(self):
        return self.object["metadata"]["name"]

    @property
    def version(self):
        """One etcd holds every kind, so versions order changes across kinds too."""
        return int(self.object["metadata"]["resourceVersion"])


class Watch:
    """What exists now, in `initial`, and every change after that."""

    def __init__(self, api, kind, namespace, query):
        self._api, self._kind, self._namespace, self._query = api, kind, namespace, query
        self.initial, self._version = api.list(kind, namespace, query)
        self._known = {item["metadata"]["uid"]: item for item in self.initial}
        self._response = None
        self._closed = False

    def changes(self, timeout=math.inf):
        deadline = time.monotonic() + timeout
        while not self._closed and (left := deadline - time.monotonic()) > 0:
            try:
                for change in self._stream(math.ceil(min(left, 300))):
                    if change.type == "DELETED":
                        self._known.pop(change.object["metadata"]["uid"], None)
                    else:
                        self._known[change.object["metadata"]["uid"]] = change.object
                    yield change
            except (Unreachable, Refused, urllib3.exceptions.HTTPError, orjson.JSONDecodeError):
                if not self._closed:
                    time.sleep(0.2)  # The API server is restarting.

    def close(self):
        self._closed = True
        if response := self._response:
            with suppress(ValueError, RuntimeError, OSError):
                response.shutdown()

    def _stream(self, seconds):
        query = {"watch": "true", "resourceVersion": self._version, "timeoutSeconds": seconds}
        self._response = response = self._api.client.open(
            "GET",
            self._kind.path(self._namespace),
            query={**self._query, **query},
            timeout=seconds + 10,
        )
        try:
            for line in () if self._closed else response:
                event = orjson.loads(line)
                if event["type"] == "ERROR":
                    yield from self._catch_up()
                    return
                self._version = event["object"]["metadata"]["resourceVersion"]
                yield Change(event["type"], conditions.check(event["object"]))
        finally:
            self._response = None
            response.close()

    def _catch_up(self):
        """The history is gone, after a compaction or a restart: report the difference."""
        items, self._version = self._api.list(self._kind, self._namespace, self._query)
        present = {item["metadata"]["uid"]: item for item in items}
        for uid in self._known.keys() - present.keys():
            yield Change("DELETED", self._known[uid])
        for uid, item in present.items():
            if self._known.get(uid) != item:
                yield Change("MODIFIED" if uid in self._known else "ADDED", item)


class Recording:
    """Collects a watch's changes in the background, from the moment it was made."""

    def __init__(self, watch):
        self._watch = watch
        self._changes = []
        self._error = None
        self._arrived = threading.Condition()
        self._thread = threading.Thread(target=self._collect, name="recording", daemon=True)
        self._thread.start()

    @property
    def changes(self):
        """Those that have arrived so far, in order."""
        if self._error:
            raise self._error
        return list(self._changes)

    def first(self, type=None, name=None, where=lambda found: True, timeout=60):
        """Wait for, and return, the earliest change that fits."""
        __tracebackhide__ = True

        def find():
            fitting = (c for c in self.changes if type in (None, c.type) and name in (None, c.name))
            return next((change for change in fitting if where(change.object)), None)

        with self._arrived:
            found = self._arrived.wait_for(find, timeout)
        seen = [(change.type, change.name) for change in self.changes[-30:]]
        assert found, f"No fitting change ({type=}, {name=}) in {timeout} s; the last were {seen}"
        return found

    def stop(self):
        self._watch.close()
        self._thread.join(10)
        return self.changes

    def _collect(self):
        try:
            for change in self._watch.changes():
                with self._arrived:
                    self._changes.append(change)
                    self._arrived.notify_all()
        except Exception as error:
            with self._arrived:
                self._error = error
                self._arrived.notify_all()
