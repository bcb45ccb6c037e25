"""What a diagram shows."""

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple


class Look(NamedTuple):
    label: str
    fill: str
    stroke: str


class Tone(Enum):
    COMPLETE = Look("complete", "#dcf5e3", "#1a7f37")
    WORKING = Look("in progress", "#dcecff", "#0969da")
    HELD = Look("needs attention", "#fff1c2", "#9a6700")
    FAILED = Look("failed", "#ffe0de", "#cf222e")
    IDLE = Look("at rest or not started", "#f1f3f5", "#6e7781")


@dataclass
class Vertex:
    """A resource, or the root stack. One with members is a nested stack."""

    name: str
    type: str = ""
    state: str = ""
    tone: Tone = Tone.IDLE
    detail: str = ""
    requires: list[str] = field(default_factory=list)
    """The names of the siblings that come first."""
    members: list["Vertex"] = field(default_factory=list)

    @property
    def captions(self) -> list[str]:
        return [each for each in (self.name, self.type, self.state) if each]

    def edges(self) -> list[tuple[int, int]]:
        """Among the members, by position: from what comes first to what waits for it."""
        position = {each.name: at for at, each in enumerate(self.members)}
        return [
            (position[name], at)
            for at, each in enumerate(self.members)
            for name in each.requires
            if name in position and position[name] != at
        ]

    def tones(self) -> set[Tone]:
        return {self.tone}.union(*(each.tones() for each in self.members))
