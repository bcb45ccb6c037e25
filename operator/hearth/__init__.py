"""Hearth converges graphs of resources on Kubernetes."""
