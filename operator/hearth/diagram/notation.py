"""Mermaid and DOT. Identifiers are made up here, so users' names only ever appear as labels."""

import re
from collections.abc import Iterator

from hearth.diagram.model import Tone, Vertex

# Mermaid acts on three of its keywords even between quotes.
_MERMAID_SYNTAX = re.compile(r"[^\w .:/-]|s(?=tyle)|c(?=lassDef)|d(?=irection )")
# A subgraph has room for one line of title; a second one is hidden behind its members.
_UNBROKEN_JOINT = "#160;·#160;"


def visible(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _mermaid_label(vertex: Vertex, joint: str) -> str:
    def escaped(text: str) -> str:
        return _MERMAID_SYNTAX.sub(lambda found: f"#{ord(found[0])};", visible(text))

    return '"' + joint.join(map(escaped, vertex.captions)) + '"'


def mermaid(root: Vertex) -> str:
    def members(stack: Vertex, prefix: str, indent: str) -> Iterator[str]:
        for at, each in enumerate(stack.members):
            name, tone = f"{prefix}_{at}", each.tone.name.lower()
            if each.members:
                yield f"{indent}subgraph {name}[{_mermaid_label(each, _UNBROKEN_JOINT)}]"
                yield f"{indent}  direction LR"
                yield from members(each, name, indent + "  ")
                yield f"{indent}end"
                yield f"{indent}style {name} fill:none,stroke:{each.tone.value.stroke}"
            else:
                yield f"{indent}{name}[{_mermaid_label(each, '<br/>')}]:::{tone}"
        for first, then in stack.edges():
            yield f"{indent}{prefix}_{first} --> {prefix}_{then}"

    classes = (
        f"  classDef {name.lower()} fill:{look.fill},stroke:{look.stroke},color:#111"
        for name, look in ((tone.name, tone.value) for tone in Tone if tone in root.tones())
    )
    return "\n".join(("flowchart LR", *members(root, "n", "  "), *classes)) + "\n"


def _dot_label(vertex: Vertex) -> str:
    lines = (re.sub(r'["\\]', r"\\\g<0>", visible(each)) for each in vertex.captions)
    return '"' + "\\n".join(lines).replace("&", "&amp;") + '"'


def dot(root: Vertex) -> str:
    def members(stack: Vertex, prefix: str, indent: str) -> Iterator[str]:
        for at, each in enumerate(stack.members):
            name, look = f"{prefix}_{at}", each.tone.value
            label = f"label={_dot_label(each)}"
            if each.members:
                yield f"{indent}subgraph cluster_{name} {{"
                yield f'{indent}  {label}; style=rounded; color="{look.stroke}";'
                # An edge cannot end at a cluster, only be cut off at its border.
                yield f"{indent}  {name} [shape=point, style=invis];"
                yield from members(each, name, indent + "  ")
                yield f"{indent}}}"
            else:
                yield f'{indent}{name} [{label}, fillcolor="{look.fill}", color="{look.stroke}"];'
        for first, then in stack.edges():
            ends = (("ltail", first), ("lhead", then))
            cut = [f"{end}=cluster_{prefix}_{at}" for end, at in ends if stack.members[at].members]
            attributes = f" [{', '.join(cut)}]" if cut else ""
            yield f"{indent}{prefix}_{first} -> {prefix}_{then}{attributes};"

    head = (
        "digraph stack {",
        f"  label={_dot_label(root)}; labelloc=t; rankdir=LR; compound=true; fontname=Helvetica;",
        '  node [shape=box, style="rounded,filled", fontname=Helvetica];',
    )
    return "\n".join((*head, *members(root, "n", "  "), "}")) + "\n"
