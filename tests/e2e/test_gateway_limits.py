"""Requests that are slow or too many. The gateway runs in this process, with small limits."""

import asyncio
import contextlib
import json

from aiohttp.test_utils import TestServer

from hearth.gateway.callers import Upstream
from hearth.gateway.limits import Limits
from hearth.gateway.server import Gateway
from hearth.kube import credentials
from tests.support import manifests
from tests.support.operators import SHARD_LABEL
from tests.support.programs import account, token_of

RULE = {"apiGroups": ["hearth.dev"], "resources": ["stacks"], "verbs": ["list", "watch", "patch"]}
NO_ALERTS = b'{"alerts": []}'


@contextlib.asynccontextmanager
async def serving(cluster, limits):
    """Yields a function that starts a webhook. With `whole=False` its last byte is held back."""
    gateway = Gateway(Upstream(await credentials.load(str(cluster.kubeconfig))), limits)
    async with TestServer(gateway.application()) as server, contextlib.AsyncExitStack() as sent:

        async def post(token, body=NO_ALERTS, *, whole=True):
            reader, writer = await asyncio.open_connection(server.host, server.port)
            sent.callback(writer.close)
            head = (
                f"POST /v1/namespaces/{cluster.namespace}/alertmanager HTTP/1.0\r\n"
                f"Authorization: Bearer {token}\r\nContent-Length: {len(body)}\r\n\r\n"
            )
            writer.write(head.encode() + (body if whole else body[:-1]))
            return asyncio.create_task(status(reader)), lambda: writer.write(body[-1:])

        yield post


async def status(reader):
    return int((await reader.readline()).split()[1])


async def test_time_runs_out_before_the_body_or_the_verdict(cluster):
    token = token_of(account(cluster, "alarms", RULE))
    timeouts = 0.5, 2, 8, 32

    async def answer(timeout, body, **options):
        async with serving(cluster, Limits(timeout=timeout)) as post:
            return await (await post(token, body, **options))[0]

    # On a busy machine the time may run out sooner, on the API server: that is a 503.
    for timeout in timeouts:
        if (code := await answer(timeout, NO_ALERTS, whole=False)) != 503:
            break
    assert code == 408

    # Or during the write: that is a 202 too, and the write may land late or never.
    for attempt, timeout in enumerate(timeouts):
        unserved = manifests.stack(name := f"app-{attempt}", {})
        unserved["metadata"]["labels"] = {SHARD_LABEL: "no-operator"}
        cluster.apply(unserved)
        alert = {"status": "firing", "labels": {"hearth_converge": name}, "startsAt": "now"}
        code = await answer(timeout, json.dumps({"alerts": [alert]}).encode())
        written = cluster.get("Stack", name)["metadata"].get("annotations", {})
        if written or code not in (202, 503):
            break
    assert (code, written.get("hearth.dev/action")) == (202, "converge")


async def test_open_requests_are_capped_for_each_user_and_in_all(cluster):
    one, two, three = (token_of(account(cluster, name, RULE)) for name in ("a", "b", "c"))

    async with serving(cluster, Limits(timeout=120, open_per_user=1, open_in_all=3)) as post:

        async def hold(token):
            """Of two requests at once, one is turned away and the other stays open."""
            finishers = dict([await post(token, whole=False) for _ in range(2)])
            [refused], [held] = await asyncio.wait(finishers, return_when=asyncio.FIRST_COMPLETED)
            assert refused.result() == 429
            return held, finishers[held]

        held, finish = await hold(one)
        await hold(two)
        assert await (await post(three))[0] == 200
        await hold(three)
        assert await (await post("never-looked-at"))[0] == 429

        finish()
        assert await held == 200
        assert await (await post(one))[0] == 200
