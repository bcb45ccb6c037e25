"""Labels, annotations and the names of the objects that Hearth makes."""

import hashlib
import re

GROUP = "hearth.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
CREATE_VERSION = "create"
"""A version of StackResource in which the operator creates one together with its status."""
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
FINALIZER = f"{GROUP}/finalizer"
FIELD_MANAGER = "hearth"
STATE_SECRET_TYPE = f"{GROUP}/state"
MASK = "******"

STACK_LABEL = f"{GROUP}/stack"
NAMESPACE_LABEL = f"{GROUP}/namespace"
TRAVERSAL_LABEL = f"{GROUP}/traversal"
SHARD_LABEL = f"{GROUP}/shard"
OPEN_LABEL = f"{GROUP}/open"
PURPOSE_LABEL = f"{GROUP}/purpose"
WAVE_LABEL = f"{GROUP}/wave"
EXPOSED_LABEL = f"{GROUP}/exposed"
INSTANCE_LABEL = f"{GROUP}/instance"

# Signals: taken once, then removed.
ACTION = f"{GROUP}/action"
APPROVE = f"{GROUP}/approve"
REJECT = f"{GROUP}/reject"
REPLY = f"{GROUP}/reply"
SIGNAL_PREFIX = f"signal.{GROUP}/"

# Standing flags.
MARK_UNHEALTHY = f"{GROUP}/mark-unhealthy"
HOOKS = f"{GROUP}/hooks"
ABANDON = f"{GROUP}/abandon"
PAUSED = f"{GROUP}/paused"
TEST = f"{GROUP}/test"

# Written by the operator.
SEQUENCE = f"{GROUP}/sequence"
RECEIPT = f"{GROUP}/receipt"
FORMAT = f"{GROUP}/format"
FACTS = f"{GROUP}/facts"
HANDED_OVER = CEDED = f"{GROUP}/ceded"
RELEASED = f"{GROUP}/released"
RESIZE = f"{GROUP}/resize"
SUSPENDED = f"{GROUP}/suspended"
OWNER = f"{GROUP}/owner"
ADOPTED = f"{GROUP}/adopted"
REMOVED_PREFIX = f"removed.{GROUP}/"
KEEPS = f"{GROUP}/keeps"
HOOK_RUN = f"{GROUP}/hook-run"
EXPOSE = f"{GROUP}/expose"
COPIED = f"{GROUP}/copied"
ON_BEHALF_OF = f"{GROUP}/on-behalf-of"
REPLICAS = f"{GROUP}/replicas"

# Written, and signed, by the admission webhook.
REQUESTED_BY = f"{GROUP}/requested-by"
ANSWER_PREFIX = f"answer.{GROUP}/"

DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")
VERSION_NAME = r"[A-Za-z0-9]([-+._A-Za-z0-9]*[A-Za-z0-9])?"
"""The name of a StackTemplate's version."""
_LONGEST_NAME = 253
_HASH = 8


def short_hash(*parts: object, length: int = _HASH) -> str:
    text = "\0".join(map(str, parts))
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:length]


def sample_id(asked: str) -> str:
    """The id of the notification that this value of hearth.dev/test asks for."""
    return f"test-{short_hash(asked, length=24)}"


def _clean(text: str, room: int) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:room].strip("-")


def resource_name(stack: str, resource: str) -> str:
    """The name of the StackResource for `resource` in the Stack named `stack`."""
    # Keep room for a hash at each level that may still be nested below this one.
    below = max(0, 10 - stack.count("."))
    room = min(63, _LONGEST_NAME - len(stack) - 1 - below * (_HASH + 1))
    if DNS_LABEL.fullmatch(resource) and len(resource) <= room:
        return f"{stack}.{resource}"
    stem = _clean(resource, max(0, room - _HASH - 1))
    return f"{stack}.{stem}{'-' if stem else ''}{short_hash(resource)}"


def generated_name(namespace: str, stack_resource: str, incarnation: int) -> str:
    """The name of an object whose manifest gives none.

    A name that every kind accepts: CronJobs allow 52 characters, Services no leading digit.
    """
    stem = _clean(stack_resource, 40)
    if not stem[0].isalpha():
        stem = f"s{stem}"
    return f"{stem}-{short_hash(namespace, stack_resource, incarnation)}"


def root_of(name: str) -> str:
    return name.partition(".")[0]


def parent_of(name: str) -> str:
    """The Stack that a StackResource or child Stack belongs to; empty for a root Stack."""
    return name.rpartition(".")[0]


def levels_of(name: str) -> list[str]:
    """A StackResource, and those of the nested stacks around it, nearest first."""
    return [name, *ancestors_of(name)[:-1]]


def ancestors_of(name: str) -> list[str]:
    """The Stacks above a StackResource or child Stack, nearest first."""
    found = []
    while name := parent_of(name):
        found.append(name)
    return found
