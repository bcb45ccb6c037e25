"""The webhook's HTTPS server. It answers only at a secret path, and never refuses a request."""

import asyncio
import contextlib
import hmac
import logging
import ssl
import tempfile
import time
from collections.abc import AsyncIterator, Callable

from aiohttp import web

from hearth.api.base import Json
from hearth.kube.api import Api, Resource
from hearth.kube.errors import ApiError, Conflict, NotFound, PassingFault
from hearth.manager.webhook import keys
from hearth.manager.webhook.keys import Keys
from hearth.manager.webhook.review import Review, review

log = logging.getLogger(__name__)

_LARGEST_REVIEW = 16 * 1024 * 1024
"""It holds an object twice, and the API server escapes some characters to six bytes."""
_PATCH_TIMEOUT = 2.0


class Server:
    def __init__(self, api: Api, serves: Callable[[Json], bool]) -> None:
        """`serves` tells whether an object is a Stack that this operator reconciles."""
        self._api, self._serves = api, serves
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._keys: Keys = {}

    def use(self, current: Keys) -> None:
        """New connections get this certificate. Open ones go on."""
        with tempfile.NamedTemporaryFile() as file:  # `ssl` reads keys only from files.
            file.write(current[keys.TLS_KEY] + b"\n" + current[keys.TLS_CERTIFICATE])
            file.flush()
            self._tls.load_cert_chain(file.name)
        self._keys = current

    @contextlib.asynccontextmanager
    async def serving(self, address: tuple[str, int]) -> AsyncIterator[None]:
        application = web.Application(client_max_size=_LARGEST_REVIEW)
        application.router.add_post("/{token}", self._answer)
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=_PATCH_TIMEOUT)
        await runner.setup()
        try:
            await web.TCPSite(runner, address[0] or None, address[1], ssl_context=self._tls).start()
            log.info("admission webhook on port %s", runner.addresses[0][1])
            yield
        finally:
            await runner.cleanup()

    async def _answer(self, call: web.Request) -> web.Response:
        # A review names any user that its sender likes, so only the API server may send one.
        token = call.match_info["token"].encode(errors="replace")
        if not hmac.compare_digest(token, self._keys[keys.TOKEN]):
            raise web.HTTPNotFound
        try:
            request = (await call.json())["request"]
            uid = request["uid"]
        except (ValueError, KeyError, TypeError, RecursionError, ConnectionError):
            raise web.HTTPBadRequest(text="this is not an AdmissionReview") from None
        try:
            key, size = self._keys[keys.SIGNING_KEY], len(await call.read())
            result = review(key, request, time.time(), size=size, serves=self._serves)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            # The object has not been validated yet. The error's text may quote it.
            about = request.get("name"), request.get("namespace"), type(error).__name__
            log.warning("cannot attribute a request for %r in %r: %s", *about)
            result = Review()
        if result.own_patch:
            await self._note_deleter(request, result.own_patch)
        return web.json_response(result.response(uid))

    async def _note_deleter(self, request: Json, patch: Json) -> None:
        old, metadata = request["oldObject"], request["oldObject"]["metadata"]
        resource = Resource(old["apiVersion"], request["resource"]["resource"])
        where = metadata["namespace"], metadata["name"]
        try:
            async with asyncio.timeout(_PATCH_TIMEOUT):
                await self._api.patch(resource, *where, patch)
        except (Conflict, NotFound):
            pass
        except (ApiError, PassingFault, TimeoutError) as error:
            log.warning("cannot note who deletes %s %s/%s: %r", old["kind"], *where, error)
