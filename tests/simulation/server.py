"""The part of the API server's behaviour that the reconcilers rely on, in memory.

Versions, conflicts, finalizers, the status subresource and watches are as in Kubernetes. Apply
replaces the whole spec, since Hearth is the only writer of the one kind that is applied.
"""

import re

import orjson

from hearth.kube.errors import error_for

WIDGET_VERSION = "sim.test/v1"
TIME = "2027-01-01T00:00:00Z"
_POLICY = "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: ask the storage team"
_WEBHOOK = 'admission webhook "w.sim.test" denied the request: '
OBJECTIONS = {
    "policy": (422, _POLICY, [{"message": _POLICY}]),
    "webhook": (422, f"{_WEBHOOK}no", [{"field": "spec.value", "message": "must be approved"}]),
    "freeze": (403, f"{_WEBHOOK}spec.value cannot be changed during the freeze", []),
    "other field": (400, f"{_WEBHOOK}spec.zone is immutable", []),
    "quota": (403, "exceeded quota: widgets", []),
}


def clone(value):
    return orjson.loads(orjson.dumps(value))


def refuse(code, message, **details):
    raise error_for(code, {"message": message, "details": details})


def validate_update(old, new):
    """`spec.objection` has admission refuse any change, in one of the ways that it can."""
    if new.get("objection") and old != new:
        code, message, causes = OBJECTIONS[new["objection"]]
        refuse(code, message, causes=causes)
    for field, broken, words in (
        ("frozen", old["frozen"] != new["frozen"], "Value is immutable"),
        ("size", old.get("size", 0) > new.get("size", 0), "can't shrink existing storage"),
    ):
        if broken:
            cause = {"field": f"spec.{field}", "message": words}
            refuse(422, f"spec.{field}: {words}", causes=[cause])


def merge(target, patch):
    for key, value in patch.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict):
            merge(target.setdefault(key, {}), value)
        else:
            target[key] = value


TERM = re.compile(r"(!?)([^,= ]+)(?:=([^,]*)| in \((.*?)\))?")


def selects(query, body):
    metadata = body["metadata"]
    labels = metadata.get("labels", {})
    for absent, key, value, values in TERM.findall(query.get("labelSelector", "")):
        if key in labels if absent else labels.get(key) not in (values or value).split(","):
            return False
    field, _, value = query.get("fieldSelector", "").partition("=")
    return field != "metadata.name" or metadata["name"] == value


def parse(path):
    """The plural, name and subresource in a path. There is one namespace."""
    parts = path.split("/")[3 if path.startswith("/api/") else 4 :]
    if parts[:1] == ["namespaces"] and len(parts) > 2:
        parts = parts[2:]
    return (*parts, "", "", "")[:3]


class Server:
    def __init__(self):
        self.objects = {}
        self.version = 1
        self.log = []
        """(version, plural, old, new). Stored bodies are never changed, only replaced."""
        self.unlisted = {}
        """By plural and selector, the names that were too new for the last stale list."""
        self.observers = []
        self.resource_types = []

    def all(self, plural):
        return self.objects.setdefault(plural, {})

    def listing(self, plural, query, version):
        """The list as it was at that version."""
        found = dict(self.all(plural))
        for _, kind, old, new in reversed(self.log[version - 1 :]):
            if kind == plural:
                found[(old or new)["metadata"]["name"]] = old
        items = [each for each in found.values() if each and selects(query, each)]
        if query.get("resourceVersion") == "0":
            uids = {each["metadata"]["uid"] for each in items}
            present = (each for each in self.all(plural).values() if selects(query, each))
            missed = {e["metadata"]["name"] for e in present if e["metadata"]["uid"] not in uids}
            self.unlisted[plural, query.get("labelSelector")] = missed
        return {"items": items, "metadata": {"resourceVersion": str(version)}}

    def commit(self, plural, name, new):
        old = self.all(plural).get(name)
        if new is not None and old is not None:
            if new == old:
                return old
            if new.get("spec") != old.get("spec"):
                new["metadata"]["generation"] += 1
        self.version += 1
        answer = new
        if new is not None:
            metadata = new["metadata"]
            if metadata.get("deletionTimestamp") and not metadata.get("finalizers"):
                new = None
            else:
                metadata["resourceVersion"] = str(self.version)
        if new is None:
            del self.all(plural)[name]
        else:
            self.all(plural)[name] = new
        self.log.append((self.version, plural, old, new))
        for observer in list(self.observers):
            observer(self.version, plural, old, new)
        return answer

    def create(self, plural, body, dry_run=False):
        name = body["metadata"]["name"]
        if name in self.all(plural):
            refuse(409, f"{name} already exists")
        body["metadata"] |= {"uid": f"{self.version:08d}-uid", "generation": 1}
        body["metadata"]["creationTimestamp"] = TIME
        if body.get("apiVersion") == "hearth.dev/create":  # Neither has a status subresource.
            body["apiVersion"] = "hearth.dev/v1alpha1"
        elif plural != "stackchanges":
            body.pop("status", None)
        if plural == "widgets":
            body["status"] = {"observedGeneration": 0}
        return body if dry_run else self.commit(plural, name, body)

    def current(self, plural, name, conditions=None):
        found = self.all(plural).get(name) or refuse(404, f"{name} not found")
        for key in ("uid", "resourceVersion"):
            if (conditions or {}).get(key) not in (None, found["metadata"][key]):
                refuse(409, f"{name} has been modified")
        return clone(found)

    def patch(self, plural, name, patch, dry_run=False):
        if isinstance(patch, dict):
            body = self.current(plural, name, patch.get("metadata"))
            merge(body, patch)
        else:
            body = self.current(plural, name, {"resourceVersion": patch[0]["value"]})
            body["spec"] = patch[1]["value"]
            if patch[-1]["path"] == "/metadata/finalizers":
                body["metadata"]["finalizers"] = patch[-1]["value"]
        return body if dry_run else self.commit(plural, name, body)

    def delete(self, plural, name, conditions=None):
        body = self.current(plural, name, conditions)
        if "deletionTimestamp" not in body["metadata"]:
            body["metadata"]["deletionTimestamp"] = TIME
            body["metadata"]["generation"] += 1
        self.commit(plural, name, body)
        return self.all(plural).get(name, {"kind": "Status"})

    def apply(self, plural, name, body, dry_run):
        if name not in self.all(plural):
            if body["metadata"].get("uid"):
                refuse(409, "uid mismatch")
            return self.create(plural, body, dry_run)
        new = self.current(plural, name, body["metadata"])
        validate_update(new["spec"], body["spec"])
        new["spec"] = body["spec"]
        new["metadata"] |= {key: body["metadata"][key] for key in ("labels", "annotations")}
        return new if dry_run else self.commit(plural, name, new)

    def handle(self, request, behind=0):
        """A list with `resourceVersion=0` is answered from `behind` versions ago."""
        if request.path == f"/apis/{WIDGET_VERSION}":
            return {"resources": [{"name": "widgets", "kind": "Widget", "namespaced": True}]}
        if request.path == "/apis/sim.test":
            return {"versions": [{"groupVersion": WIDGET_VERSION}]}
        plural, name, subresource = parse(request.path)
        if plural == "serviceaccounts":
            metadata = {"namespace": request.path.split("/")[4], "resourceVersion": "1"}
            account = {"metadata": metadata | {"name": name or "hearth"}}
            listing = {"items": [account], "metadata": {"resourceVersion": str(self.version)}}
            return account if name else listing
        if plural == "resourcetypes":
            listed = {"resourceVersion": str(self.version)}
            return {"items": self.resource_types, "metadata": listed}
        body, dry_run = clone(request.body), "dryRun" in request.query
        if request.method == "GET" and not name:
            behind = behind if request.query.get("resourceVersion") == "0" else 0
            return self.listing(plural, request.query, max(self.version - behind, 1))
        if request.method == "GET":
            return self.current(plural, name)
        if request.method == "POST":
            return self.create(plural, body, dry_run)
        if request.method == "DELETE" and not name:
            for each in [e for e in self.all(plural).values() if selects(request.query, e)]:
                self.delete(plural, each["metadata"]["name"])
            return {}
        if request.method == "DELETE":
            options = body or {}
            act = self.current if dry_run or "dryRun" in options else self.delete
            return act(plural, name, options.get("preconditions"))
        if request.method == "PUT" and plural == "stackchanges":
            stored = self.current(plural, name, body["metadata"])["metadata"]
            kept = {key: stored[key] for key in ("uid", "generation", "creationTimestamp")}
            return self.commit(plural, name, body | {"metadata": body["metadata"] | kept})
        if request.method == "PUT":
            part = subresource or "data"
            stored = self.current(plural, name, body["metadata"])
            return self.commit(plural, name, stored | {part: body[part]})
        if "apply" in request.content_type:
            return self.apply(plural, name, body, dry_run)
        return self.patch(plural, name, body, dry_run)
