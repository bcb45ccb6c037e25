"""A background process that outlives the command that started it."""

import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hearth.local.errors import LocalError
from hearth.local.files import write_private

POLL_SECONDS = 0.05
# The program runs only once its pid is on disk, so a crash of ours cannot orphan it.
GATE = ("/bin/sh", "-c", 'read -r _ && exec "$@" </dev/null', "sh")


def identity(pid: int) -> str | None:
    """What tells this process from any other that had or will have its pid; None if it is gone."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, threads, started = fields[0], int(fields[17]), fields[19]
    if state in "ZX" and threads <= 1:
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}/{started}"


@dataclass(frozen=True)
class Process:
    """Known by `NAME.pid` and `NAME.log` in a directory, so any later command can find it."""

    directory: Path
    name: str

    @property
    def pid_file(self) -> Path:
        return self.directory / f"{self.name}.pid"

    @property
    def log_file(self) -> Path:
        return self.directory / f"{self.name}.log"

    @property
    def pid(self) -> int | None:
        """The pid, only while it still belongs to the process that was started."""
        record = self._record()
        pid = record.get("pid")
        if isinstance(pid, int) and (found := identity(pid)) and found == record.get("identity"):
            return pid
        return None

    @property
    def running(self) -> bool:
        return self.pid is not None

    def output(self) -> str:
        """What it has logged since its latest start."""
        with self.log_file.open("rb") as log:
            log.seek(self._record().get("logOffset", 0))
            return log.read().decode(errors="replace")

    def start(self, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        with open(os.open(self.log_file, flags, 0o600), "ab") as log:
            offset = log.tell()
            child = subprocess.Popen(
                [*GATE, *arguments],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=self.directory,
                env=environment,
                start_new_session=True,
            )
        assert child.stdin is not None
        with child.stdin as gate:
            record = {"pid": child.pid, "identity": identity(child.pid), "logOffset": offset}
            write_private(self.pid_file, json.dumps(record))
            gate.write(b"\n")
        threading.Thread(target=child.wait, name=f"reap {self.name}", daemon=True).start()

    def wait_until(self, ready: Callable[[], bool], timeout: float = 120) -> None:
        deadline = time.monotonic() + timeout
        while not ready():
            if not self.running:
                raise self._failure("exited")
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready within {timeout:g} s")
            time.sleep(POLL_SECONDS)

    def wait_for_line(self, text: str) -> None:
        self.wait_until(lambda: text in self.output())

    def send(self, number: signal.Signals) -> None:
        if (pid := self.pid) is not None:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def stop(self, grace: float = 10) -> bool:
        """Ask it to end, and kill it after `grace` seconds. Returns whether it was running."""
        was_running = self.running
        self.send(signal.SIGTERM)
        if not self._ends_within(grace):
            self.kill()
        return was_running

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        if not self._ends_within(30):
            raise LocalError(f"{self.name} (pid {self.pid}) is still there after SIGKILL")

    def _ends_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.running and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        return not self.running

    def _record(self) -> dict[str, Any]:
        try:
            record = json.loads(self.pid_file.read_text())
        except (FileNotFoundError, ValueError):
            return {}
        return record if isinstance(record, dict) else {}

    def _failure(self, what: str) -> LocalError:
        tail = "\n".join(self.output().splitlines()[-15:])
        return LocalError(f"{self.name} {what}. The end of {self.log_file}:\n{tail}")
