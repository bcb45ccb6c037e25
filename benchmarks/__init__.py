"""Benchmarks and the endurance run. Everything stays on loopback and stops by itself."""
