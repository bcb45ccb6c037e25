"""Finds moves: the instances that a new definition keeps under another path.

All of it is decided before anything changes, from the whole of both definitions. Where two
answers are equally good, neither is given.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import product
from typing import Any

from hearth.api import names
from hearth.api.base import Json, Model, empty_list, empty_map
from hearth.api.orders import NESTED_TYPE, Place
from hearth.api.resource import Instance
from hearth.engine.events import listed
from hearth.engine.resource import inventory
from hearth.template import UNKNOWN, Problem

Path = tuple[str, ...]
"""The names, as the templates have them, from the root Stack down to a resource."""

_NOWHERE = "none"
_PLACEMENT = ("depth", "requests", "environment", "files", "hidden")
"""The parts of a nested stack's description that can follow from where it is."""
_SIZING = ("count", "min_size", "max_size", "desired_capacity", "cooldown", "update_policy")
"""The parts of a group's description that say nothing of what its members are."""


@dataclass(frozen=True, eq=False)
class Wanted:
    """A resource of the new definition, as far as it is known before any other exists."""

    name: str
    path: Path
    type: str
    properties: Json
    identity: str | None = None
    """For a thing with a fixed name."""
    moved_from: str | None = None
    kept: bool = False
    """Whether it is retained or external, and so never deleted."""
    external: bool = False
    opaque: bool = False
    """A nested stack whose members are not known yet."""
    group: bool = False


@dataclass(eq=False)
class Held:
    """An instance that a resource has now, and that may move."""

    name: str
    path: Path
    instance: Instance
    current: bool
    handed_over: bool = False
    stateful: bool = False
    """Whether it holds data, may do so, or is a generated value."""
    manifests: list[Json] = field(default_factory=list)
    """Its properties: the latest, and what they were before a change that has not committed."""

    @property
    def place(self) -> Place:
        return Place(resource=self.name, incarnation=self.instance.incarnation)

    @property
    def origin(self) -> tuple[str, int, int]:
        """Where and in which epoch it was created, which identifies it across moves.

        The epoch counts, since a name that a move has freed can start again at incarnation 0.
        """
        made = inventory.origin(self.name, self.instance)
        return made.resource, made.incarnation, self.instance.created_in

    @property
    def type(self) -> str:
        return self.instance.latest.type


class Moves(Model):
    """The moves that a traversal stores and carries out."""

    sources: dict[str, Place] = empty_map()
    """For each StackResource that takes over another's thing, where that is."""
    vacated: list[str] = empty_list()
    """The resources that become something else, while all their data lives on elsewhere."""
    returning: dict[str, int] = empty_map()
    """For each StackResource that becomes again what it was, the incarnation that it had then."""

    def order_for(self, name: str) -> Json:
        """The move's fields of the order for that StackResource."""
        return {
            "moved_from": self.sources.get(name),
            "vacated": name in self.vacated,
            "returns_to": self.returning.get(name),
        }


@dataclass
class Match:
    moves: Moves = field(default_factory=Moves)
    heirs: list[tuple[Held, Wanted]] = field(default_factory=list)
    """Each instance that leaves its path, with the resource that gets it or may."""
    dropped: list[Held] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def _same_sort(held: Held, wanted: Wanted) -> bool:
    kind = held.instance.data.get("kind") if "apiVersion" in held.instance.data else None
    return held.type == wanted.type and (
        not kind or wanted.properties.get("kind", UNKNOWN) in (kind, UNKNOWN)
    )


def leaving(held: Iterable[Held], wanted: Mapping[str, Wanted]) -> list[Held]:
    """The things whose path the new definition lacks, or gives to something of another sort."""

    def leaves(each: Held) -> bool:
        if successor := wanted.get(each.name):
            return not _same_sort(each, successor)
        above = next(filter(None, map(wanted.get, names.ancestors_of(each.name))), None)
        return above is None or not above.opaque

    return [each for each in held if leaves(each)]


def match(held: list[Held], wanted: Mapping[str, Wanted], committed: int) -> Match:
    """Pair old instances with new resources.

    Those of `held` that are `leaving` need `manifests` and `stateful` filled in.
    """
    matcher = _Matcher(held, wanted, committed)
    matcher.follow_moved_from()
    matcher.follow_nested_stacks()
    matcher.follow_names()
    matcher.follow_manifests()
    matcher.follow_predecessors()
    return matcher.finish()


class _Matcher:
    def __init__(self, held: list[Held], wanted: Mapping[str, Wanted], committed: int) -> None:
        self._held, self._wanted, self._committed = held, wanted, committed
        self._result = Match()
        self._leaving = dict.fromkeys(leaving(held, wanted))
        self._staying = {e.name: e for e in held if e.current and e not in self._leaving}
        self._paired: dict[str, Held] = {}
        self._dangling: list[Wanted] = []
        self._existing = {each.name for each in held}
        # An update that was superseded may have moved a thing already. Its last holder counts.
        self._free: dict[tuple[str, int, int], Held] = {}
        for each in sorted(
            self._leaving, key=lambda e: (not e.handed_over, len(e.instance.moved_from))
        ):
            self._free[each.origin] = each
        self._heir: dict[tuple[str, int, int], Wanted] = {}
        for each in held:
            if each not in self._leaving and each.name in wanted:
                self._heir[each.origin] = wanted[each.name]
                self._free.pop(each.origin, None)

    def _pair(self, source: Held, taker: Wanted) -> None:
        source = self._free.pop(source.origin)
        self._heir[source.origin], self._paired[taker.name] = taker, source
        self._result.moves.sources[taker.name] = source.place

    def _refuse(self, taker: Wanted, message: str, advice: str) -> None:
        self._result.problems.append(Problem(".".join(taker.path), message, suggestion=advice))

    def _new(self) -> list[Wanted]:
        taken = {name for name, own in self._staying.items() if self._is_established(own)}
        taken |= self._paired.keys()
        return [e for e in self._wanted.values() if e.name not in taken and not e.external]

    def _is_established(self, own: Held | None) -> bool:
        """Whether it was committed or moved here. Any other gives way to an instance with data."""
        instance = own.instance if own else None
        return bool(instance and (instance.moved_from or instance.created_in <= self._committed))

    def follow_moved_from(self) -> None:
        at_path: dict[str, Held] = {}
        former = {
            place.resource: each for each in self._leaving for place in each.instance.moved_from
        }
        for each in sorted(self._held, key=lambda e: (e in self._leaving, e.current)):
            at_path[".".join(each.path)] = each
        follows: dict[str, str] = {}
        for taker in self._wanted.values():
            if not taker.moved_from or taker.external:
                continue
            own_template = taker.path[:-1] if taker.moved_from.startswith(".") else ()
            path = (*own_template, *taker.moved_from.removeprefix(".").split("."))
            name = reduce(names.resource_name, path, names.root_of(taker.name))
            source = at_path.get(".".join(path)) or former.get(name)
            if source is None:
                self._dangling.append(taker)
            elif source.name != taker.name and not self._has_moved(source, taker):
                follows[taker.name] = source.name
                self._follow(source, taker, swap=follows.get(source.name) == taker.name)

    def _has_moved(self, source: Held, taker: Wanted) -> bool:
        """Whether the move has been made, and the key was left in the template."""
        own = self._staying.get(taker.name)
        return own is not None and (
            taker.identity == source.instance.identity
            or own.origin == source.origin
            or any(place.resource == source.name for place in own.instance.moved_from)
        )

    def _follow(self, source: Held, taker: Wanted, *, swap: bool = False) -> None:
        own, told = self._staying.get(taker.name), f"has moved_from: {taker.moved_from}"
        if source not in self._leaving:
            if own is None or swap:
                advice = "drop that resource in this update; its name is free for the next"
                self._refuse(taker, f"{told}, which the template still has", advice)
        elif not _same_sort(source, taker):
            advice = "put moved_from on the resource that is of the same type and kind"
            self._refuse(taker, f"{told}, which is something else", advice)
        elif self._is_established(own):
            advice = "remove moved_from to keep this one and delete the other"
            self._refuse(taker, f"{told}, but both exist", advice)
        elif source.origin in self._free:
            self._pair(source, taker)
        elif not _differ_by_index(heir := self._heir[source.origin], taker):
            self._refuse(taker, f"{told}, which goes to {'.'.join(heir.path)}", "remove one")

    def follow_nested_stacks(self) -> None:
        """A nested stack that moves, or has begun to, takes its members along."""
        with_data = {
            a for e in self._free.values() if e.stateful for a in names.ancestors_of(e.name)
        }
        for depth in sorted({len(each.path) for each in self._wanted.values()}):
            level = [each for each in self._wanted.values() if len(each.path) == depth]
            self._move_members(level)
            stacks = [
                e for e in self._free.values() if e.type == NESTED_TYPE and e.name in with_data
            ]
            takers = [
                e for e in self._undeclared() if e.type == NESTED_TYPE and len(e.path) == depth
            ]
            self._pair_by_former_path(stacks, takers)
            self._pair_alike(stacks, takers, insist=False)

    def _move_members(self, level: list[Wanted]) -> None:
        members = {(names.parent_of(e.name), e.path[-1]): e for e in self._leaving if e.current}
        for taker in level:
            if taker.name in self._paired or taker.external:
                continue
            if self._is_established(self._staying.get(taker.name)):
                continue
            renamed = (taker.moved_from or "").startswith(".")
            called = [(taker.moved_from or "")[1:]] * renamed + [taker.path[-1]]
            for stack, name in product(self._earlier_names(names.parent_of(taker.name)), called):
                source = members.get((stack, name))
                if source and source.origin in self._free and _same_sort(source, taker):
                    self._pair(source, taker)
                    break

    def _earlier_names(self, stack: str) -> list[str]:
        """The names that a nested stack has had, the latest first."""
        held = self._paired.get(stack) or self._staying.get(stack)
        if held is None:
            return []
        return [held.name, *(each.resource for each in reversed(held.instance.moved_from))]

    def follow_names(self) -> None:
        """Pair objects by their fixed names. They change owner by name, and need no move."""
        named = {each.identity: each for each in self._wanted.values() if each.identity}
        for origin, each in list(self._free.items()):
            if taker := named.get(each.instance.identity):
                self._heir[origin] = taker
                del self._free[origin]

    def follow_manifests(self) -> None:
        """Pair the remaining instances that hold data with new resources that look the same."""
        sources = [
            each
            for each in self._free.values()
            if each.stateful and each.type != NESTED_TYPE and each.instance.completed
        ]
        takers = [e for e in self._undeclared() if e.type != NESTED_TYPE and not e.identity]
        self._pair_by_former_path(sources, takers)
        self._pair_alike(sources, takers, insist=True)

    def follow_predecessors(self) -> None:
        """A resource that an unfinished update made something else gets its own thing back."""
        displaced = {each.name for each in self._leaving if each.current}
        in_use = {each.origin for each in self._staying.values()}
        takers = {each.name for each in self._undeclared()} - self._staying.keys()
        for each in sorted(self._held, key=lambda e: e.instance.incarnation):
            own = each.name in takers and each not in self._leaving and each.origin not in in_use
            instance = each.instance
            gave_way = instance.moved_away or each.name in displaced
            if own and gave_way and not (instance.condemned or instance.traits.composite):
                self._result.moves.returning[each.name] = instance.incarnation

    def _undeclared(self) -> list[Wanted]:
        """The new resources, less those that their author has declared to be new."""
        return [
            each
            for each in self._new()
            if not any(self._wanted[n].moved_from == _NOWHERE for n in names.levels_of(each.name))
        ]

    def _open(self, sources: list[Held], takers: list[Wanted]) -> tuple[list[Held], list[Wanted]]:
        return (
            [each for each in sources if each.origin in self._free],
            [each for each in takers if each.name not in self._paired],
        )

    def _pair_by_former_path(self, sources: list[Held], takers: list[Wanted]) -> None:
        """Pair each source with a taker at a path that it once had, as after a revert."""
        by_name = {each.name: each for each in takers}
        for source in sources:
            for place in reversed(source.instance.moved_from):
                taker = by_name.get(place.resource)
                if taker and taker.name not in self._paired and _same_sort(source, taker):
                    self._pair(source, taker)
                    break

    def _pair_alike(self, sources: list[Held], takers: list[Wanted], *, insist: bool) -> None:
        """Pair those with equal properties. With `insist`, an ambiguity is an error.

        Those whose paths have the most in common come first, then members of equal index.
        """
        longest = max((len(each.path) for each in sources), default=-1)
        for shared, by_index in product(range(longest, -1, -1), (True, False)):
            sources, takers = self._open(sources, takers)
            index: dict[tuple[object, ...], list[Held]] = {}
            for source in sources:
                for key in _keys(source, shared, by_index=by_index):
                    index.setdefault(key, []).append(source)
            claims: dict[Held, list[Wanted]] = {}
            unclear: list[tuple[list[Held], list[Wanted]]] = []
            for taker in takers:
                keys = _keys(taker, shared, by_index=by_index)
                near = dict.fromkeys(each for key in keys for each in index.get(key, ()))
                if len(fitting := [each for each in near if self._fits(each, taker)]) > 1:
                    unclear.append((fitting, [taker]))
                elif fitting:
                    claims.setdefault(fitting[0], []).append(taker)
            for source, (first, *others) in claims.items():
                if all(_differ_by_index(first, other) for other in others):
                    self._pair(source, first)
                else:
                    unclear.append(([source], [first, *others]))
            if unclear and insist:
                self._ambiguous(*unclear[0])
            set_aside = {each for pair in unclear for side in pair for each in side}
            sources = [each for each in sources if each not in set_aside]
            takers = [each for each in takers if each not in set_aside]

    def _fits(self, source: Held, taker: Wanted) -> bool:
        if self._scaled(source.name) and self._scaled(taker.name):
            return False  # One member was removed and another added, as their groups were told.
        if taker.name in self._staying and not self._is_established(source):
            return False
        skipped = _PLACEMENT + _SIZING if source.type == NESTED_TYPE else ()
        new, *earlier = (
            {key: value for key, value in each.items() if key not in skipped}
            for each in (taker.properties, *source.manifests)
        )
        return any(_alike(old, new) for old in earlier)

    def _scaled(self, name: str) -> bool:
        """Whether it comes or goes with a whole member of a group that stays."""
        for level in names.levels_of(name):
            group = self._wanted.get(names.parent_of(level))
            was_there = group is not None and group.group and group.name in self._staying
            if was_there and (level in self._wanted) != (level in self._existing):
                return True
        return False

    def _ambiguous(self, sources: list[Held], takers: list[Wanted]) -> None:
        self._result.heirs += [(source, taker) for source in sources for taker in takers]
        old, new = (listed([".".join(e.path) for e in each]) for each in (sources, takers))
        message = f"{old} would go and {new} would come, all alike: which data goes where?"
        self._refuse(
            takers[0], message, "give each new one `moved_from: PATH`, or `moved_from: none`"
        )

    def _check_dangling(self, doomed: list[Held]) -> None:
        """Refuse a `moved_from` that names nothing, if it may be meant for data that would go."""
        new = {each for each in self._undeclared() if each.name not in self._staying}
        doomed = [each for each in doomed if not self._scaled(each.name)]
        for taker in (
            each for each in self._dangling if each in new and not self._scaled(each.name)
        ):
            if meant := [".".join(each.path) for each in doomed if _same_sort(each, taker)]:
                message = f"has moved_from: {taker.moved_from}, where there is nothing"
                advice = f"correct it, or remove it to have {listed(meant)} deleted"
                return self._refuse(taker, message, advice)
        return None

    def finish(self) -> Match:
        result = self._result
        result.heirs += [(e, self._heir[e.origin]) for e in self._leaving if e.origin in self._heir]
        result.dropped = [each for each in self._leaving if each.origin not in self._heir]
        lost = {a for e in result.dropped if e.stateful for a in names.ancestors_of(e.name)}
        self._check_dangling([e for e in result.dropped if e.stateful or e.name in lost])
        moved = {a for e, _ in result.heirs for a in names.ancestors_of(e.name)}
        for each in self._leaving:
            emptied = each.type == NESTED_TYPE and each.name in moved
            displaced = each.current and each.name in self._wanted
            if displaced and each.name not in lost and (emptied or each.origin in self._heir):
                result.moves.vacated.append(each.name)
        return result


def _keys(thing: Held | Wanted, shared: int, *, by_index: bool) -> Iterator[tuple[object, ...]]:
    """Index keys that two paths have in common if they share `shared` first and last names."""
    path = thing.path
    indices = tuple(filter(str.isdigit, path)) if by_index else None
    for head in range(shared + 1) if shared <= len(path) and indices != () else ():
        yield thing.type, indices, path[:head], path[len(path) - (shared - head) :]


def _differ_by_index(one: Wanted, other: Wanted) -> bool:
    """Whether two paths differ only in members' indices. A move then goes to the first member."""
    patterns = {tuple(re.sub(r"^\d+$", "#", part) for part in each.path) for each in (one, other)}
    return len(patterns) == 1


def _alike(old: Any, new: Any) -> bool:
    """Equal, but for what is not known yet."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(_alike(old.get(key), new.get(key)) for key in old.keys() | new.keys())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_alike, old, new))
    return new is UNKNOWN or bool(old == new)
