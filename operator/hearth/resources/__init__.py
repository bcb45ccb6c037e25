"""The resource types, one module each, behind the protocol in `protocol`."""
