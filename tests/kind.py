"""`make test-kind`: the image and the chart on a throwaway kind cluster, with real nodes."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from hearth.local import contents
from tests.support import chart
from tests.support.external import ADMINISTRATOR, ExternalPlane
from tests.support.run import ROOT

IMAGE, TAG = "hearth", "kind"
# Those that need no Pod of the stand-in, whose images do not exist.
SUITED = (
    "any_state",
    "groups",
    "heat_types",
    "hooks",
    "replacement",
    "sensitive_values",
    "signals",
    "tenant_isolation",
)


def run(*command):
    subprocess.run([str(word) for word in command], cwd=ROOT, check=True)


def install(directory, kubeconfig):
    plane = ExternalPlane(directory)
    plane.join(kubeconfig)
    defaults = yaml.safe_load((chart.CHART / "values.yaml").read_text())
    chart.install(
        plane,
        crds={"install": True},
        image={"repository": IMAGE, "tag": TAG, "pullPolicy": "Never"},
        admission={"exemptUsers": [*defaults["admission"]["exemptUsers"], ADMINISTRATOR]},
    )
    contents.install_role(plane.client())
    rollout = "rollout", "status", "deployment/hearth-operator", "--timeout=5m"
    subprocess.run(
        ["kubectl", *rollout, "-n", chart.NAMESPACE], env=plane.environment(), check=True
    )
    return plane


def check(plane, suited=SUITED):
    files = [f"tests/e2e/test_{name}.py" for name in suited]
    environment = {**os.environ, "HEARTH_TEST_CLUSTER": str(plane.directory)}
    environment.pop("HEARTH_TEST_PLANE", None)
    return subprocess.call([sys.executable, "-m", "pytest", *files], cwd=ROOT, env=environment)


def main():
    if missing := [name for name in ("docker", "kind") if not shutil.which(name)]:
        return f"make test-kind needs {' and '.join(missing)} on the PATH"
    run("docker", "build", "--tag", f"{IMAGE}:{TAG}", ".")
    name = f"hearth-{secrets.token_hex(3)}"
    with tempfile.TemporaryDirectory(prefix="hearth-kind-") as scratch:
        kubeconfig = Path(scratch, "kubeconfig")
        where = "--name", name, "--kubeconfig", kubeconfig
        try:
            run("kind", "create", "cluster", *where, "--wait", "5m")
            run("kind", "load", "docker-image", f"{IMAGE}:{TAG}", "--name", name)
            return check(install(Path(scratch, "plane"), kubeconfig))
        finally:
            run("kind", "delete", "cluster", *where)


if __name__ == "__main__":
    sys.exit(main())
