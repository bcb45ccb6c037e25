"""Providers for tests: by hand, scripted over raw HTTP, and on the kit."""

import asyncio
import base64
import json
import queue
import secrets
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

from hearth.provider import Created, Failure, Later, Provider, Replace
from tests.support.run import ROOT

REPLY = "hearth.dev/reply"
PROPERTIES = {
    "value": {"type": "string", "default": "1"},
    "zone": {"type": "string", "updateAllowed": False},
    "password": {"type": "string", "sensitive": True},
}


def type_manifest(**spec):
    """A ResourceType that no other test shares."""
    name = f"t{secrets.token_hex(4)}"
    own = {"typeName": f"Test::{name}", "properties": PROPERTIES, "attributes": {"echo": {}}}
    return {
        "apiVersion": "hearth.dev/v1alpha1",
        "kind": "ResourceType",
        "metadata": {"name": name},
        "spec": own | spec,
    }


class RemoteType:
    def __init__(self, cluster, **spec):
        self.manifest = type_manifest(**spec)
        self.name = self.manifest["spec"]["typeName"]
        cluster.apply(self.manifest)

    def __call__(self, keys=None, **properties):
        """A resource of this type. `keys` are further keys of the resource."""
        return {"type": self.name, "properties": properties, **(keys or {})}


def standing_request(stack, action, resource="thing", *, other_than=None):
    __tracebackhide__ = True

    def fits(found):
        request = found["status"]["request"]
        return request["action"] == action and request["token"] != other_than

    return stack.wait_resource(resource, fits)["status"]["request"]


def send(stack, text, resource="thing"):
    """Annotate a reply. Returns why it was refused, or None."""
    name = f"{stack.name}.{resource}"
    stack.cluster.annotate("StackResource", name, {REPLY: text})
    for found in stack.cluster.versions("StackResource", name):
        if found is None:
            return None
        if REPLY not in found["metadata"]["annotations"]:
            return found["status"]["receipt"].get("refused", {}).get(REPLY)
    raise AssertionError(f"The reply to {name} was not taken")


def answer(stack, request, status="COMPLETE", **fields):
    reply = {"token": request["token"], "status": status, **fields}
    return send(stack, json.dumps(reply), request["resource"])


def provider_account(cluster):
    """A kubeconfig with only the rights that the PostgreSQL example grants its provider."""
    for manifest in yaml.safe_load_all((ROOT / "examples/postgres/account.yaml").read_text()):
        cluster.apply(manifest)
    kubeconfig = cluster.kubeconfig_for("postgres-provider")
    question = "auth", "can-i", "watch", "stackresources.hearth.dev"
    cluster.eventually(
        lambda: cluster.kubectl(*question, kubeconfig=kubeconfig, check=False).returncode == 0
    )
    return kubeconfig


def assert_hidden(cluster, recordings, *values):
    """No version of a Stack or StackResource, no Event and no line of the log has them."""
    seen = [change.object for each in recordings for change in each.changes]
    assert seen
    text = json.dumps([seen, cluster.events()]) + cluster.operator.log
    for value in values:
        assert value not in text
        assert base64.b64encode(value.encode()).decode().rstrip("=") not in text


@contextmanager
def running(serving):
    """Run a coroutine in a thread of its own."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(serving)

    def run():
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(task)
        loop.close()

    thread = threading.Thread(target=run, name="provider", daemon=True)
    thread.start()
    try:
        yield
    finally:
        if thread.is_alive():
            loop.call_soon_threadsafe(task.cancel)
        thread.join(30)


class Things(Provider):
    """Keeps things in memory. Some values of the property `value` ask it to misbehave."""

    def __init__(self, type_name="Test::Thing"):
        self.type_name, self.things, self.requests = type_name, {}, []
        self.failures = 0

    def actions(self):
        return [(str(each.action), each.physical_id) for each in self.requests]

    async def create(self, request):
        again = any(each.token == request.token for each in self.requests)
        self.requests.append(request)
        name = f"thing-{request.token[:8]}"
        self.things[name] = dict(request.properties)
        if request.properties["value"] == "slow" and not again:
            raise Later("it is warming up", seconds=0)
        if self.failures:
            self.failures -= 1
            raise Failure("it came out wrong", physical_id=name)
        return Created(name, {"echo": request.properties["value"], "key": f"key-of-{name}"})

    async def update(self, request):
        self.requests.append(request)
        if request.properties["value"] == "replace":
            raise Replace("that takes a new one")
        self.things[request.physical_id] = dict(request.properties)
        if request.properties["value"] == "fail":
            raise Failure(f"cannot use {request.properties.get('password')}")
        return {"echo": request.properties["value"]}

    async def delete(self, request):
        self.requests.append(request)
        del self.things[request.physical_id]

    async def check(self, request):
        self.requests.append(request)
        if request.physical_id not in self.things:
            raise Replace("it is gone")
        if self.things[request.physical_id] != request.properties:
            raise Failure("it was edited")

    async def suspend(self, request):
        self.requests.append(request)

    resume = restore = suspend

    async def snapshot(self, request):
        self.requests.append(request)
        return f"copy-{request.snapshot}"


@dataclass
class Delivery:
    request: dict
    headers: dict
    path: str
    arrived: float = field(default_factory=time.time)
    response: queue.Queue = field(default_factory=queue.Queue)

    def respond(self, code=200, body=b"", headers=None):
        self.response.put((code, body, headers or {}))

    def reply(self, status="COMPLETE", headers=None, **fields):
        reply = {"token": self.request["token"], "status": status, **fields}
        self.respond(200, json.dumps(reply).encode(), headers)

    def hang_up(self):
        self.response.put(None)


class Endpoint:
    """An HTTP server on loopback that holds each request until the test responds to it."""

    def __init__(self):
        self.deliveries, self._arrivals = [], queue.Queue()
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                delivery = Delivery(json.loads(body), dict(self.headers), self.path)
                endpoint.deliveries.append(delivery)
                endpoint._arrivals.put(delivery)
                if response := delivery.response.get():
                    code, body, headers = response
                    with suppress(OSError):
                        self.send_response(code)
                        for name, value in {"Content-Length": len(body), **headers}.items():
                            self.send_header(name, str(value))
                        self.end_headers()
                        self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/things"
        threading.Thread(target=self._server.serve_forever, name="endpoint", daemon=True).start()

    def next(self, action):
        delivery = self._arrivals.get(timeout=60)
        assert delivery.request["action"] == action
        return delivery

    def close(self):
        self._server.shutdown()
        for delivery in self.deliveries:
            delivery.hang_up()
        self._server.server_close()
