"""A command line for a provider."""

import asyncio
import contextlib
import logging
import signal
import ssl
from collections.abc import Awaitable, Sequence
from pathlib import Path

import click

from hearth.kube.credentials import NoCluster
from hearth.kube.errors import ApiError, Forbidden
from hearth.provider.annotations import serve_annotations
from hearth.provider.http import serve_http
from hearth.provider.interface import Provider

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def main(*providers: Provider) -> None:
    """Serve these over the transport that the process's arguments ask for, until SIGTERM."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    _command.main(obj=providers)


@click.group(help="Carry out the requests of Hearth's remote resource types.")
def _command() -> None:
    pass


@_command.command("watch", help="Answer the requests that stand in StackResources.")
@click.option("--namespace", "-n", help="Default: the context's, or the Pod's own.")
@click.option("--all-namespaces", "-A", is_flag=True, help="Needs cluster-wide rights.")
@click.option("--kubeconfig", help="Default: KUBECONFIG, or the Pod's account.")
@click.option("--context", help="The kubeconfig's context.")
@click.pass_obj
def _watch(
    providers: Sequence[Provider],
    namespace: str | None,
    all_namespaces: bool,
    kubeconfig: str | None,
    context: str | None,
) -> None:
    namespace = "" if all_namespaces else namespace or None
    _run(serve_annotations(providers, namespace=namespace, kubeconfig=kubeconfig, context=context))


@_command.command("http", help="Answer the requests that the operator POSTs.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8443, show_default=True)
@click.option("--certificate", type=_FILE, help="Serve HTTPS with this PEM chain.")
@click.option("--key", type=_FILE, help="Its private key, unless that is in the same file.")
@click.option("--token-file", type=_FILE, help="Demand this bearer token.")
@click.pass_obj
def _http(
    providers: Sequence[Provider],
    host: str,
    port: int,
    certificate: Path | None,
    key: Path | None,
    token_file: Path | None,
) -> None:
    if (token_file or key) and not certificate:
        raise click.UsageError("--token-file and --key need --certificate")
    token, tls = token_file.read_text().strip() if token_file else None, None
    if token == "":
        raise click.UsageError(f"{token_file} is empty")
    if certificate:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            tls.load_cert_chain(certificate, key)
        except ssl.SSLError as error:
            raise click.UsageError(
                f"no certificate and matching key in PEM form: {error}"
            ) from error
    _run(serve_http(providers, host=host, port=port, token=token, tls=tls))


def _run(serving: Awaitable[None]) -> None:
    async def until_signalled() -> None:
        task = asyncio.ensure_future(serving)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with contextlib.suppress(asyncio.CancelledError):
            await task

    try:
        asyncio.run(until_signalled())
    except Forbidden as error:
        advice = "It needs get, list, watch and patch on stackresources.hearth.dev."
        raise click.ClickException(f"{error}. {advice}") from error
    except (ApiError, NoCluster, OSError) as error:
        raise click.ClickException(str(error)) from error
