"""Gives each Bay a Stack, and mirrors that Stack into the Bay's status. It never polls."""

import contextlib
from pathlib import Path

import kopf

from hearth import client

BAY = "example.hearth.dev", "v1", "bays"
BAYS = client.Resource("example.hearth.dev/v1", "bays")
GENERATION = "example.hearth.dev/bay-generation"
TEMPLATE = Path(__file__).with_name("cluster.yaml").read_text()


def stack_name(bay: str) -> str:
    return f"bay-{bay}"


@kopf.on.login()
def log_in(**context):
    return kopf.login_with_kubeconfig(**context) or kopf.login_with_service_account(**context)


@kopf.on.startup()
async def start(settings, memo, **_):
    # Each of these would need a right beyond the Role in account.yaml, or a field in the status.
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.persistence.progress_storage = kopf.AnnotationsProgressStorage()
    memo.connection = contextlib.AsyncExitStack()
    memo.hearth = await memo.connection.enter_async_context(client.connect())


@kopf.on.cleanup()
async def stop(memo, **_):
    await memo.connection.aclose()


@kopf.on.create(*BAY)
@kopf.on.update(*BAY)
async def apply(name, namespace, meta, spec, memo, **_):
    stack = {
        "metadata": {
            "name": stack_name(name),
            "annotations": {GENERATION: str(meta["generation"])},
        },
        "spec": {
            "template": TEMPLATE,
            "parameters": {"image": spec["image"], "node_count": spec["nodeCount"]},
            "timeout": spec["timeout"],
        },
    }
    kopf.adopt(stack)
    hearth = memo.hearth.within(namespace)
    try:
        await hearth.apply(stack, manager="bay-controller")
    except client.ApiError as error:
        if error.code != 422:
            raise
        status = {"state": "INVALID", "message": str(error)}
        await report(hearth, name, status | {"observedGeneration": meta["generation"]})
        raise kopf.PermanentError(str(error)) from error


@kopf.daemon(*BAY, cancellation_timeout=1, backoff=2)
async def mirror(name, namespace, memo, **_):
    hearth, shown = memo.hearth.within(namespace), None
    async for update in hearth.watch(stack_name(name)):
        stack = update.stack
        # A status of an earlier generation would pass an old outcome off as the new spec's.
        if stack.status.observed_generation != stack.metadata.generation:
            continue
        if (status := status_of(stack)) != shown:
            await report(hearth, name, status)
            shown = status


@kopf.on.delete(*BAY)
async def delete(name, namespace, memo, **_):
    hearth = memo.hearth.within(namespace)
    await report(hearth, name, {"state": "DELETE_IN_PROGRESS"})
    try:
        await hearth.delete(stack_name(name))
    except client.Failed as failure:
        status = {"state": failure.state, "cause": failure.cause, "message": failure.message}
        await report(hearth, name, status)
        raise kopf.TemporaryError(str(failure), delay=60) from failure


def status_of(stack: client.Stack) -> dict:
    status = stack.status
    mirrored = {
        "observedGeneration": int(stack.annotations[GENERATION]),
        "state": status.state,
        "message": status.condition(client.ConditionType.READY).message,
        "outputs": status.outputs,
    }
    if status.holds(client.ConditionType.STALLED):
        mirrored["cause"] = status.condition(client.ConditionType.STALLED).reason
    return mirrored


async def report(hearth: client.Client, bay: str, status: dict) -> None:
    await hearth.api.send(
        "PATCH",
        BAYS.path(hearth.namespace, bay) + "/status",
        body=[{"op": "add", "path": "/status", "value": status}],
        content_type="application/json-patch+json",
    )
