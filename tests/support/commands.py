"""Runs `hearth`: in this process, which saves its start-up, or in a terminal of its own."""

import fcntl
import json
import os
import pty
import re
import select
import shlex
import signal
import struct
import subprocess
import termios
import time

from click.testing import CliRunner

from hearth.cli.main import main
from tests.support import manifests
from tests.support.cluster import TIMEOUT
from tests.support.operators import SHARD_LABEL

_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def hearth(cluster, *arguments, code=0, input=None, kubeconfig=None):
    """The Result, with `stdout` and `stderr`, of a command that must exit with `code`."""
    __tracebackhide__ = True
    environment = {"KUBECONFIG": str(kubeconfig or cluster.kubeconfig), "FORCE_COLOR": None}
    words = [str(each) for each in arguments]
    result = CliRunner().invoke(
        main, words, input=input, env=environment, catch_exceptions=False, color=True
    )
    assert result.exit_code == code, result.output
    return result


def data(cluster, *arguments):
    return json.loads(hearth(cluster, *arguments, "-o", "json").stdout)


def run_suggestion(cluster, output, verb):
    """Run the first `hearth VERB ...` that `output` suggests, as a shell would read it."""
    line = re.search(rf"hearth ({verb} .*)", output)
    assert line, output
    return hearth(cluster, *shlex.split(line[1], comments=True))


def shard_options(cluster):
    """What `apply` needs for this test's operator to serve the Stack."""
    cluster.operator.start_once()
    return ["--label", f"{SHARD_LABEL}={cluster.operator.shard}"] if cluster.operator.shard else []


def stack_file(directory, resources, **spec):
    path = directory / "stack.json"
    path.write_text(json.dumps(manifests.stack("app", resources, **spec)))
    return path


def _take_terminal(descriptor):
    os.login_tty(descriptor)
    # A test run that a script put in the background ignores Ctrl-C, and would pass that on.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Terminal:
    """`hearth` in the foreground of a pseudo-terminal."""

    def __init__(self, cluster, *arguments, columns=100, lines=30, **variables):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
        inherited = cluster.plane.environment()
        for name in ("NO_COLOR", "COLUMNS", "LINES"):
            inherited.pop(name, None)
        self._process = subprocess.Popen(
            ["hearth", *map(str, arguments)],
            preexec_fn=lambda: _take_terminal(slave),
            env=inherited | {"KUBECONFIG": str(cluster.kubeconfig), "TERM": "xterm"} | variables,
        )
        os.close(slave)
        self._received, self._position = b"", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._master)

    @property
    def raw(self):
        return self._received.decode(errors="replace")

    @property
    def text(self):
        return re.sub(r"\r+\n?", "\n", _ESCAPE.sub("", self.raw))

    def _read(self, deadline):
        ready, _, _ = select.select([self._master], [], [], max(0, deadline - time.monotonic()))
        assert ready and time.monotonic() < deadline, f"Time ran out:\n{self.text[-3000:]}"
        try:
            chunk = os.read(self._master, 65536)
        except OSError:  # How Linux reports that the other end has closed.
            chunk = b""
        self._received += chunk
        return chunk

    def expect(self, words):
        """Wait for words that come after those expected before."""
        deadline = time.monotonic() + TIMEOUT
        while (found := self.text.find(words, self._position)) < 0:
            assert self._read(deadline), f"It ended without {words!r}:\n{self.text[-3000:]}"
        self._position = found + len(words)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def finish(self):
        """The exit code."""
        deadline = time.monotonic() + TIMEOUT
        while self._read(deadline):
            pass
        return self._process.wait()
