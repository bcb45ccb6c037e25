"""The StackResource kind."""

from enum import StrEnum
from typing import Any

from pydantic import Field

from hearth.api.base import Model, Object, Time, empty_list, empty_map
from hearth.api.change import Answer
from hearth.api.orders import Definition, Order, Place, Policy
from hearth.api.states import Action, Cause, DegradedReason, Hook, Progress, Status


class ResourceSpec(Model):
    resource: str
    """The resource's name in the template."""
    type: str
    """The resource's type as the template writes it."""
    resolved_type: str = ""
    """The type or file that carries it out, after the `resource_registry`."""
    definition: Definition
    """What the resource should be."""
    policy: Policy = Field(default_factory=Policy)
    """How to get there."""
    requires: list[str] = empty_list()
    """The resources of the same template that it depends on."""
    order: Order
    """What the Stack last asked for."""

    @property
    def actual_type(self) -> str:
        """The resolved type. An order of format 1 has it in `type`."""
        return self.resolved_type or self.type


class Traits(Model):
    holds_data: bool = False
    """Never replaced without `recreate: true`."""
    may_hold_data: bool = False
    """A custom resource: it counts as holding data unless an edit or a mark replaces it."""
    data_by_name: bool = False
    """Only a successor of the same name finds its data again, as with a StatefulSet."""
    lasting: bool = False
    """A generated value that data may depend on. Marking its nested stack does not replace it."""
    disposable: bool = False
    """Deleted and made again under the same name unless `recreate: false`."""
    composite: bool = False
    """A nested stack: its members are replaced, never the whole."""
    patient: bool = False
    """Its work, such as a provider's request, must end before a newer order is taken."""
    verifies: bool = False
    """A check: an answer to `verify` ends the work on it."""
    transient: bool = False
    """Only the record of a run, as of a chart's hook. Removing it changes nothing."""
    attempts: int = 1
    """Tries in all, unless the resource says otherwise."""


class Instance(Model):
    incarnation: int
    """0, 1, ... for each thing that this resource has stood for."""
    identity: str
    """A key that is equal for instances which cannot coexist, such as two of one name."""
    definition: Definition
    """The definition last accepted for it, or the one that it was created with."""
    pending: Definition | None = None
    """The definition of an update in place that has begun and is not accepted yet."""
    physical_id: str = ""
    """Its name or id in the world."""
    data: dict[str, Any] = empty_map()
    """What its type needs to remember."""
    traits: Traits = Field(default_factory=Traits)
    """How it may be replaced."""
    requires: list[str] = empty_list()
    """The resources that it may be using; it is deleted before them."""
    lingering: list[str] = empty_list()
    """For a nested stack: earlier dependencies, which its members may use until cleanup."""
    created_in: int = 0
    """The epoch in which it was made."""
    changed_in: int = 0
    """The last later epoch in which it was updated or made again; for a check, in which it ran."""
    used_through: int = 0
    """The last epoch in which it was current. It uses no instance that was made later."""
    replaces: int | None = None
    """The incarnation of its predecessor, until this instance is accepted."""
    owed: list[Hook] = empty_list()
    """The hooks that follow its last change and have yet to be passed."""
    applied: bool = False
    """Its latest definition has been sent to the API server or the provider."""
    completed: bool = False
    """It has been ready and accepted at least once."""
    suspect: bool = False
    """Its state is uncertain, as after an interrupted action, so it is observed before use."""
    deleted: bool = False
    """Its deletion is done, and only `post-delete` has yet to be passed."""
    condemned: bool = False
    """It was replaced as unhealthy or rejected, so a rollback does not return to it."""
    suspended: bool = False
    """It is, or may be, suspended."""
    retain: bool = False
    """Release it instead of deleting it."""
    adopted: bool = False
    """It existed before the stack took it over."""
    durable: bool = False
    """`data` cannot be observed again, so it is copied to an annotation."""
    finished: bool = False
    """It ran to its end, like a Job, and that result stands even when it is gone."""
    uncommitted: bool = False
    """A nested stack that has yet to clean up."""
    unpassed: str = ""
    """For a check: the digest of its last run, unless that has passed."""

    moved_from: list[Place] = empty_list()
    """Where it has been before, oldest first. Generated names derive from the first."""
    arriving: bool = False
    """It is moving here, and its type has yet to take it over from the last of `movedFrom`."""
    moved_away: bool = False
    """Another resource is to take it over, so an update releases it instead of deleting it."""

    @property
    def latest(self) -> Definition:
        """The pending definition if there is one, or else the accepted one."""
        return self.pending or self.definition


class Do(StrEnum):
    HOOK = "Hook"
    PLAN = "Plan"
    OBSERVE = "Observe"
    ADMIT = "Admit"
    REVIVE = "Revive"
    MOVE = "Move"
    TAKE_OVER = "TakeOver"
    PREVIEW = "Preview"
    CREATE = "Create"
    UPDATE = "Update"
    ACCEPT = "Accept"
    DELETE = "Delete"
    FORGET = "Forget"
    COMMIT = "Commit"
    CHECK = "Check"
    SUSPEND = "Suspend"
    RESUME = "Resume"
    SNAPSHOT = "Snapshot"
    RESTORE = "Restore"


class Step(Model):
    do: Do
    """The kind of step."""
    hook: Hook | None = None
    """For Hook: which."""
    incarnation: int | None = None
    """The instance that it is about, if not the current one."""


class Work(Model):
    action: Action
    """The action that the state shows, such as CREATE or UPDATE."""
    steps: list[Step]
    """What remains; the first is under way."""
    started_at: Time
    """When the work began."""
    requires: list[str] = empty_list()
    """What the order's definition depends on."""
    calls: int = 0
    """How many steps have been finished or failed; part of each client token."""
    step_started: float | None = None
    """When the first step was first tried, in seconds since 1970."""
    scratch: dict[str, Any] = empty_map()
    """What the type remembers between its calls for the first step."""
    waiting: str = ""
    """What the first step waits for."""
    patient: bool = False
    """The step cannot be interrupted, as a provider's cannot, so a newer order has to wait."""
    uncertain: bool = False
    """A request of the first step got no answer, so it may have taken effect."""
    forbidden_since: float | None = None
    """When the API server first refused the first step."""
    not_before: float | None = None
    """When the next try may start."""
    marked: bool = False
    """The resource was marked unhealthy before this work began."""
    first_incarnation: int = 0
    """Instances from this one on were made by this work."""
    approved: list[Hook] = empty_list()
    """Pre-create and pre-update hooks that have been passed, and are not asked twice."""
    undo_to: Definition | None = None
    """The definition to return to, after `verify` was rejected."""
    rejection: str = ""
    """Why `verify` was rejected."""
    answer: Answer | None = None
    """For a check: the answer to `verify` that overrules its measurements."""


class Result(Model):
    outcome: Progress
    """COMPLETE, FAILED, or STOPPED if the order was withdrawn."""
    state: str
    """The state in which the order left the resource."""
    cause: Cause | None = None
    """The kind of failure."""
    message: str = ""
    """What failed and why."""
    roll_back: bool = False
    """A check asks for a rollback, whatever `rollbackOnFailure` says."""


class Finding(StrEnum):
    PASSED = "Passed"
    FAILED = "Failed"
    ERROR = "Error"


class Measurement(Model):
    number: int
    """1, 2, ... in each run of the check."""
    time: Time
    """When it was taken."""
    finding: Finding
    """Passed, Failed, or Error if there was nothing to judge."""
    value: str = ""
    """What was measured."""
    message: str = ""
    """Why it did not pass: the condition, and a response's body or the end of a log."""

    @property
    def summary(self) -> str:
        return "; ".join(filter(None, (self.value, self.message)))


class PendingHook(Model):
    name: Hook
    """The hook that waits."""
    token: str
    """Approves or rejects this one wait."""
    since: Time
    """When the wait began."""
    physical_id: str = ""
    """The thing that the hook is about."""


class TraversalReference(Model):
    id: str
    """The id of the traversal that last gave an order."""


class Symptom(Model):
    ailment: DegradedReason
    """Drifted, NotReady, Unobserved or ReconcileFailed."""
    message: str
    """What was seen."""


class Drift(Model):
    number: int
    """Counts this resource's drifts."""
    message: str
    """What was seen."""
    fresh: bool = False
    """It is stored ahead of its symptom and its repair, which come with the next look."""


class Inventory(Model):
    """The things that a resource stands for, or once did."""

    current: Instance | None = None
    """The thing that dependants use."""
    retired: list[Instance] = empty_list()
    """Replaced predecessors that still exist."""
    former: list[Instance] = empty_list()
    """Predecessors that were deleted to free their name, kept for a rollback."""
    incarnations: int = 0
    """The next instance's number."""

    @property
    def instances(self) -> list[Instance]:
        """Those that still exist: the retired ones, then the current one."""
        return [*self.retired, *([self.current] if self.current else [])]


class ResourceStatus(Status, Inventory):
    traversal: TraversalReference | None = None
    """The traversal that last gave an order."""
    physical_id: str = ""
    """The current thing's name or id."""
    attempts: int = 0
    """Tries made for the last order."""
    pending_hook: PendingHook | None = None
    """The hook that waits for `hearth.dev/approve` or `hearth.dev/reject`."""
    request: dict[str, Any] | None = None
    """The request that a provider is to answer with `hearth.dev/reply`."""
    order: int = 0
    """The serial of the last order taken up. This status records all that it may have made."""
    work: Work | None = None
    """The work under way."""
    result: Result | None = None
    """How the last order ended."""
    mark: str | None = None
    """The reason for which it is marked unhealthy."""
    answers: list[Answer] = empty_list()
    """The answers to the hooks of the last order."""
    measurements: list[Measurement] = empty_list()
    """For a check: the last 10 of its latest run."""
    symptom: Symptom | None = None
    """What is wrong with it between traversals."""
    last_drift: Drift | None = None
    """The last drift, repaired or not. It is only recorded for a Notifier."""


class StackResource(Object):
    """One resource of a Stack. The operator makes it; people and programs annotate it."""

    spec: ResourceSpec
    """Written by the operator."""
    status: ResourceStatus = Field(default_factory=ResourceStatus)
    """What the resource is now."""

    @property
    def acknowledged(self) -> bool:
        """Whether the status has taken up the order in the spec."""
        return self.status.order == self.spec.order.serial

    @property
    def result(self) -> Result | None:
        """How the order in the spec ended, if it has."""
        return self.status.result if self.acknowledged and not self.status.work else None


Holdings = Inventory
"""The earlier name, kept for programs that import it."""
