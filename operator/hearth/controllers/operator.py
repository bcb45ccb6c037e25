"""The operator process: kopf watches Hearth's kinds and feeds the engine."""

import asyncio
import contextlib
import logging
import signal
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import kopf

from hearth.api import names
from hearth.controllers.assembly import Engine
from hearth.kube import credentials
from hearth.kube.api import Api
from hearth.kube.credentials import Credentials
from hearth.kube.errors import Forbidden, NotFound, PassingFault
from hearth.kube.store import Store
from hearth.kube.transport import WATCH_SILENCE, HttpTransport

log = logging.getLogger(__name__)

_THREADS = 64
"""Most only wait for a sandboxed expression, so one tenant cannot take them all."""


class CannotStart(Exception):
    pass


@dataclass(frozen=True)
class Options:
    shard: str = ""
    namespaces: Sequence[str] = ()
    kubeconfig: str | None = None
    context: str | None = None


def _settings(engine: Engine) -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.watching.inactivity_timeout = WATCH_SILENCE
    settings.watching.connect_timeout = 10
    settings.watching.chunk_size = 500
    settings.queueing.idle_timeout = 1
    # Giving up would end the process, and an API server may be away for long.
    settings.networking.error_backoffs = _Backoffs()
    for store in engine.stores:
        settings.watching.label_selectors[names.GROUP, store.resource.plural] = engine.labels
    return settings


class _Backoffs:
    def __iter__(self) -> Any:
        yield from (0.2, 0.5, 1, 1)
        while True:
            yield 2


def _registry(
    engine: Engine, access: Credentials, relisted: asyncio.Event
) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.ConnectionInfo:
        configuration = access.configuration
        scheme, _space, token = (await access.authorization() or "").partition(" ")
        return kopf.ConnectionInfo(
            server=access.server,
            ca_path=configuration.ssl_ca_cert,
            insecure=not configuration.verify_ssl,
            scheme=scheme or None,
            token=token or None,
            certificate_path=configuration.cert_file,
            private_key_path=configuration.key_file,
            proxy_url=configuration.proxy,
        )

    def feed(store: Store[Any]) -> None:
        plural = store.resource.plural

        @kopf.on.event(names.GROUP, names.VERSION, plural, id=plural, registry=registry)
        async def hear(event: Any, **_: Any) -> None:
            if event["type"] is None:
                relisted.set()
            engine.hear(store, event["type"], event["object"])

    for store in engine.stores:
        feed(store)
    return registry


async def _notice_deletions(engine: Engine, relisted: asyncio.Event) -> None:
    """When kopf lists again, it does not report what was deleted in the gap."""
    while True:
        await relisted.wait()
        while relisted.is_set():
            relisted.clear()
            await asyncio.sleep(1)
        try:
            await engine.relist()
        except PassingFault:
            relisted.set()


async def _start(engine: Engine) -> None:
    while True:
        try:
            return await engine.start()
        except NotFound as error:
            raise CannotStart("Hearth's CRDs are not installed: kubectl apply -f crds/") from error
        except Forbidden as error:
            raise CannotStart(f"the operator's account lacks a right: {error}") from error
        except PassingFault as fault:
            log.warning("cannot start yet: %s", fault)
            await asyncio.sleep(fault.retry_after or 2)


async def _serve(
    engine: Engine, access: Credentials, stop: asyncio.Event, options: Options
) -> None:
    await _start(engine)
    log.info("Hearth is ready")
    relisted = asyncio.Event()
    gaps = asyncio.create_task(_notice_deletions(engine, relisted), name="notice deletions")
    try:
        await kopf.operator(
            registry=_registry(engine, access, relisted),
            settings=_settings(engine),
            standalone=True,
            clusterwide=not options.namespaces,
            namespaces=options.namespaces,
            stop_flag=stop,
        )
    finally:
        gaps.cancel()


async def run(options: Options) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    access = await credentials.load(options.kubeconfig, options.context)
    transport = HttpTransport(access)
    engine = Engine(Api(transport), shard=options.shard, namespaces=options.namespaces)
    stop = asyncio.Event()
    serving = asyncio.create_task(_serve(engine, access, stop, options), name="serve")
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, serving.cancel)
    try:
        with contextlib.suppress(asyncio.CancelledError):
            await serving
    finally:
        await engine.stop(grace=1)
        await transport.close()
