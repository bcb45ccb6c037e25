"""Whose turn it is, among tenants or among a tenant's Stacks."""

from collections.abc import Callable, Hashable
from itertools import chain, islice
from typing import Generic, TypeVar

Member = TypeVar("Member", bound=Hashable)

_WIDTH = 32
_SHARE = 300
"""Turns after which a member goes to the back of the line, so that long work starves no one."""


class Rotation(Generic[Member]):
    """Round robin among the first few members, while the rest wait in line.

    Among all of them, thousands of traversals would advance in step and be in memory at once.
    """

    def __init__(self) -> None:
        self._front: dict[Member, int] = {}
        self._line: dict[Member, None] = {}

    def join(self, member: Member) -> None:
        if member not in self._front:
            self._line.setdefault(member)

    def leave(self, member: Member) -> None:
        self._front.pop(member, None)
        self._line.pop(member, None)

    def take_turn(self, ready: Callable[[Member], bool]) -> Member | None:
        """The next member that is ready; one from the line if none in front is."""
        newcomers = islice(self._line, max(_WIDTH - len(self._front), 0))
        member = next(filter(ready, chain(newcomers, self._front, self._line)), None)
        if member is not None:
            turns = self._front.get(member, 0) + 1
            self.leave(member)
            if turns < _SHARE:
                self._front[member] = turns
            else:
                self._line[member] = None
        return member
