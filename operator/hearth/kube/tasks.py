"""Requests that run side by side."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar

Result = TypeVar("Result")


async def all_of(
    requests: Iterable[Awaitable[Result]], *, ignoring: tuple[type[Exception], ...] = ()
) -> list[Result]:
    """Let all of them end, then raise the first error. Returns the results of the others.

    `asyncio.gather` would raise while some still run, and a TaskGroup would cancel writes.
    """
    answers = await asyncio.gather(*requests, return_exceptions=True)
    for answer in answers:
        if isinstance(answer, BaseException) and not isinstance(answer, ignoring):
            raise answer
    return [each for each in answers if not isinstance(each, BaseException)]
