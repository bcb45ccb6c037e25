"""A seeded, deterministic simulation that drives the real reconcilers without a cluster."""
