"""The ResourceType kind."""

import re
from enum import StrEnum
from typing import Any

from pydantic import Field

from hearth.api.base import Model, Object, empty_map

_TYPE_NAME = r"^[A-Za-z][A-Za-z0-9_]*(::[A-Za-z0-9_]+)+$"
_URL = r"^https?://[^\s/?#@]+(/[^\s#]*)?$"
RESERVED_PREFIXES = ("OS::Heat::", "Kubernetes::", "Hearth::")


def definable(type_name: str) -> bool:
    """Whether a ResourceType could have this name."""
    return bool(re.fullmatch(_TYPE_NAME, type_name)) and not type_name.startswith(RESERVED_PREFIXES)


def _rules(*rules: tuple[str, str]) -> Any:
    checks = [{"rule": rule, "message": message} for rule, message in rules]
    return Model.model_config | {"json_schema_extra": {"x-kubernetes-validations": [*checks]}}


class ValueType(StrEnum):
    STRING = "string"
    INTEGER = "integer"
    NUMBER = "number"
    BOOLEAN = "boolean"
    LIST = "list"
    MAP = "map"
    ANY = "any"


class PropertySpec(Model):
    type: ValueType
    """What a template's value is checked against, and converted to."""
    description: str = ""
    """For template authors."""
    required: bool = False
    """A template must give it."""
    default: Any = None
    """The value if a template gives none."""
    update_allowed: bool = True
    """If false, a change replaces the resource."""
    sensitive: bool = False
    """Kept only in Secrets, even when a template gives it in plain text."""


class AttributeSpec(Model):
    description: str = ""
    """For template authors."""
    sensitive: bool = False
    """Kept only in Secrets, as is all that derives from it."""


class RetrySpec(Model):
    attempts: int = Field(default=1, ge=1, le=100)
    """Tries in all when an action fails, unless the resource says otherwise."""


class TokenReference(Model):
    name: str = Field(min_length=1, max_length=253)
    """An Opaque Secret in the operator's namespace."""
    key: str = Field(default="token", min_length=1, max_length=253)
    """The key that holds the bearer token."""


class HttpSpec(Model):
    model_config = _rules(
        (
            "self.url.startsWith('https://') || !has(self.tokenSecretRef)",
            "a token is only sent over https",
        )
    )

    url: str = Field(max_length=2048, json_schema_extra={"pattern": _URL})
    """Where requests are POSTed: HTTPS, or plain HTTP without a token."""
    ca_bundle: str = Field(default="", max_length=256 * 1024)
    """The authorities to trust in place of the system's, as PEM or PEM in base64."""
    token_secret_ref: TokenReference | None = None
    """The bearer token to send."""
    timeout_seconds: int = Field(default=30, ge=1, le=600)
    """How long one delivery may take before it is made again."""


class ResourceTypeSpec(Model):
    model_config = _rules(
        (
            " && ".join(f"!self.typeName.startsWith('{each}')" for each in RESERVED_PREFIXES),
            f"a typeName that starts with {', '.join(RESERVED_PREFIXES)} is for built-in types",
        ),
        ("self.typeName == oldSelf.typeName", "typeName cannot be changed"),
    )

    type_name: str = Field(max_length=253, json_schema_extra={"pattern": _TYPE_NAME})
    """The name that templates use, such as Acme::DNS::Record."""
    description: str = ""
    """For template authors."""
    properties: dict[str, PropertySpec] = empty_map()
    """What a template may give, by name."""
    attributes: dict[str, AttributeSpec] = empty_map()
    """What `get_attr` may read, by name."""
    holds_data: bool = False
    """A resource is replaced only if it says `recreate: true`."""
    retry: RetrySpec | None = None
    """The default for each resource's `retry`."""
    http: HttpSpec | None = None
    """Without it, requests stand in the StackResource and are answered by annotation."""


class ResourceType(Object):
    """A resource type that another program, its provider, carries out."""

    spec: ResourceTypeSpec
    """The type's schema, and how its provider is reached."""
