"""Turns an AdmissionReview's request into what the webhook does about it. No I/O."""

import base64
import json
from collections.abc import Callable
from dataclasses import dataclass, field

from hearth.api import names
from hearth.api.base import Json
from hearth.engine.changes import attribution

_ROOMY = 1024 * 1024
"""A larger Stack gets no finalizer here: at etcd's limit, its deletion could not be stored."""


@dataclass
class Review:
    operations: list[Json] = field(default_factory=list)
    """A JSON patch of the object under admission."""
    own_patch: Json | None = None
    """A merge patch for an object that is being deleted, which admission cannot change."""
    warnings: list[str] = field(default_factory=list)

    def response(self, uid: str) -> Json:
        response = {"uid": uid, "allowed": True, "warnings": self.warnings}
        if self.operations:
            patch = base64.b64encode(json.dumps(self.operations).encode()).decode()
            response |= {"patchType": "JSONPatch", "patch": patch}
        return {
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "response": response,
        }


def review(
    key: bytes, request: Json, now: float, *, size: int, serves: Callable[[Json], bool]
) -> Review:
    """`size` is the request's, in bytes. `serves` says whether a Stack is this operator's."""
    admission = attribution.admit(key, request, now)
    new, old = request.get("object"), request.get("oldObject")
    # Whoever saw the output of a dry run could pass its signature off as that of a real request.
    annotations = {} if request.get("dryRun") else admission.annotations
    result = Review(warnings=admission.warnings)
    if new is not None:
        if annotations:
            merged = (new["metadata"].get("annotations") or {}) | annotations
            kept = {name: value for name, value in merged.items() if value is not None}
            result.operations.append(_set("annotations", kept))
        if old:
            wanted = _needs_finalizer(old)
        else:  # This spares it a patch, for which the API server would go through all of it.
            wanted = not request.get("dryRun") and size < _ROOMY and serves(new)
        finalizers = new["metadata"].get("finalizers") or []
        if wanted and names.FINALIZER not in finalizers:
            result.operations.append(_set("finalizers", [*finalizers, names.FINALIZER]))
    elif old and annotations:
        if not ((request.get("options") or {}).get("preconditions") or {}).get("resourceVersion"):
            # If the Stack has changed meanwhile, the API server admits the deletion again.
            version = old["metadata"]["resourceVersion"]
            result.own_patch = {
                "metadata": {"resourceVersion": version, "annotations": annotations}
            }
        elif _is_selected(old):  # A patch would make that precondition fail.
            result.warnings.append(
                "a deletion with a resourceVersion precondition is recorded without your name"
            )
    return result


def _set(name: str, value: object) -> Json:
    return {"op": "add", "path": f"/metadata/{name}", "value": value}


def _is_selected(stack: Json) -> bool:
    """By a ChangePolicy."""
    return stack.get("status", {}).get("ledger", {}).get("selectedBy") is not None


def _needs_finalizer(old: Json) -> bool:
    """`kubectl replace` drops it unasked, and the chart's admission policy would refuse that."""
    had = names.FINALIZER in (old["metadata"].get("finalizers") or ())
    in_use = "traversal" in old.get("status", {}) and "deletionTimestamp" not in old["metadata"]
    return had and in_use and _is_selected(old)
