"""What the operator and the provider of a remote type say to each other."""

from enum import StrEnum

from pydantic import Field

from hearth.api.base import Json, Model, empty_map

LARGEST_REPLY = 64 * 1024
LONGEST_ID = 1024


class RequestAction(StrEnum):
    CREATE = "CREATE"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    CHECK = "CHECK"
    SUSPEND = "SUSPEND"
    RESUME = "RESUME"
    SNAPSHOT = "SNAPSHOT"
    RESTORE = "RESTORE"


class ReplyStatus(StrEnum):
    COMPLETE = "COMPLETE"
    FAILED = "FAILED"
    IN_PROGRESS = "IN_PROGRESS"
    REPLACE = "REPLACE"


class Request(Model):
    token: str = Field(min_length=1)
    """The same for every delivery of one attempt."""
    action: RequestAction
    type: str
    namespace: str
    stack: str
    """The Stack whose template has the resource: a child Stack, in a group or nested template."""
    resource: str
    physical_id: str = ""
    """Empty for CREATE."""
    properties: Json = empty_map(repr=False)
    old_properties: Json = empty_map(repr=False)
    """For UPDATE: what was asked for before, which may have been applied only in part."""
    snapshot: str = ""
    """For SNAPSHOT and RESTORE: the snapshot's name."""
    snapshot_id: str = ""
    """For RESTORE: what the reply to SNAPSHOT gave."""
    secret: str = ""
    """Without HTTP: the Secret through which properties and attributes travel."""

    def to_json(self) -> Json:
        """Every request has the same keys, apart from those that only some need."""
        optional = {
            name for name in ("snapshot", "snapshot_id", "secret") if not getattr(self, name)
        }
        return self.model_dump(mode="json", by_alias=True, exclude=optional)


class Reply(Model):
    token: str
    status: ReplyStatus
    physical_id: str = Field(default="", max_length=LONGEST_ID)
    attributes: Json = empty_map(repr=False)
    reason: str = ""
    snapshot_id: str = Field(default="", max_length=LONGEST_ID)


def request_key(token: str) -> str:
    """The key of a request's Secret that holds `properties` and `oldProperties`."""
    return f"{token}.request"


def attributes_key(token: str) -> str:
    """The key of a request's Secret to which the provider writes attributes."""
    return f"{token}.attributes"
