"""Fixtures for tests on a real control plane."""

import os
import secrets

import pytest

from hearth.local.plane import ControlPlane
from tests.support import chart
from tests.support.api import Api
from tests.support.cluster import Cluster
from tests.support.external import DeployedOperator
from tests.support.operators import Operator
from tests.support.proxy import FaultProxy

CLUSTER = pytest.StashKey[Cluster]()
LOG_LINES = 200
ALONE = {"own_plane", "own_operator", "operators"}


def pytest_itemcollected(item):
    if (ALONE | {"plane_directory"}) & set(item.fixturenames):
        item.add_marker("disruptive")


def pytest_runtest_setup(item):
    if item.get_closest_marker("disruptive") and os.environ.get("HEARTH_TEST_CLUSTER"):
        pytest.skip("it starts an operator or a control plane of its own")


@pytest.fixture(scope="session")
def shared_plane(run):
    return run.shared_plane()


@pytest.fixture(scope="session")
def shared_api(shared_plane):
    return Api(shared_plane)


@pytest.fixture
def plane_directory(run):
    """A place for a control plane, which is stopped when the test ends."""
    directory = run.directory / f"plane-{secrets.token_hex(4)}"
    yield directory
    ControlPlane(directory).down()


@pytest.fixture
def own_plane(plane_directory, run):
    """A control plane that the test may disturb. The test's `cluster` is on it."""
    plane = ControlPlane(plane_directory)
    plane.up(operator=False)
    if not run.borrowed_plane:
        chart.install(plane)
    return plane


@pytest.fixture
def cluster(request, run, tmp_path_factory):
    if "own_plane" in request.fixturenames:
        plane = request.getfixturevalue("own_plane")
        api = Api(plane)
    else:
        plane, api = map(request.getfixturevalue, ("shared_plane", "shared_api"))
    alone = bool(ALONE & set(request.fixturenames))
    if alone:
        name = shard = f"own-{secrets.token_hex(4)}"
    else:
        name, shard = "shared", f"run-{run.id}" if run.borrowed_plane else None
    kind = DeployedOperator if run.external_cluster else Operator
    called = not alone or "own_plane" in request.fixturenames
    operator = kind(plane, run.directory, name, shard, called=called)
    scratch = tmp_path_factory.mktemp("cluster")
    cluster = Cluster(plane=plane, api=api, operator=operator, run=run, scratch=scratch)
    request.node.stash[CLUSTER] = cluster
    yield cluster
    if alone:
        operator.kill()
    cluster.close(release=alone)


@pytest.fixture
def own_operator(cluster):
    """A running operator that serves the Stacks of this test's `cluster`, and no others."""
    cluster.operator.start()
    return cluster.operator


@pytest.fixture
def operators(cluster, run):
    """Makes operators that are not started yet, by default for the shard of this test's Stacks.

    `cluster.operator` is one too, and starts with the first Stack unless it has run before.
    """
    made = []

    def make(shard=cluster.operator.shard):
        made.append(Operator(cluster.plane, run.directory, secrets.token_hex(4), shard))
        return made[-1]

    yield make
    for each in made:
        each.kill()
        print(f"{each.process.name}:", *each.log.splitlines()[-LOG_LINES:], sep="\n")


@pytest.fixture
def proxy(cluster):
    with FaultProxy(cluster.plane) as running:
        yield running


@pytest.fixture
def under_chart(cluster):
    if not chart.operator_kubeconfig(cluster.plane):
        pytest.skip("the chart is not installed on the plane in HEARTH_TEST_PLANE")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (cluster := item.stash.get(CLUSTER, None)):
        lines = cluster.operator.log.splitlines()
        if cluster.operator.running and cluster.operator.process.name == "operator-shared":
            lines = [line for line in lines if cluster.namespace in line]
        if lines:
            report.sections.append(("The operator's log", "\n".join(lines[-LOG_LINES:])))
    return report
