"""The one place that says how the tests launch an operator."""

from hearth.local.files import locked
from hearth.local.plane import OPERATOR_READY_LINE
from hearth.local.process import Process
from hearth.local.services import HEARTH

SHARD_LABEL = "hearth.dev/shard"


class Operator:
    """Its state is on disk, so every xdist worker can hold a handle to the same process."""

    def __init__(self, plane, directory, name, shard):
        self.plane = plane
        self.shard = shard
        self.process = Process(directory, f"operator-{name}")

    @property
    def running(self):
        return self.process.running

    @property
    def log(self):
        """Everything it has logged, over all its starts."""
        file = self.process.log_file
        return file.read_text(errors="replace") if file.exists() else ""

    def start(self, *arguments, environment=None):
        """Start it unless it runs, and wait until it has listed what exists."""
        with locked(self.process.pid_file.with_suffix(".lock")):
            if not self.running:
                shard = ["--shard", self.shard] if self.shard else []
                self.process.start(
                    [*HEARTH, "operator", *shard, *arguments],
                    {**self.plane.environment(), **(environment or {})},
                )
        self.process.wait_for_line(OPERATOR_READY_LINE)

    def start_once(self):
        """Start it on first use only: one that was stopped, or crashed, stays down."""
        if self.running or not self.process.pid_file.exists():
            self.start()

    def stop(self):
        self.process.stop()

    def kill(self):
        self.process.kill()
