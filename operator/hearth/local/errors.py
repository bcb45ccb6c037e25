class LocalError(Exception):
    """The embedded control plane cannot do what was asked; the message is for the user."""
