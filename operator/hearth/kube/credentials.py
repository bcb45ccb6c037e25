"""Where the API server is, and who we are to it."""

import os
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class NoCluster(Exception):
    """No usable kubeconfig, and not inside a cluster."""


@dataclass(frozen=True)
class Credentials:
    server: str
    namespace: str
    """The context's namespace, or the Pod's own."""
    configuration: Any
    """The `kubernetes` package's Configuration, which refreshes tokens as they rotate."""

    async def authorization(self) -> str | None:
        settings = await self.configuration.auth_settings()
        return next((str(each["value"]) for each in settings.values() if each["value"]), None)

    def tls(self) -> ssl.SSLContext:
        configuration = self.configuration
        context = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
        # Many clusters' own authorities predate the checks that Python 3.13 turns on.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if configuration.cert_file:
            context.load_cert_chain(configuration.cert_file, configuration.key_file)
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
            own = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
            namespace = own.read_text().strip()
        else:
            path = path or os.path.expanduser("~/.kube/config")
            loader = await loaders.load_kube_config(
                path, context, client_configuration=configuration, persist_config=False
            )
            namespace = loader.current_context["context"].get("namespace") or "default"
    except Exception as error:  # The loaders raise whatever a malformed file runs them into.
        raise NoCluster(f"no cluster is configured in {path or 'this Pod'}: {error}") from error
    return Credentials(str(configuration.host).rstrip("/"), namespace, configuration)
