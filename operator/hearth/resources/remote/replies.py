"""Reads what a provider sent. No complaint quotes it, since it may hold a sensitive value."""

from dataclasses import dataclass

import orjson
from pydantic import ValidationError

from hearth.api.base import Json
from hearth.api.messages import LARGEST_REPLY, LONGEST_ID, Reply, ReplyStatus, RequestAction

_MAY_ASK_FOR_REPLACEMENT = (RequestAction.UPDATE, RequestAction.CHECK)


@dataclass(frozen=True)
class Malformed:
    reason: str
    physical_id: str = ""
    """What a CREATE made, if that much can be told."""


def read_object(text: bytes | str) -> Json | None:
    try:
        document = orjson.loads(text)
        orjson.dumps(document)  # Refuses nesting too deep to be stored.
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return None
    return document if isinstance(document, dict) else None


def named_id(document: Json) -> str:
    found = document.get("physicalId")
    text = str(found) if type(found) in (str, int) else ""
    return text if len(text) <= LONGEST_ID and text.isprintable() else ""


def read_reply(
    text: bytes | str, token: str, action: RequestAction, physical_id: str
) -> Reply | Malformed:
    """`physical_id` is the one that is known already, if any."""
    document = read_object(text)
    too_large = f"it is over {LARGEST_REPLY // 1024} KiB" if len(text) > LARGEST_REPLY else ""
    if document is None:
        return Malformed(too_large or "it is not a JSON object")
    if document.get("token") != token:
        return Malformed(f"its token is not the request's, {token}")
    named = named_id(document)
    made = named if action is RequestAction.CREATE and not physical_id else ""
    try:
        reply = Reply.model_validate({k: each for k, each in document.items() if each is not None})
    except ValidationError as error:
        faults = (f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        return Malformed("; ".join(faults), made)
    if mistake := too_large or _mistake(reply, action, physical_id):
        return Malformed(mistake, made)
    return reply


def _mistake(reply: Reply, action: RequestAction, known: str) -> str | None:
    if not reply.physical_id.isprintable():
        return "physicalId has a character that cannot be printed"
    if known and reply.physical_id not in ("", known):
        return (
            f"physicalId is {reply.physical_id}, but this resource is {known}; an id never changes"
        )
    if reply.status is ReplyStatus.REPLACE and action not in _MAY_ASK_FOR_REPLACEMENT:
        return f"REPLACE answers only UPDATE and CHECK, not {action}"
    created = action is RequestAction.CREATE and reply.status is ReplyStatus.COMPLETE
    if created and not (known or reply.physical_id):
        return "a CREATE that is COMPLETE needs a physicalId"
    return None
