"""The HOT template language."""
