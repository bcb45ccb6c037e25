"""The merge patches that stop a workload and start it again.

What to restore is noted on the object, by the same patch that stops it.
"""

import json

from hearth.api import names
from hearth.api.base import Json
from hearth.resources.objects.manifests import group_kind, projection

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
    """None if it is stopped already. An earlier note stands, since it has what to restore."""
    kind, spec = group_kind(live), live.get("spec", {})
    if kind in _SCALED:
        patch, before = {"replicas": 0}, str(spec.get("replicas", 1))
    elif kind in _SWITCHED:
        patch, before = {"suspend": True}, json.dumps(spec.get("suspend", False))
    elif kind == _DAEMON_SET:  # It has no replicas, so it is given a selector that no node matches.
        patch, before = _selecting("true"), "true"
    else:
        return None
    note = _note(live)
    stopped = note is not None and projection(patch, spec) == patch
    return None if stopped else _patch(patch, note or before)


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
