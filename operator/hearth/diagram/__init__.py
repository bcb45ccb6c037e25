"""A stack's graph as Mermaid, DOT, SVG or HTML. Pure."""
