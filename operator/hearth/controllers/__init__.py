"""The reconcilers, which carry out the engine's decisions, and their wiring."""
