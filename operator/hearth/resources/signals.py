"""What wait handles and scaling policies share: how a signal is addressed and read."""

import json
import shlex
from collections.abc import Callable
from typing import Any

from hearth.api import names
from hearth.api.base import Json
from hearth.api.resource import StackResource
from hearth.resources.builtin import Builtin
from hearth.resources.protocol import Call, Refusal

LARGEST_SIGNAL = 4 * 1024


class Signalled(Builtin):
    """A type that takes `signal.hearth.dev/ID`."""

    def __init__(self, gateway_url: Callable[[], str | None]) -> None:
        self._gateway_url = gateway_url

    async def signal_url(self, call: Call) -> str | None:
        """Where a POST becomes such a signal, if anywhere. Every URL attribute comes from here."""
        if gateway := self._gateway_url():
            place = f"namespaces/{call.resource.namespace}/resources/{call.resource.name}"
            return f"{gateway.rstrip('/')}/v1/{place}/signal"
        return None


def signal_command(resource: StackResource, sender: str, body: Json) -> str:
    annotation = f"{names.SIGNAL_PREFIX}{sender}={json.dumps(body, separators=(',', ':'))}"
    words = "kubectl", "annotate", "-n", resource.namespace, "sr", resource.name, annotation
    return shlex.join(words)


def read_signal(annotation: str, text: str) -> Json | Refusal:
    """The signal's JSON object. No text at all is an empty one."""
    if not annotation.startswith(names.SIGNAL_PREFIX):
        return Refusal(f"this resource takes only {names.SIGNAL_PREFIX}ID")
    if len(text.encode(errors="replace")) > LARGEST_SIGNAL:
        return Refusal(f"a signal may have at most {LARGEST_SIGNAL:,} bytes")
    try:
        body: Any = json.loads(text.strip() or "{}")
        # Python also reads NaN and halves of surrogate pairs, which cannot be stored.
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        return Refusal("the value must be a JSON object, such as {}; mind the shell's quotes")
    return body
