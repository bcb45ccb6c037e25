"""Signals over HTTP, for callers that can only POST. It has no rights of its own."""
