"""Keeps sensitive values out of words that others wrote."""

import base64
import json
from collections.abc import Iterable

from hearth.api.names import MASK


def redact(text: str, secrets: Iterable[str]) -> str:
    spellings = set()
    for secret in filter(None, secrets):
        encoded = base64.b64encode(secret.encode(errors="replace")).decode()
        escaped = (json.dumps(secret, ensure_ascii=flag)[1:-1] for flag in (True, False))
        spellings |= {secret, encoded, encoded.rstrip("="), *escaped}
    for spelling in sorted(spellings, key=lambda each: (-len(each), each)):
        text = text.replace(spelling, MASK)
    return text
