"""Where the API server is, and who we are to it."""

import asyncio
import contextlib
import os
import ssl
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp

_REREAD_SECONDS = 1.0
"""The least time between two readings, since one may run a kubeconfig's exec plugin."""


class NoCluster(Exception):
    """No usable kubeconfig, and not inside a cluster."""


@dataclass(eq=False)
class Credentials:
    server: str
    namespace: str
    """The context's namespace, or the Pod's own."""
    configuration: Any
    """The `kubernetes` package's Configuration. In a Pod it reads the token again every minute."""
    reread: Callable[[], Awaitable["Credentials"]] | None = None
    _reread_at: float = field(default=0, init=False)
    _rereading: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    async def authorization(self) -> str | None:
        settings = await self.configuration.auth_settings()
        return next(
            (str(each["value"]).strip() for each in settings.values() if each["value"]), None
        )

    async def authorize(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """An aiohttp middleware: sends the current token, and looks for a newer one after a 401."""
        request.server_hostname = self.configuration.tls_server_name
        if sent := await self.authorization():
            request.headers["Authorization"] = sent
        response = await send(request)
        if response.status == 401 and (fresh := await self._successor(sent)):
            response.close()
            request.headers["Authorization"] = fresh
            return await send(request)
        return response

    async def _successor(self, refused: str | None) -> str | None:
        async with self._rereading:
            due = time.monotonic() > self._reread_at + _REREAD_SECONDS
            if self.reread and due and await self.authorization() == refused:
                with contextlib.suppress(NoCluster):
                    found = await self.reread()
                    # The current context may have been switched to another cluster since.
                    if found.server == self.server:
                        self.configuration = found.configuration
                self._reread_at = time.monotonic()
            current = await self.authorization()
        return None if current == refused else current

    def session(self, middlewares: Sequence[aiohttp.ClientMiddlewareType]) -> aiohttp.ClientSession:
        """One of the middlewares is to call `authorize`."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self.tls(), keepalive_timeout=30),
            # Compressing costs the API server more than it saves inside a cluster.
            headers={"User-Agent": "hearth", "Accept-Encoding": "identity"},
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self.configuration.proxy,
            middlewares=middlewares,
        )

    def tls(self) -> ssl.SSLContext:
        configuration = self.configuration
        try:
            context = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
            if configuration.cert_file:
                context.load_cert_chain(configuration.cert_file, configuration.key_file)
        except OSError as error:
            raise NoCluster(
                f"a certificate or key for {self.server} is unusable: {error}"
            ) from error
        # Many clusters' own authorities predate the checks that Python 3.13 turns on.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if not configuration.verify_ssl:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context


async def load(kubeconfig: str | None = None, context: str | None = None) -> Credentials:
    """Read the given kubeconfig, else `KUBECONFIG`, else the Pod's account, else ~/.kube/config."""
    from kubernetes.aio import client, config  # Slow to import, and only needed here.

    loaders: Any = config
    configuration = client.Configuration()
    path = kubeconfig or os.environ.get("KUBECONFIG")
    try:
        if not path and not context and "KUBERNETES_SERVICE_HOST" in os.environ:
            loaders.load_incluster_config(client_configuration=configuration)
            own = Path(loaders.incluster_config.SERVICE_TOKEN_FILENAME).with_name("namespace")
            namespace = own.read_text().strip()
        else:
            path = path or os.path.expanduser("~/.kube/config")
            loader = await loaders.load_kube_config(
                path, context, client_configuration=configuration, persist_config=False
            )
            namespace = loader.current_context["context"].get("namespace") or "default"
    except Exception as error:  # The loaders raise whatever a malformed file runs them into.
        raise NoCluster(f"no cluster is configured in {path or 'this Pod'}: {error}") from error
    server = str(configuration.host).rstrip("/")
    return Credentials(server, namespace, configuration, partial(load, kubeconfig, context))
