"""Serves providers to an operator that POSTs its requests."""

import asyncio
import hmac
import logging
import math
import ssl
from collections.abc import Iterable

from aiohttp import web
from pydantic import ValidationError

from hearth.api.messages import Reply, ReplyStatus, Request
from hearth.provider.dispatcher import Dispatcher, Outcome
from hearth.provider.interface import Provider

log = logging.getLogger("hearth.provider")

_LARGEST_REQUEST = 16 * 1024 * 1024
"""Two sets of properties of 1 MiB each, with room for JSON's escapes."""


def application(
    providers: Iterable[Provider], *, token: str | None = None, patience: float = 5
) -> web.Application:
    """Takes POSTs at any path. A call that outlasts `patience` seconds goes on as IN_PROGRESS."""
    if token == "":
        raise ValueError("the bearer token is empty")
    dispatcher = Dispatcher(providers)

    async def handle(incoming: web.Request) -> web.Response:
        offered = incoming.headers.get("Authorization", "").encode(errors="replace")
        if token and not hmac.compare_digest(offered, f"Bearer {token}".encode()):
            raise web.HTTPUnauthorized(headers={"WWW-Authenticate": "Bearer"})
        try:
            request = Request.model_validate_json(await incoming.read())
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, e['loc'])) or 'body'}: {e['msg']}" for e in error.errors()
            )
            raise web.HTTPBadRequest(text="; ".join(faults)) from None
        if request.type not in dispatcher.providers:
            raise web.HTTPNotFound(text=f"this provider serves {', '.join(dispatcher.providers)}")
        try:
            outcome = await asyncio.wait_for(dispatcher.answer(request), patience)
        except TimeoutError:
            outcome = Outcome(Reply(token=request.token, status=ReplyStatus.IN_PROGRESS))
        headers = {} if outcome.final else {"Retry-After": str(math.ceil(outcome.retry_after))}
        return web.json_response(outcome.reply.to_json(), headers=headers)

    async def close(_: web.Application) -> None:
        await dispatcher.close()

    served = web.Application(client_max_size=_LARGEST_REQUEST)
    served.router.add_post("/{path:.*}", handle)
    served.on_cleanup.append(close)
    return served


async def serve_http(
    providers: Iterable[Provider],
    *,
    host: str,
    port: int,
    token: str | None = None,
    tls: ssl.SSLContext | None = None,
) -> None:
    """Runs until it is cancelled."""
    runner = web.AppRunner(application(providers, token=token), access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port, ssl_context=tls).start()
        scheme = "https" if tls else "http"
        log.info("The provider is ready at %s://%s:%d", scheme, *runner.addresses[0][:2])
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()
