"""The kinds, their names and their conditions. No I/O."""
