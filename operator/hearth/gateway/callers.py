"""Connections to the API server that carry a caller's token, and nothing of the gateway's."""

import contextlib
import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass

from hearth.kube.api import Api
from hearth.kube.credentials import Credentials
from hearth.kube.errors import PassingFault
from hearth.kube.transport import HttpTransport

_REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


@dataclass(frozen=True)
class _Route:
    """The part of a configuration that finds and verifies the server. It can hold no identity."""

    ssl_ca_cert: str | None
    verify_ssl: bool
    proxy: str | None
    tls_server_name: str | None
    cert_file: None = None


class _Bearer(Credentials):
    def __init__(self, server: str, route: _Route, context: ssl.SSLContext, token: str) -> None:
        super().__init__(server, "", route)
        self._context, self._token = context, token

    async def authorization(self) -> str:
        return f"Bearer {self._token}"

    def tls(self) -> ssl.SSLContext:
        return self._context


class Caller:
    def __init__(self, transport: HttpTransport) -> None:
        self._transport = transport
        self.api = Api(transport)

    async def identify(self) -> str | None:
        """The user's name, or None if the API server does not accept the token."""
        try:
            review = await self.api.send("POST", _REVIEWS, body={})
        except PassingFault:
            if self._transport.requests["POST", 401]:
                return None
            raise
        return str(review["status"]["userInfo"]["username"])


class Upstream:
    def __init__(self, found: Credentials) -> None:
        own = found.configuration
        self._server = found.server
        self._route = _Route(own.ssl_ca_cert, own.verify_ssl, own.proxy, own.tls_server_name)
        self._context = Credentials(found.server, "", self._route).tls()

    @contextlib.asynccontextmanager
    async def connect(self, token: str) -> AsyncIterator[Caller]:
        transport = HttpTransport(_Bearer(self._server, self._route, self._context, token))
        try:
            yield Caller(transport)
        finally:
            await transport.close()
