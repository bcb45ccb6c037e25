"""Finding cycles among dependencies."""

from collections.abc import Collection, Iterator, Mapping


def find_cycles(requires: Mapping[str, Collection[str]]) -> Iterator[list[str]]:
    """Cycles that share no node, each as its names in order. Linear, and without recursion."""
    done: set[str] = set()
    for start in requires:
        if start in done:
            continue
        trail = {start: iter(sorted(requires[start]))}
        while trail:
            current = next(reversed(trail))
            following = next(trail[current], None)
            if following is None:
                done.add(trail.popitem()[0])
            elif following in trail:
                cycle = [trail.popitem()[0]]
                while cycle[-1] != following:
                    cycle.append(trail.popitem()[0])
                done.update(cycle)
                yield cycle[::-1]
            elif following in requires and following not in done:
                trail[following] = iter(sorted(requires[following]))
