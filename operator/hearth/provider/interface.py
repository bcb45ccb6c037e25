"""What the author of a provider writes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hearth.api.messages import Request

Attributes = Mapping[str, Any]


@dataclass(frozen=True)
class Created:
    physical_id: str
    """Shown in statuses and Events, so never sensitive."""
    attributes: Attributes = field(default_factory=dict, repr=False)


class Failure(Exception):
    """The action has failed for good. From `create`, name whatever it left behind."""

    def __init__(self, reason: str, *, physical_id: str = "") -> None:
        super().__init__(reason)
        self.physical_id = physical_id


class Later(Exception):
    """The action is under way. The method is called again, with the same request."""

    def __init__(self, reason: str, *, seconds: float = 5, physical_id: str = "") -> None:
        super().__init__(reason)
        self.seconds, self.physical_id = seconds, physical_id


class Replace(Exception):
    """From `update` or `check`: only a new thing will do, and this one has not been changed."""


class Provider(ABC):
    """One resource type.

    A method can be called again with the same `request.token`, after a restart of the provider,
    and must then have no second effect. Any exception but the three above leaves the outcome
    unknown, so the method is called again. Calls about one resource never overlap in one process.
    """

    type_name: str
    """The `spec.typeName` of its ResourceType."""

    @abstractmethod
    async def create(self, request: Request) -> Created:
        """Name or tag the thing after `request.token`, so that a second call finds it."""

    @abstractmethod
    async def update(self, request: Request) -> Attributes | None:
        """Make the thing match `request.properties`. Returns the attributes that changed."""

    @abstractmethod
    async def delete(self, request: Request) -> None:
        """A thing that is already gone is no failure."""

    async def check(self, request: Request) -> Attributes | None:
        """Raise Failure if an update can mend the thing, and Replace if it is broken or gone."""
        return None

    async def suspend(self, request: Request) -> Attributes | None:
        return None

    async def resume(self, request: Request) -> Attributes | None:
        return None

    async def snapshot(self, request: Request) -> str | None:
        """What it returns comes back to `restore` as `request.snapshot_id`."""
        return None

    async def restore(self, request: Request) -> Attributes | None:
        return None
