"""What a reconciler remembers between two reconciles. Losing any of it is harmless."""

from dataclasses import dataclass, field

from hearth.definitions.specified import Specified
from hearth.engine.resource.drift import Repairs

_PROGRESS_SECONDS = 0.5
"""The least time between two writes that only report progress."""
_QUEUED_SECONDS = 5.0
"""How much longer progress may wait while the work itself waits for the queue."""


@dataclass
class Pacing:
    """When to store mere progress: soon once it stalls, and seldom while it races.

    The API server goes through the whole template for each write of the status.
    """

    written: float = 0.0
    progress: str | None = None
    changed: float = 0.0

    def due(self, progress: str, resources: int, now: float, *, queued: bool) -> float:
        if progress != self.progress:
            self.progress, self.changed = progress, now
        earliest, stalled = self.written + _PROGRESS_SECONDS, self.changed + _PROGRESS_SECONDS
        latest = earliest + resources / 100
        if queued:  # It has not stalled, but waits for its turn.
            stalled, latest = now + _PROGRESS_SECONDS, latest + _QUEUED_SECONDS
        return max(earliest, min(stalled, latest))


@dataclass
class Waits:
    """The grace periods of one traversal: rights and types often arrive just after the Stack."""

    traversal: str = ""
    for_rights_until: float | None = None
    for_types_until: float | None = None
    warned_of_account: bool = False


@dataclass
class TraversalMemo:
    """Kept while a Stack has a traversal running."""

    pacing: Pacing = field(default_factory=Pacing)
    written_over: str | None = None
    """The resourceVersion that the last write of the status was to replace."""
    waits: Waits = field(default_factory=Waits)
    specified: Specified | None = None
    warned: set[tuple[str, str]] = field(default_factory=set)
    """Each warning about an attribute's path, with the traversal that gave it."""

    def waits_of(self, traversal: str) -> Waits:
        if self.waits.traversal != traversal:
            self.waits = Waits(traversal)
        return self.waits


@dataclass
class MonitorMemo:
    """Kept for a resource that has drifted, or that cannot be seen."""

    repairs: Repairs = field(default_factory=Repairs)
    unseen_since: float | None = None


@dataclass
class OrphanMemo:
    """Kept for a root Stack that is gone, while something of it may be left."""

    left_secrets: bool = False
    since: float | None = None
