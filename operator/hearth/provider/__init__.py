"""A kit for providers: a remote resource type is one class, served over either transport."""

from hearth.api.messages import Request, RequestAction
from hearth.provider.annotations import serve_annotations
from hearth.provider.command import main
from hearth.provider.http import application, serve_http
from hearth.provider.interface import Attributes, Created, Failure, Later, Provider, Replace

__all__ = [
    "Attributes",
    "Created",
    "Failure",
    "Later",
    "Provider",
    "Replace",
    "Request",
    "RequestAction",
    "application",
    "main",
    "serve_annotations",
    "serve_http",
]
