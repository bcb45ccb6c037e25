"""A cluster that the tests did not start, with the chart's operator running inside it."""

import base64
import json
import subprocess

from hearth.local.files import write_private
from hearth.local.plane import ControlPlane
from tests.support import chart
from tests.support.operators import Operator

ADMINISTRATOR = "system:serviceaccount:kube-system:hearth-tests"


class ExternalPlane(ControlPlane):
    """Its directory is laid out like an embedded plane's, but holds no processes."""

    @property
    def server(self):
        return json.loads(self.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]

    def join(self, kubeconfig):
        """Make an administrator with a token there, which is what the tests' client can send."""
        self._link_commands()

        def kubectl(*arguments):
            command = [self.directory / "bin" / "kubectl", "--kubeconfig", kubeconfig, *arguments]
            return subprocess.check_output(command, env=self.environment(), text=True).strip()

        namespace, account = ADMINISTRATOR.split(":")[2:]
        kubectl("create", "serviceaccount", account, "-n", namespace)
        binding = "--clusterrole=cluster-admin", f"--user={ADMINISTRATOR}"
        kubectl("create", "clusterrolebinding", account, *binding)
        token = kubectl("create", "token", account, "-n", namespace, "--duration=6h")
        view = json.loads(kubectl("config", "view", "--raw", "--minify", "-o", "json"))
        cluster = view["clusters"][0]["cluster"]
        authority = base64.b64decode(cluster["certificate-authority-data"])
        write_private(self.credentials.authority("apiserver"), authority)
        write_private(self.credentials.directory / "tokens.csv", token)
        settings = self.credentials.kubeconfig(cluster["server"], token)
        write_private(self.kubeconfig, json.dumps(settings))


class DeployedOperator(Operator):
    @property
    def namespace(self):
        return chart.NAMESPACE

    def start_once(self):
        """Its Deployment sees to that."""
