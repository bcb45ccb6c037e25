"""Cached objects as text, which takes a fraction of the memory of dicts or models."""

import json
import zlib
from typing import Any

import orjson

from hearth.api.base import Json

_COMPRESSED_FROM = 1536


def pack(body: Any) -> bytes:
    try:
        # orjson's buffer is far larger than its text, and copying trims it.
        text = bytes(memoryview(orjson.dumps(body)))
    except orjson.JSONEncodeError:  # It reads 1,024 levels, but writes only 255.
        text = json.dumps(body).encode()
    window = min(len(text).bit_length(), zlib.MAX_WBITS)  # A large one is slow to set up.
    return text if len(text) < _COMPRESSED_FROM else zlib.compress(text, 1, window)


def pack_object(body: Json) -> bytes:
    """Without `managedFields`, which can be half of it."""
    metadata = {key: each for key, each in body["metadata"].items() if key != "managedFields"}
    return pack(body | {"metadata": metadata})


def text_of(packed: bytes) -> bytes:
    return packed if packed.startswith(b"{") else zlib.decompress(packed)


def unpack(packed: bytes) -> Any:
    return orjson.loads(text_of(packed))
