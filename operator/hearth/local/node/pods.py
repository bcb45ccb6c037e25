"""The course of a Pod that runs nothing, and the status that a kubelet would report. Pure."""

import math
import zlib
from dataclasses import dataclass, field
from enum import Enum, auto

from hearth.local.node import Object, needs
from hearth.local.node.needs import Waiting

DELAY = "local.hearth.dev/delay"
WAITING = "local.hearth.dev/waiting"
EXIT_CODE = "local.hearth.dev/exit-code"

CREATING = Waiting("ContainerCreating", "")
# A failing container restarts once a second this many times, which passes a Job's default
# backoffLimit quickly, and then once a minute.
QUICK_RESTARTS = 7


class Stage(Enum):
    WAITING = auto()
    RUNNING = auto()
    CRASHING = auto()
    EXITED = auto()


@dataclass(frozen=True)
class Course:
    stage: Stage
    waiting: dict[str, Waiting] = field(default_factory=dict)  # By container.
    exit_code: int = 0
    restarts: int = 0
    changes_in: float | None = None  # Seconds.


def is_finished(pod: Object) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def held(pod: Object, unmet: Waiting | None) -> Course | None:
    """The course of a Pod that time alone will not start, or None."""
    containers = needs.containers(pod)
    try:
        _instructions(pod)
    except ValueError as error:
        unmet = Waiting("CreateContainerConfigError", str(error))
    told = pod["metadata"].get("annotations", {}).get(WAITING)
    waiting = {}
    for container in containers:
        image = container["image"]
        reason = told or ("ImagePullBackOff" if image.endswith(":missing") else None)
        if reason in ("ImagePullBackOff", "ErrImagePull"):
            waiting[container["name"]] = Waiting(reason, f'Back-off pulling image "{image}"')
        elif reason:
            waiting[container["name"]] = Waiting(reason, f"held by the annotation {WAITING}")
        elif unmet:
            waiting[container["name"]] = unmet
    return Course(Stage.WAITING, waiting) if waiting else None


def course(pod: Object, elapsed: float) -> Course:
    """Where a Pod stands `elapsed` seconds after nothing held it any more."""
    delay, exit_code = _instructions(pod)
    policy = pod["spec"]["restartPolicy"]
    if elapsed < delay:
        runs = policy != "Always" or _is_ready(pod)
        return Course(Stage.RUNNING if runs else Stage.WAITING, changes_in=delay - elapsed)
    if exit_code and policy != "Never":
        failing = elapsed - delay
        quick = failing < QUICK_RESTARTS
        restarts = 1 + int(failing if quick else QUICK_RESTARTS + failing // 60)
        return Course(
            Stage.CRASHING, exit_code=exit_code, restarts=restarts, changes_in=1 if quick else 60
        )
    if policy == "Always":
        return Course(Stage.RUNNING)
    return Course(Stage.EXITED, exit_code=exit_code)


def stopped(pod: Object) -> Course:
    """A server ends cleanly on SIGTERM; a task that is cut short has failed."""
    return Course(Stage.EXITED, exit_code=0 if pod["spec"]["restartPolicy"] == "Always" else 143)


def status(pod: Object, course: Course, now: str) -> Object:
    before = pod["status"]
    if course.stage is Stage.EXITED:
        phase = "Failed" if course.exit_code else "Succeeded"
    else:
        phase = before["phase"] if course.stage is Stage.WAITING else "Running"
    if course.stage is Stage.RUNNING:
        ready = {"status": "True"}
    else:
        reason = "PodCompleted" if course.stage is Stage.EXITED else "ContainersNotReady"
        ready = {"status": "False", "reason": reason}
    initial = pod["spec"].get("initContainers", [])
    conditions = {
        "PodScheduled": {"status": "True"},
        "Initialized": {"status": str(phase != "Pending" or not initial)},
        "ContainersReady": ready,
        "Ready": ready,
    }
    number = zlib.crc32(pod["metadata"]["uid"].encode())
    address = f"198.19.{number % 256}.{1 + (number >> 8) % 254}"
    return {
        "phase": phase,
        "conditions": _conditions(pod, conditions, now),
        "startTime": before.get("startTime", now),
        "podIP": address,
        "podIPs": [{"ip": address}],
        "initContainerStatuses": [
            _container(pod, container, _initial_course(container, course, phase), now)
            for container in initial
        ],
        "containerStatuses": [
            _container(pod, container, course, now) for container in pod["spec"]["containers"]
        ],
    }


def unscheduled_status(pod: Object, message: str, now: str) -> Object:
    condition = {"status": "False", "reason": "Unschedulable", "message": message}
    return {"conditions": _conditions(pod, {"PodScheduled": condition}, now)}


def already_says(live: object, wanted: object) -> bool:
    """Whether `live` holds all of `wanted`. The API server drops empty values and adds others."""
    if isinstance(wanted, dict) and isinstance(live, dict):
        return all(already_says(live.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list) and isinstance(live, list):
        return len(live) == len(wanted) and all(map(already_says, live, wanted))
    return live == wanted or (live is None and wanted in ("", []))


def _instructions(pod: Object) -> tuple[float, int]:
    annotations = pod["metadata"].get("annotations", {})
    delay, exit_code = annotations.get(DELAY, "0"), annotations.get(EXIT_CODE, "0")
    try:
        seconds = float(delay)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise ValueError(f"the annotation {DELAY} must be a number of seconds, not {delay!r}")
    if not (exit_code.isdecimal() and len(exit_code) <= 3 and int(exit_code) <= 255):
        raise ValueError(f"the annotation {EXIT_CODE} must be from 0 to 255, not {exit_code!r}")
    return seconds, int(exit_code)


def _is_ready(pod: Object) -> bool:
    conditions = pod["status"].get("conditions", [])
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def _conditions(pod: Object, wanted: dict[str, dict[str, str]], now: str) -> list[Object]:
    merged = {each["type"]: each for each in pod["status"].get("conditions", [])}
    for kind, fields in wanted.items():
        before = merged.get(kind, {})
        unchanged = before.get("status") == fields["status"]
        since = (before.get("lastTransitionTime") if unchanged else None) or now
        merged[kind] = {"type": kind, **fields, "lastTransitionTime": since}
    return list(merged.values())


def _initial_course(container: Object, course: Course, phase: str) -> Course:
    if phase == "Pending":
        return course
    is_sidecar = container.get("restartPolicy") == "Always"
    return Course(Stage.RUNNING if is_sidecar and phase == "Running" else Stage.EXITED)


def _container(pod: Object, container: Object, course: Course, now: str) -> Object:
    name = container["name"]
    reported = [
        *pod["status"].get("initContainerStatuses", []),
        *pod["status"].get("containerStatuses", []),
    ]
    before: Object = next((each for each in reported if each["name"] == name), {})
    states = [*before.get("state", {}).values(), *before.get("lastState", {}).values()]
    started = next((state["startedAt"] for state in states if state.get("startedAt")), now)
    ended = before.get("state", {}).get("terminated", {}).get("finishedAt") or now
    exited = {
        "exitCode": course.exit_code,
        "reason": "Error" if course.exit_code else "Completed",
        "startedAt": started,
    }
    result = {
        "name": name,
        "image": container["image"],
        "imageID": "",
        "ready": course.stage is Stage.RUNNING,
        "started": course.stage is Stage.RUNNING,
        "restartCount": max(course.restarts, before.get("restartCount", 0)),
    }
    match course.stage:
        case Stage.WAITING:
            waiting = course.waiting.get(name, CREATING)
            result["state"] = {"waiting": {"reason": waiting.reason, "message": waiting.message}}
        case Stage.RUNNING:
            result["state"] = {"running": {"startedAt": started}}
        case Stage.CRASHING:
            message = f"back-off restarting failed container={name} pod={pod['metadata']['name']}"
            result["state"] = {"waiting": {"reason": "CrashLoopBackOff", "message": message}}
            result["lastState"] = {"terminated": exited}
        case Stage.EXITED:
            result["state"] = {"terminated": {**exited, "finishedAt": ended}}
    return result
