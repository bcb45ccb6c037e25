"""A real PostgreSQL from conda-forge, which listens only on a socket in its own directory."""

import os
import pwd
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg

from hearth.local import binaries
from hearth.local.files import locked
from hearth.local.process import Process

PACKAGE = "postgresql==18.6"
# PostgreSQL refuses to run as root.
BECOME = """
import os, sys
user, group, directory, *command = sys.argv[1:]
os.chdir(directory)
if os.getuid() != int(user):
    os.setgroups([])
    os.setgid(int(group))
    os.setuid(int(user))
os.execv(command[0], command)
"""


class Postgres:
    def __init__(self, run):
        # Not under the run's directory or the home directory, which only their owner may enter.
        self.directory = Path(tempfile.mkdtemp(prefix="hearth-postgres-"))
        self._process = Process(run.directory, self.directory.name)
        self._password = secrets.token_hex(16)
        nobody = pwd.getpwnam("nobody") if os.getuid() == 0 else None
        self._owner = (nobody.pw_uid, nobody.pw_gid) if nobody else (os.getuid(), os.getgid())

    def start(self):
        cache = binaries.cache_directory()
        with locked(cache / "postgres.lock"):
            binaries.install([PACKAGE], self.directory / "programs", cache / "postgres")
        password = self.directory / "password"
        password.write_text(self._password)
        for path in self.directory, password:
            os.chown(path, *self._owner)
        options = "-U", "postgres", "--pwfile=password", "-A", "scram-sha-256", "--no-sync"
        initdb = self._command("initdb", "-D", "data", "--no-locale", "-E", "UTF8", *options)
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL)
        options = "-k", str(self.directory), "-h", "", "-F", "-c", "log_statement=all"
        self._process.start(self._command("postgres", "-D", "data", *options), {})
        self._process.wait_for_line("ready to accept connections")

    def stop(self):
        self._process.stop()
        shutil.rmtree(self.directory)

    @property
    def log(self):
        return self._process.output()

    def query(self, statement):
        """As the superuser. Returns the rows, if there are any."""
        login = {"user": "postgres", "password": self._password, "dbname": "postgres"}
        with psycopg.connect(host=str(self.directory), port=5432, autocommit=True, **login) as own:
            cursor = own.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def _command(self, program, *arguments):
        become = sys.executable, "-c", BECOME, *map(str, (*self._owner, self.directory))
        return [*become, str(self.directory / "programs" / "bin" / program), *arguments]
