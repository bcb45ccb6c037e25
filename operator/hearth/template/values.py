"""JSON values: their size, the parts not known yet, and the parts that are sensitive."""

import enum
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, Final, TypeAlias

import orjson

from hearth.template import limits
from hearth.template.problems import Fault, OverBudget, Path


class _Unknown:
    def __repr__(self) -> str:
        return "(known after apply)"

    def __reduce__(self) -> str:
        return "UNKNOWN"


UNKNOWN: Final[Any] = _Unknown()


class Omitted(enum.Enum):
    """What a two-argument `if` gives when false: its key or list item is left out."""

    OMITTED = enum.auto()


# Which parts of a value are sensitive: none, all, or those under some keys of a mapping.
Mask: TypeAlias = "bool | dict[str, Mask]"

_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h|d)")
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST_DURATION = 100 * 365 * 86400


def parse_duration(value: str | int | float) -> float:
    """Seconds from a number, or from text like `90s`, `5m` or `1h30m`."""
    seconds = math.nan
    if isinstance(value, str) and len(value) < 64:
        text = value.strip()
        if re.fullmatch(r"\d+(\.\d+)?", text):
            seconds = float(text)
        elif text and not _DURATION.sub("", text):
            seconds = sum(float(n) * _UNIT_SECONDS[unit] for n, unit in _DURATION.findall(text))
    elif isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value
    if not 0 <= seconds <= _LONGEST_DURATION:
        raise ValueError("must be a number of seconds or a duration like 90s, 5m or 1h30m")
    return float(seconds)


def encode(value: Any, *, canonical: bool = False) -> bytes:
    try:
        return orjson.dumps(value, repr, orjson.OPT_SORT_KEYS if canonical else 0)
    except orjson.JSONEncodeError:
        raise Fault("the value is nested too deeply or cannot be written as JSON") from None


def size_of(value: Any) -> int:
    return len(value) if isinstance(value, str) else len(encode(value))


def memory_of(value: Any) -> int:
    """About what a value takes in memory, where an empty list costs far more than two bytes."""
    return len(value) if isinstance(value, str) else memory_when_parsed(encode(value))


def memory_when_parsed(text: bytes) -> int:
    """The same for JSON or a comma-separated list, without parsing it."""
    return len(text) + limits.NODE_BYTES * sum(map(text.count, (b",", b"[", b"{")))


def plain(value: Any) -> Any:
    """A deep copy made of ordinary dicts and lists."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value


def without_nulls(value: Any) -> Any:
    """A deep copy without the mapping keys whose value is null."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value]
    return value


def leaves(value: Any, *, keys: bool = False) -> Iterator[Any]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending.extend(item.values())
            if keys:
                yield from item
        elif isinstance(item, list):
            pending.extend(item)
        else:
            yield item


def has_unknown(value: Any) -> bool:
    return any(leaf is UNKNOWN for leaf in leaves(value))


def strings_in(value: Any, *, keys: bool = False) -> set[str]:
    """The texts that a value would show as in someone else's error message."""
    return {
        str(leaf)
        for leaf in leaves(value, keys=keys)
        if isinstance(leaf, str | int | float) and not isinstance(leaf, bool) and leaf != ""
    }


def check_scalar(value: Any) -> None:
    if isinstance(value, str):
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError:
                raise Fault("the text is not valid Unicode") from None
    elif isinstance(value, int):
        if not -(2**63) <= value < 2**64:
            raise Fault("the number does not fit in 64 bits", suggestion="quote it to make it text")
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise Fault("a number must be finite")
    elif value is not None and value is not UNKNOWN:
        raise Fault(f"a {type(value).__name__} is not a JSON value")


def check_json(value: Any) -> int:
    """Refuse what is not JSON, or is too deep or large to walk. Returns about its size."""
    size = 0

    def visit(item: Any, depth: int) -> None:
        nonlocal size
        size += len(item) + 2 if isinstance(item, str) else 2
        if size > limits.DEFINITION_BYTES:
            raise OverBudget(f"larger than {limits.DEFINITION_BYTES // limits.MEBIBYTE} MiB")
        if not isinstance(item, dict | list):
            return check_scalar(item)
        if depth >= limits.DATA_DEPTH:
            raise OverBudget(f"nested more than {limits.DATA_DEPTH} levels deep")
        is_mapping = isinstance(item, dict)
        for key, child in item.items() if isinstance(item, dict) else enumerate(item):
            if is_mapping:
                if not isinstance(key, str):
                    raise Fault("every key must be a string")
                check_scalar(key)
                size += len(key)
            try:
                visit(child, depth + 1)
            except Fault as fault:
                fault.path = (key, *fault.path[:7])
                raise

    visit(value, 0)
    return size


def mask_at(mask: Mask, *keys: str) -> Mask:
    for key in keys:
        if isinstance(mask, dict):
            mask = mask.get(key, False)
    return mask


def merge_masks(first: Mask, second: Mask) -> Mask:
    if isinstance(first, dict) and isinstance(second, dict):
        keys = sorted({*first, *second})
        return {key: merge_masks(first.get(key, False), second.get(key, False)) for key in keys}
    return first is True or second is True or first or second


def masked_parts(value: Any, mask: Mask) -> Iterator[Any]:
    if mask is True:
        yield value
    elif mask and isinstance(value, Mapping):
        for key, inner in mask.items():
            if key in value:
                yield from masked_parts(value[key], inner)


def visible_path(path: Path, mask: Mask) -> tuple[Path, bool]:
    """The path up to where sensitive data begins, and whether it leads to any."""
    for index, key in enumerate(path):
        if not isinstance(mask, dict):
            return (path[:index], True) if mask else (path, False)
        mask = mask.get(str(key), False)
    return path, bool(mask)
