"""The harness for tests on a real control plane."""
