"""Keeps an operator that has lost its Lease from having any effect.

A fence holds for the task that installs it and for every task that descends from that one.
"""

from collections.abc import Callable
from contextvars import ContextVar

_check: ContextVar[Callable[[], None] | None] = ContextVar("fence", default=None)


def install(check: Callable[[], None]) -> None:
    _check.set(check)


def require() -> None:
    """Call immediately before a request that changes anything. Raises PassingFault to forbid it."""
    if check := _check.get():
        check()
