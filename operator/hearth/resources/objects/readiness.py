"""Whether a live object is ready: the kstatus rules, stricter about Jobs, Pods and addresses."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from hearth.api.base import Json
from hearth.resources.objects.manifests import group_kind


class State(Enum):
    READY = auto()
    FINISHED = auto()
    """It ran to its end and succeeded."""
    WAITING = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Verdict:
    state: State
    reason: str = ""
    deadline: float = 0
    """For a failure to make progress: the seconds that a change is allowed."""

    @property
    def good(self) -> bool:
        return self.state in (State.READY, State.FINISHED)


READY = Verdict(State.READY)
UNBOUND = Verdict(State.WAITING, "it is not bound to a volume")


def _waiting(reason: str) -> Verdict:
    return Verdict(State.WAITING, reason)


def _section(body: Json, name: str) -> Json:
    found = body.get(name)
    return found if isinstance(found, dict) else {}


def _condition(live: Json, kind: str, status: str | None = None) -> Json | None:
    conditions = _section(live, "status").get("conditions")
    for each in conditions if isinstance(conditions, list) else ():
        if isinstance(each, dict) and each.get("type") == kind:
            return each if status in (None, each.get("status")) else None
    return None


def _words(subject: Json) -> str:
    return ": ".join(str(subject[key]) for key in ("reason", "message") if subject.get(key))


def _counted(wanted: int, status: Json, **fields: str) -> Verdict:
    for adjective, field in fields.items():
        if (count := status.get(field, 0)) < wanted:
            return _waiting(f"{count} of {wanted} Pods are {adjective}")
    return READY


def _replicated(live: Json, **fields: str) -> Verdict:
    wanted, status = live["spec"].get("replicas", 1), live.get("status", {})
    verdict = _counted(wanted, status, **fields)
    if verdict is not READY and (failure := _condition(live, "ReplicaFailure", "True")):
        return _waiting(f"{verdict.reason}; {_words(failure)}")
    if verdict is READY and (extra := status.get("replicas", 0) - wanted) > 0:
        return _waiting(f"the rollout has yet to replace {extra} old Pod{'s' * (extra > 1)}")
    return verdict


def _deployment(live: Json) -> Verdict:
    verdict = _replicated(live, updated="updatedReplicas", available="availableReplicas")
    progress = _condition(live, "Progressing") or {}
    if verdict is not READY and progress.get("reason") == "ProgressDeadlineExceeded":
        allowed = live["spec"].get("progressDeadlineSeconds", 0)
        return Verdict(State.FAILED, _words(progress).rstrip("."), allowed)
    return verdict


def _stateful_set(live: Json) -> Verdict:
    strategy, status = live["spec"].get("updateStrategy", {}), live.get("status", {})
    verdict = _replicated(live, ready="readyReplicas")
    if verdict is not READY or strategy.get("type") == "OnDelete":
        return verdict
    wanted = live["spec"].get("replicas", 1) - strategy.get("rollingUpdate", {}).get("partition", 0)
    return _counted(wanted, status, updated="updatedReplicas")


def _daemon_set(live: Json) -> Verdict:
    status, fields = live.get("status", {}), {"available": "numberAvailable"}
    if live["spec"].get("updateStrategy", {}).get("type") != "OnDelete":
        fields["updated"] = "updatedNumberScheduled"
    return _counted(status.get("desiredNumberScheduled", 0), status, **fields)


def _job(live: Json) -> Verdict:
    if _condition(live, "Complete", "True"):
        return Verdict(State.FINISHED)
    if failed := _condition(live, "Failed", "True"):
        return Verdict(State.FAILED, _words(failed))
    return READY if live["spec"].get("suspend") else _waiting("it has not finished")


def _pod(live: Json) -> Verdict:
    phase = live.get("status", {}).get("phase", "Pending")
    if phase == "Succeeded":
        return Verdict(State.FINISHED)
    if phase == "Failed":
        return Verdict(State.FAILED, pod_trouble(live) or "it failed")
    if _condition(live, "Ready", "True"):
        return READY
    return _waiting(pod_trouble(live) or f"it is {phase} and not ready")


def pod_trouble(pod: Json) -> str | None:
    """The Pod's own reason for not running, if it gives one."""
    status = pod.get("status", {})
    if unscheduled := _condition(pod, "PodScheduled", "False"):
        return _words(unscheduled)
    for each in (*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])):
        state = each.get("state", {})
        if state.get("waiting", {}).get("reason") not in (None, "PodInitializing"):
            return f"container {each['name']}: {_words(state['waiting'])}"
        if code := state.get("terminated", {}).get("exitCode"):
            return f"container {each['name']} exited with {code}: {_words(state['terminated'])}"
    unready = _condition(pod, "Ready", "False") if status.get("phase") == "Running" else None
    return _words(status) or (unready and _words(unready)) or None


def blocks_rollout(live: Json, unready: Json) -> bool:
    """A StatefulSet waits for this Pod to get ready, even if the new template is the cure."""
    spec, status = live["spec"], live.get("status", {})
    if group_kind(live) != ("apps", "StatefulSet") or spec.get("podManagementPolicy") == "Parallel":
        return False
    if spec.get("updateStrategy", {}).get("rollingUpdate", {}).get("partition"):
        return False
    revision = unready["metadata"].get("labels", {}).get("controller-revision-hash")
    seen = not _behind(live, status.get("observedGeneration", 0))
    return seen and revision not in (None, status.get("updateRevision"))


def _claim(live: Json) -> Verdict:
    phase = live.get("status", {}).get("phase")
    if phase == "Lost":
        return Verdict(State.FAILED, "its volume is lost")
    return READY if phase == "Bound" else UNBOUND


def _service(live: Json) -> Verdict:
    addressed = live.get("status", {}).get("loadBalancer", {}).get("ingress")
    if live["spec"].get("type") == "LoadBalancer" and not addressed:
        return _waiting("its load balancer has no address")
    return READY


def _definition(live: Json) -> Verdict:
    if refused := _condition(live, "NamesAccepted", "False"):
        return Verdict(State.FAILED, _words(refused))
    return READY if _condition(live, "Established", "True") else _waiting("it is not established")


def _by_conditions(live: Json) -> Verdict:
    ready = _condition(live, "Ready")
    if ready and _behind(live, ready.get("observedGeneration")):
        return _UNSEEN
    if stalled := _condition(live, "Stalled", "True"):
        return Verdict(State.FAILED, _words(stalled) or "it is stalled")
    if busy := _condition(live, "Reconciling", "True"):
        return _waiting(_words(busy) or "it is reconciling")
    if ready and ready.get("status") != "True":
        return _waiting(_words(ready) or "it is not ready")
    return READY


_UNSEEN = _waiting("its controller has not seen the change")
_CONTROLLED: dict[tuple[str, str], Callable[[Json], Verdict]] = {
    ("apps", "Deployment"): _deployment,
    ("apps", "StatefulSet"): _stateful_set,
    ("apps", "DaemonSet"): _daemon_set,
    ("apps", "ReplicaSet"): lambda live: _replicated(live, available="availableReplicas"),
    ("", "ReplicationController"): lambda live: _replicated(live, available="availableReplicas"),
}
_RULES = _CONTROLLED | {
    ("batch", "Job"): _job,
    ("", "Pod"): _pod,
    ("", "PersistentVolumeClaim"): _claim,
    ("", "Service"): _service,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _definition,
}
OWNS_PODS = frozenset([*_CONTROLLED, ("batch", "Job")])


def _behind(live: Json, observed: Any) -> bool:
    return isinstance(observed, int) and observed < live["metadata"].get("generation", 0)


def judge(live: Json) -> Verdict:
    kind = group_kind(live)
    observed = _section(live, "status").get(
        "observedGeneration", 0 if kind in _CONTROLLED else None
    )
    if kind != ("", "Pod") and _behind(live, observed):
        return _UNSEEN
    return _RULES.get(kind, _by_conditions)(live)


def pod_selector(live: Json) -> str:
    """A label selector that finds a workload's Pods."""
    selector = live["spec"].get("selector") or {}
    labels = selector if live["kind"] == "ReplicationController" else selector.get("matchLabels")
    labels = labels or live["spec"].get("template", {}).get("metadata", {}).get("labels", {})
    return ",".join(f"{key}={value}" for key, value in sorted(labels.items()))
