"""The figures as a table and a chart."""

from html import escape

# The figures' name, the work, the peer, and how many times faster Hearth is to be.
RACES = [
    ("chain", "Chain of 50 values, create", "heat", 7),
    ("diamond create", "1 + 100 + 1 values, create", "heat", 6),
    ("diamond update", "1 + 100 + 1 values, update all", "heat", 6),
    ("diamond unchanged", "1 + 100 + 1 values, none changed", "heat", 50),
    ("many create", "50 stacks of 10, create", "heat", 10),
    ("many update", "50 stacks of 10, update", "heat", 5),
    ("hook", "Hook approved until complete", "heat", 15),
    ("1000 exist", "1,000 ConfigMaps, until all exist", "helm", 2),
    ("1000 create", "1,000 ConfigMaps, until Ready", "helm", 1),
    ("1000 change", "1 of those 1,000 changed", "helm", 5),
]
# The figure's name, what it is, how to show it, and the most that it may be.
BOUNDS = [
    ("chain: floor", "Hearth's writes for the chain, from a bare client", "{:.3f} s", None),
    ("many create: floor", "The same for the 50 stacks", "{:.2f} s", None),
    ("1000 create: kubectl", "1,000 ConfigMaps by `kubectl apply --server-side`", "{:.2f} s", None),
    ("1000 create: floor", "Hearth's writes for those, from a bare client", "{:.2f} s", None),
    ("diamond unchanged: writes", "Writes for 102 unchanged resources, in all", "{:.0f}", 10),
    ("growth: ratio", "Time for 4,000 ConfigMaps against 400", "{:.1f}x", 12),
    ("fairness: hearth", "A one-resource Stack during the 4,000", "{:.2f} s", 2),
    ("fleet: hearth", "1,000 Stacks of 4 ConfigMaps, create", "{:.1f} s", None),
    ("fleet: MiB", "The operator's peak memory with those", "{:.0f} MiB", 250),
    ("idle: writes", "Writes from a restart with those until 30 s of rest", "{:.0f}", 0),
    ("idle: requests", "Requests at rest, other than watches", "{:.0f}", 0),
    ("idle: share of a core", "CPU at rest, of one core", "{:.2%}", 0.01),
    ("applications: idle MiB", "The idle operator's memory", "{:.0f} MiB", None),
    ("one application: MiB", "Its peak with one kube-prometheus", "{:.0f} MiB", 250),
    ("one application: MiB over idle", "At rest with one, over idle", "{:.0f} MiB", 50),
    ("five applications: MiB", "Its peak with four more at once", "{:.0f} MiB", 400),
    ("five applications: MiB over idle", "At rest with five, over idle", "{:.0f} MiB", 50),
    ("neighbour: alone", "A trivial Stack, alone", "{:.2f} s", None),
    ("neighbour: yaql", "At worst, beside a tenant's 64 Stacks of heavy yaql", "{:.2f} s", 2),
    ("neighbour: many", "At worst, beside a tenant's many small Stacks", "{:.2f} s", 2),
    ("neighbour: text", "At worst, beside a tenant's 16 long templates", "{:.2f} s", 2),
    ("neighbour: large", "At worst, beside a tenant's 80 objects of 600 kB", "{:.2f} s", 2),
    ("neighbour: nested", "At worst, beside a tenant's 400 nested stacks", "{:.2f} s", 2),
    ("neighbour: ratio", "The worst of those against alone", "{:.1f}x", None),
    ("tenants: Stacks", "Stacks of 4 kinds, ten to a namespace and account", "{:,.0f}", None),
    ("tenants: seconds", "Creating those", "{:.1f} s", None),
    ("tenants: tenth", "Creating a tenth as many", "{:.1f} s", None),
    ("tenants: ratio", "That time against a tenth as many", "{:.1f}x", 12),
    ("tenants: CPU", "The operator's CPU time for those", "{:.1f} s", None),
    ("tenants: MiB", "Its peak memory with those", "{:.0f} MiB", 1024),
    ("tenants: MiB at rest", "Its memory at rest with those", "{:.0f} MiB", None),
    ("tenants: open files", "Its open files with those", "{:,.0f}", None),
    ("restart: edit", "From a restart with those until an edit is complete", "{:.1f} s", 30),
    ("restart: settled", "From that restart until the operator is idle", "{:.1f} s", None),
    ("restart: writes", "Writes in that time, beyond the edit's", "{:.0f}", 0),
    ("restart: MiB", "Peak memory in that time", "{:.0f} MiB", 1024),
]


def _verdict(met):
    return "met" if met else "**missed**"


def tables(figures):
    if "growth: 400" in figures:
        figures = figures | {"growth: ratio": figures["growth: 4000"] / figures["growth: 400"]}
    lines = [
        "| Work | Hearth | Peer | Faster by | Target | Requests per resource |",
        "|---" * 6 + "|",
    ]
    for name, work, peer, target in RACES:
        if (own := figures.get(f"{name}: hearth")) is None:
            continue
        cells = [work, f"{own:.3g} s", "not run", "", f"{target}x"]
        if theirs := figures.get(f"{name}: {peer}"):
            ratio = theirs / own
            cells[2:] = (
                f"{peer.title()} {theirs:.3g} s",
                f"{ratio:.2f}x",
                f"{target}x, {_verdict(ratio >= target)}",
            )
        requests = figures.get(f"{name}: requests per resource")
        lines.append(f"| {' | '.join(cells)} | {'' if requests is None else f'{requests:.2f}'} |")
    lines += ["", "| Figure | Measured | Target |", "|---|---|---|"]
    for name, what, form, most in BOUNDS:
        if (value := figures.get(name)) is not None:
            goal = "" if most is None else f"at most {form.format(most)}, {_verdict(value <= most)}"
            lines.append(f"| {what} | {form.format(value)} | {goal} |")
    programs = ["operator", "kube-apiserver", "etcd", "kube-controller-manager"]
    lines += ["", f"| CPU seconds, Events included | {' | '.join(programs)} |", "|---" * 5 + "|"]
    for name, work, _, _ in RACES:
        if f"{name}: CPU of etcd" in figures:
            spent = (f"{figures[f'{name}: CPU of {each}']:.2f}" for each in programs)
            lines.append(f"| {work} | {' | '.join(spent)} |")
    return "\n".join(lines)


def chart(figures):
    """A pair of bars for each race, scaled to the slower of the two."""
    races = [race for race in RACES if f"{race[0]}: {race[2]}" in figures]
    parts = []
    for row, (name, work, peer, _) in enumerate(races):
        top, times = 14 + row * 46, {"Hearth": figures[f"{name}: hearth"]}
        times[peer.title()] = figures[f"{name}: {peer}"]
        parts.append(f'<text x="240" y="{top + 20}" text-anchor="end">{escape(work)}</text>')
        for lane, (who, seconds) in enumerate(times.items()):
            width, y = max(380 * seconds / max(times.values()), 1), top + lane * 17
            colour = "#8c959f" if lane else "#d1500f"
            parts.append(f'<rect x="250" y="{y}" width="{width:.0f}" height="15" fill="{colour}"/>')
            parts.append(f'<text x="{256 + width:.0f}" y="{y + 12}">{who} {seconds:.3g} s</text>')
    height = 20 + 46 * len(races)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{height}" '
        'font-family="sans-serif" font-size="12" fill="#1f2328">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
