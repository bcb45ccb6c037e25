"""examples/postgres against a real PostgreSQL, with only one namespace's rights."""

import base64
import os
import sys

import psycopg
import pytest
import yaml
from psycopg.conninfo import conninfo_to_dict

from hearth.local.process import Process
from tests.support import providers
from tests.support.postgres import Postgres
from tests.support.run import ROOT
from tests.support.updates import stalled, wait_work

EXAMPLE = ROOT / "examples/postgres"


@pytest.fixture
def postgres(run):
    server = Postgres(run)
    try:
        server.start()
        server.query("CREATE ROLE provider LOGIN CREATEROLE CREATEDB PASSWORD 'provider'")
        yield server
    finally:
        server.stop()


@pytest.fixture
def provider(cluster, run, postgres):
    """The process, which is not running yet."""
    process = Process(run.directory, f"provider-{cluster.namespace}")
    yield process
    process.stop()


def dsn(cluster):
    return base64.b64decode(cluster.get("Secret", "orders-database")["data"]["dsn"]).decode()


def ask(dsn, statement):
    with psycopg.connect(dsn) as connection:
        return connection.execute(statement).fetchone()[0]


@pytest.mark.timeout(420)
def test_a_database_and_its_role_follow_the_stack(cluster, postgres, provider):
    def names():
        catalogs = "SELECT rolname FROM pg_roles UNION ALL SELECT datname FROM pg_database"
        return {name for (name,) in postgres.query(catalogs) if name.startswith("orders")}

    recordings = [cluster.record("Stack"), cluster.record("StackResource")]
    for manifest in yaml.safe_load_all((EXAMPLE / "types.yaml").read_text()):
        cluster.apply(manifest)
    stack = cluster.existing_stack("orders")
    stack.apply(yaml.safe_load((EXAMPLE / "stack.yaml").read_text()))
    wait_work(stack, "role", "to answer CREATE")
    environment = {
        "PATH": os.environ["PATH"],
        "KUBECONFIG": str(providers.provider_account(cluster)),
        "PGHOST": str(postgres.directory),
        "PGDATABASE": "postgres",
        "PGUSER": "provider",
        "PGPASSWORD": "provider",
    }
    provider.start([sys.executable, str(EXAMPLE / "provider.py"), "watch"], environment)
    outputs = stack.wait_state("CREATE_COMPLETE")["outputs"]
    first = dsn(cluster)
    assert names() == {outputs["role"], outputs["database"]}
    assert ask(first, "SELECT current_database()") == outputs["database"]

    stack.update(values={"rotation": "2"}).wait_state("UPDATE_COMPLETE")
    second = dsn(cluster)
    assert ask(second, "SELECT current_user") == outputs["role"]
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        ask(first, "SELECT 1")

    postgres.query(f"ALTER ROLE {outputs['role']} CONNECTION LIMIT 3")
    stack.act("converge").wait_state("UPDATE_COMPLETE")
    assert ask(second, "SELECT rolconnlimit FROM pg_roles WHERE rolname = current_user") == 20

    stack.update(suspend=True).wait_state("SUSPEND_COMPLETE")
    with pytest.raises(psycopg.OperationalError, match="not permitted to log in"):
        ask(second, "SELECT 1")
    stack.update(suspend=False).wait_state("RESUME_COMPLETE")

    stack.update(values={"rotation": "2", "encoding": "LATIN1"}).wait_state("UPDATE_FAILED")
    assert "encoding changed; it holds data" in stalled(stack)[1]
    assert ask(second, "SELECT current_database()") == outputs["database"]

    stack.delete()
    assert names() == set()
    passwords = [conninfo_to_dict(each)["password"] for each in (first, second)]
    providers.assert_hidden(cluster, recordings, *passwords)
    assert not any(each in postgres.log + provider.output() for each in passwords)
    assert "Traceback" not in provider.output()
