"""Turns Stacks and Events into text. Nothing here talks to a cluster."""
