"""The merge patches that stop a workload and start it again.

What to restore is noted on the object, by the same patch that stops it.
"""

import json

from hearth.api import names
from hearth.api.base import Json
from hearth.resources.objects.manifests import group_kind

_SCALED = {
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
    ("apps", "ReplicaSet"),
    ("", "ReplicationController"),
}
_SWITCHED = {("batch", "Job"), ("batch", "CronJob")}
_DAEMON_SET = ("apps", "DaemonSet")


def _note(live: Json) -> str | None:
    note: str | None = (live["metadata"].get("annotations") or {}).get(names.SUSPENDED)
    return note


def _patch(spec: Json, note: str | None) -> Json:
    return {"metadata": {"annotations": {names.SUSPENDED: note}}, "spec": spec}


def _selecting(value: str | None) -> Json:
    return {"template": {"spec": {"nodeSelector": {names.SUSPENDED: value}}}}


def stop(live: Json) -> Json | None:
    kind = group_kind(live)
    if _note(live) is not None:
        return None
    if kind in _SCALED:
        return _patch({"replicas": 0}, str(live["spec"].get("replicas", 1)))
    if kind in _SWITCHED:
        return _patch({"suspend": True}, json.dumps(live["spec"].get("suspend", False)))
    # A DaemonSet has no replicas, so it is given a selector that no node matches.
    return _patch(_selecting("true"), "true") if kind == _DAEMON_SET else None


def start(live: Json) -> Json | None:
    kind, note = group_kind(live), _note(live)
    if note is None:
        return None
    if kind in _SCALED:
        return _patch({"replicas": int(note) if note.isdecimal() else 1}, None)
    if kind in _SWITCHED:
        return _patch({"suspend": note == "true"}, None)
    return _patch(_selecting(None), None) if kind == _DAEMON_SET else None


def still_running(live: Json) -> bool:
    kind, status = group_kind(live), live.get("status", {})
    if kind in _SCALED or kind == _DAEMON_SET:
        unseen = status.get("observedGeneration", 0) < live["metadata"]["generation"]
        counts = ("replicas", "terminatingReplicas", "currentNumberScheduled", "numberMisscheduled")
        return bool(unseen or any(status.get(each) for each in counts))
    return kind == ("batch", "Job") and bool(status.get("active"))
