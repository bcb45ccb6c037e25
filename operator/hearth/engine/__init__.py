"""State machines: stored state in, next steps out. No I/O and no clock."""
