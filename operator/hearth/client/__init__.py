"""The library for programs that follow, answer or extend Hearth."""
