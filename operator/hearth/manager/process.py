"""The operator process: it waits for its Lease, watches, reconciles, and stops in good order."""

import asyncio
import contextlib
import gc
import logging
import os
import re
import secrets
import signal
import socket
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn

from hearth.api import names
from hearth.helm.charts import Charts
from hearth.kube import credentials, fence, partitions
from hearth.kube.api import RESOURCE_TYPES, Api
from hearth.kube.credentials import Credentials
from hearth.kube.errors import ApiError, Forbidden, NotFound, PassingFault
from hearth.kube.lease import DURATION, Lease
from hearth.kube.shared_lease import SharedLease
from hearth.kube.transport import WATCH_SILENCE, HttpTransport
from hearth.manager import machine, probes
from hearth.manager.controllers import Controllers
from hearth.manager.metrics import Metrics
from hearth.manager.watching import Feed
from hearth.manager.webhook import keys
from hearth.manager.webhook.registration import ForeignSecret, Registration
from hearth.manager.webhook.server import Server
from hearth.resources.objects import readiness_rules

log = logging.getLogger(__name__)

_THREADS = 64
"""Many, since most only wait for a sandboxed expression, and each tenant may have a few."""
_GRACE = 1.0
"""Seconds that a shutdown gives reconciles, and then Events. Short, since a standby waits."""
_HANDOVER_GRACE = 3.0
"""The same when a replica's share changes. Longer, so that few requests are left unanswered."""
_SILENCES = 3
"""A silent watch is opened again; the process is unwell once that has failed this often."""
_RIGHTS_POLL = 5.0
_START = "start"
"""The name of the tasks that may yet start the queue, and which a shutdown so ends first."""


class CannotStart(Exception):
    pass


@dataclass(frozen=True)
class Options:
    shard: str = ""
    namespaces: Sequence[str] = ()
    kubeconfig: str | None = None
    context: str | None = None
    leader_elect: bool = False
    balance: bool = False
    lease_name: str = "hearth"
    lease_duration: int = DURATION
    listen: tuple[str, int] | None = None
    webhook: str | None = None
    webhook_listen: tuple[str, int] = "", 9443
    webhook_host: str | None = None
    watch_silence: float = WATCH_SILENCE
    gateway_url: str | None = None
    readiness_rules: Path | None = None
    chart_sources: Sequence[str] = ()
    notify_to: Sequence[str] = ()
    ui_url: str | None = None
    manage_templates: bool | None = None
    expose_groups: Sequence[str] = ()
    memory_limit: int | None = None
    """In MiB."""


def lease_name(stem: str, shard: str) -> str:
    """A label's value may have capitals and underscores; a name may not."""
    if re.fullmatch(r"[-a-z0-9]*", shard):
        return f"{stem}-{shard}" if shard else stem
    return f"{stem}-{names.short_hash(shard)}"


class _Process:
    def __init__(self, options: Options, access: Credentials) -> None:
        self._options, self._access, self._namespace = options, access, access.namespace
        self._files = machine.claim_files()
        self._transport = HttpTransport(
            access, watch_silence=options.watch_silence, most_requests=self._files.requests
        )
        # Renewals have a connection of their own, and never draw a dead one from a large pool.
        self._lease_transport = HttpTransport(access)
        self._lease_transport.requests = self._transport.requests
        self._api = Api(self._transport)
        self._lease = (SharedLease if options.balance else Lease)(
            Api(self._lease_transport),
            access.namespace,
            lease_name(options.lease_name, options.shard),
            f"{socket.gethostname()}_{secrets.token_hex(4)}",
            options.lease_duration,
        )
        self._stop = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._share = partitions.Partitions()
        self._unready: str | None = "starting"
        self._restored = self._signalled = False
        self._metrics: Metrics | None = None
        self._assemble()
        self._feed = Feed(
            self._controllers, access, self._transport.requests, options.watch_silence
        )

    def _assemble(self) -> None:
        """Make the controllers, with nothing cached."""
        options, access = self._options, self._access
        self._controllers = Controllers(
            self._api,
            shard=options.shard,
            namespaces=options.namespaces,
            namespace=access.namespace,
            manage_templates=not (options.shard or options.namespaces)
            if options.manage_templates is None
            else options.manage_templates,
            expose_groups=options.expose_groups,
        )
        self._controllers.runtime.catalog.gateway_url = options.gateway_url
        self._controllers.runtime.watches.sockets.most = self._files.watches
        self._controllers.runtime.charts = Charts(options.chart_sources)
        sender = self._controllers.notifications.sender
        sender.allowed, sender.ui_url = options.notify_to, options.ui_url
        for store in self._controllers.stores:
            store.went_back = self._went_back

    async def run(self) -> bool:
        """Run until stopped. Returns whether to start afresh, after a restore of etcd."""
        self._take_signals()
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self._transport.close)
            stack.push_async_callback(self._lease_transport.close)
            if address := self._options.listen:
                await self._listen(stack, address)
            self._spawn(_START, self._start(stack))
            limit = self._options.memory_limit
            self._spawn("tend memory", machine.tend_memory(lambda: self._controllers, limit))
            await self._stop.wait()
            await self._shut_down()
        return self._restored and not self._signalled

    def _take_signals(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._on_signal)

    def _on_signal(self) -> None:
        self._signalled = True
        self._stop.set()

    def _went_back(self, evidence: str) -> None:
        """Stop, to start afresh: a restore of etcd makes every cache and memo wrong."""
        if not self._restored:
            log.warning("%s, as after a restore of etcd; starting afresh", evidence)
        self._restored = True
        self._controllers.in_doubt.add("")
        self._stop.set()

    def _spawn(self, name: str, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        self._tasks.append(task := asyncio.create_task(work, name=name))
        task.add_done_callback(self._stop_if_failed)
        return task

    def _stop_if_failed(self, task: asyncio.Task[None]) -> None:
        if _failed(task):
            self._stop.set()

    async def _listen(self, stack: contextlib.AsyncExitStack, address: tuple[str, int]) -> None:
        self._metrics = metrics = Metrics(
            self._controllers,
            self._transport.requests,
            share=lambda: len(self._share),
            silence=self._feed.silence,
        )
        server = probes.serving(
            address, metrics.registry, ready=lambda: self._unready, alive=self._dead_watch
        )
        await _bind(stack, server, address)

    async def _serve_webhook(self, stack: contextlib.AsyncExitStack, name: str) -> None:
        server = Server(self._api, lambda body: self._controllers.would_serve(body))
        address = self._options.webhook_listen

        def use(current: keys.Keys) -> None:
            server.use(current)
            self._controllers.runtime.signing_key = current[keys.SIGNING_KEY]

        host = self._options.webhook_host or f"{name}.{self._namespace}.svc"
        registration = Registration(self._api, self._namespace, name, host, use)

        async def register() -> None:
            try:
                await registration.start()
            except (ForeignSecret, NotFound) as error:
                raise CannotStart(f"cannot store the webhook's keys: {error}") from error

        await _persist(register)
        await _bind(stack, server.serving(address), address)
        self._spawn("keep the webhook registered", registration.run())

    def _dead_watch(self) -> str | None:
        silence = self._feed.silence()
        dead = silence > _SILENCES * self._options.watch_silence
        return f"a watch has heard nothing for {silence:.0f} s" if dead else None

    async def _start(self, stack: contextlib.AsyncExitStack) -> None:
        await _persist(self._try_listing)
        if self._options.webhook:  # Before the Lease and its fence, since a standby serves it too.
            await self._serve_webhook(stack, self._options.webhook)
        if self._options.leader_elect or self._options.balance:
            await self._win_lease()
            self._spawn("keep the Lease", self._lease.keep(self._lost))
            fence.install(self._lease.require)
            await _persist(self._try_listing)  # It may have stood by for months.
        if isinstance(self._lease, SharedLease):
            await self._serve_shares(self._lease)
        else:
            self._share, self._unready = partitions.ALL, "listing what exists"
            self._spawn("watch", self._feed.run(self._take_signals))
            await self._start_controllers()

    async def _start_controllers(self) -> None:
        # Listing once the watches are open leaves no gap in which a deletion could be missed.
        await self._feed.watching.wait()
        await _persist(self._controllers.start)
        self._unready = None
        log.info("Hearth is ready")

    async def _serve_shares(self, lease: SharedLease) -> NoReturn:
        """Serve each share with new controllers, so a Stack changes hands as in any failover.

        The replica stays ready throughout: the others change over too, and one must answer
        the webhook.
        """
        self._unready = None
        self._spawn("watch", self._feed.run(self._take_signals))
        while True:
            self._share = share = lease.take_share()
            log.info("serving %d of %d partitions", len(share), partitions.COUNT)
            self._controllers.confine(share, partial(self._require_share, share))
            starting = self._spawn(_START, self._start_controllers() if share else asyncio.sleep(0))
            await lease.share_changed.wait()
            starting.cancel()
            await self._controllers.stop(_HANDOVER_GRACE)
            await asyncio.wait([starting])
            self._tasks = [e for e in self._tasks if not e.done() or _failed(e)]
            self._replace_controllers()

    def _require_share(self, share: partitions.Partitions) -> None:
        """The fence of one share's work, which also stops any task that has outlived it."""
        self._lease.require()
        if share is not self._share:
            raise PassingFault("this replica's share has changed")

    def _replace_controllers(self) -> None:
        old = self._controllers
        self._assemble()
        self._feed.follow(self._controllers)
        self._controllers.runtime.signing_key = old.runtime.signing_key
        if self._metrics:
            self._metrics.follow(self._controllers)
        asyncio.get_running_loop().call_soon(gc.collect)  # The old caches, before the new fill.

    async def _try_listing(self) -> None:
        """Check that the operator may list its kinds.

        A replica that could not work must neither take the Lease nor pass for a standby.
        """
        await self._api.send("GET", RESOURCE_TYPES.path(), query={"limit": "1"})
        for namespace in list(self._controllers.namespaces):
            try:
                await self._try_namespace(namespace)
            except Forbidden as error:
                # A tenant who deletes a namespace, or the rights in it, must not stop the others.
                if self._controllers.namespaces == [namespace]:
                    raise
                log.error("the namespace %s is not served: %s", namespace, error)
                self._controllers.namespaces.remove(namespace)
                self._spawn(f"await rights in {namespace}", self._await_rights(namespace))

    async def _try_namespace(self, namespace: str) -> None:
        for store in self._controllers.stores:
            await self._api.send("GET", store.resource.path(namespace), query={"limit": "1"})

    async def _await_rights(self, namespace: str) -> None:
        """Exit once the namespace may be listed, since kopf cannot add a watch while it runs."""
        while True:
            await asyncio.sleep(_RIGHTS_POLL)
            with contextlib.suppress(PassingFault, ApiError):
                await self._try_namespace(namespace)
                raise CannotStart(f"the namespace {namespace} can be served now; start again")

    async def _win_lease(self) -> None:
        title = f"the Lease {self._lease.namespace}/{self._lease.name}"

        def standing_by(holder: str) -> None:
            self._unready = None
            log.info("standing by: %s holds %s", holder, title)

        try:
            await self._lease.acquire(standing_by)
        except ApiError as error:
            raise CannotStart(f"cannot take {title}: {error}") from error
        log.info("took %s", title)

    def _lost(self) -> NoReturn:
        # Another may be leading already. Unwinding would let tasks run, and all that matters is
        # stored, so the safe way out is that of a crash.
        log.error("lost the Lease %s, and exits", self._lease.name)
        os._exit(1)

    async def _shut_down(self) -> None:
        self._unready = "stopping"
        log.info("stopping")
        for task in self._tasks:
            if task.get_name() == _START:
                task.cancel()
        await self._controllers.stop(0 if self._restored else _GRACE)
        for task in self._tasks:
            task.cancel()
        await self._lease.release()
        for outcome in await asyncio.gather(*self._tasks, return_exceptions=True):
            if isinstance(outcome, Exception):
                raise outcome
        log.info("stopped")


def _failed(task: asyncio.Task[None]) -> bool:
    return not task.cancelled() and task.exception() is not None


async def _bind(
    stack: contextlib.AsyncExitStack,
    server: contextlib.AbstractAsyncContextManager[None],
    address: tuple[str, int],
) -> None:
    try:
        await stack.enter_async_context(server)
    except OSError as error:
        raise CannotStart(f"cannot listen on {address[0]}:{address[1]}: {error}") from error


async def _persist(step: Callable[[], Awaitable[None]]) -> None:
    """Retry a step of the start until it works, unless a CRD or a right is missing."""
    while True:
        try:
            return await step()
        except NotFound as error:
            advice = "kubectl apply --server-side -f crds/"
            raise CannotStart(f"not all of Hearth's CRDs are installed: {advice}") from error
        except Forbidden as error:
            raise CannotStart(f"the operator's account lacks a right: {error}") from error
        except (PassingFault, ApiError) as fault:
            log.warning("cannot start yet: %s", fault)
            await asyncio.sleep(getattr(fault, "retry_after", None) or 2)


def _install_readiness_rules(path: Path) -> None:
    try:
        rules = readiness_rules.load(path)
    except readiness_rules.BadRules as error:
        raise CannotStart(f"bad readiness rules: {error}") from error
    readiness_rules.install(rules)
    log.info("%s has readiness rules for: %s", path, ", ".join(rules) or "no kind")


async def run(options: Options) -> None:
    if options.readiness_rules:
        _install_readiness_rules(options.readiness_rules)
    machine.tune_interpreter()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    access = await credentials.load(options.kubeconfig, options.context)
    while await _Process(options, access).run():
        gc.collect()  # The old caches, before the new ones fill.
