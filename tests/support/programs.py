"""Programs that a user runs beside the operator, and the narrow accounts that they run as."""

import contextlib
import json
import re
import secrets

import urllib3
import yaml

from hearth.local.process import Process
from hearth.local.services import HEARTH
from tests.support.run import ROOT, TRACEBACK

EXAMPLES = ROOT / "examples"
RBAC = "rbac.authorization.k8s.io"


def apply_file(cluster, path):
    return [cluster.apply(each) for each in yaml.safe_load_all(path.read_text())]


def example_account(cluster, example):
    """Apply an example's account.yaml, and return that account's kubeconfig."""
    return _usable(cluster, *apply_file(cluster, EXAMPLES / example / "account.yaml")[:2])


def account(cluster, name, *rules):
    """The kubeconfig of a new account with these rights, in the test's namespace only."""
    named = {"metadata": {"name": name}}
    made = cluster.apply({"apiVersion": "v1", "kind": "ServiceAccount", **named})
    role = cluster.apply({"apiVersion": f"{RBAC}/v1", "kind": "Role", "rules": rules, **named})
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name}],
    }
    cluster.apply({"apiVersion": f"{RBAC}/v1", "kind": "RoleBinding", **named, **binding})
    return _usable(cluster, made, role)


def _usable(cluster, service_account, role):
    name, rule = service_account["metadata"]["name"], role["rules"][0]
    wanted = {
        "namespace": cluster.namespace,
        "group": rule["apiGroups"][0],
        "resource": rule["resources"][0],
        "verb": rule["verbs"][0],
        "name": rule.get("resourceNames", [""])[0],
    }
    user = f"system:serviceaccount:{cluster.namespace}:{name}"
    review = {"spec": {"user": user, "resourceAttributes": wanted}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    cluster.eventually(
        lambda: cluster.api.client.request("POST", path, review)["status"]["allowed"]
    )
    return cluster.kubeconfig_for(name)


def token_of(kubeconfig):
    return json.loads(kubeconfig.read_text())["users"][0]["user"]["token"]


@contextlib.contextmanager
def running(cluster, command, kubeconfig, *, until):
    """The process lives in the run's directory, so it is swept however the run ends."""
    process = Process(cluster.operator.process.directory, f"program-{secrets.token_hex(4)}")
    environment = {**cluster.plane.environment(), "KUBECONFIG": str(kubeconfig)}
    process.start([str(word) for word in command], environment)
    try:
        process.wait_for_line(until)
        yield process
        assert process.running
        assert TRACEBACK not in process.output()
    finally:
        print(process.output())
        process.kill()


class GatewayHandle:
    def __init__(self, process, namespace):
        self.process, self.namespace = process, namespace
        self.url = re.search(r"listens on (\S+)", process.output())[1]

    def post(self, path, token, body=b"", *, namespace=None, headers=None):
        """Returns the status and the decoded answer."""
        answer = urllib3.request(
            "POST",
            f"{self.url}/v1/namespaces/{namespace or self.namespace}/{path}",
            body=body if isinstance(body, bytes) else json.dumps(body),
            headers={**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})},
            retries=False,
            timeout=90,
        )
        return answer.status, answer.json()


@contextlib.contextmanager
def gateway(cluster, *arguments):
    """Its own kubeconfig is an administrator's, so any use of that shows as a lost refusal."""
    command = [*HEARTH, "gateway", "--listen", "127.0.0.1:0", "--timeout", "60", *arguments]
    with running(cluster, command, cluster.kubeconfig, until="listens on") as process:
        yield GatewayHandle(process, cluster.namespace)
