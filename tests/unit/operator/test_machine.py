"""The operator notices the limits of its machine."""

import subprocess
import sys
import threading
from types import SimpleNamespace

from hearth.manager import machine
from hearth.manager.machine import MEBIBYTE

HOLDS_200_MIB = "held = b'x' * 200 * 2**20; print(flush=True); input()"


def test_the_memory_of_a_child_process_counts_against_the_limit():
    runtime = SimpleNamespace(memory_shortage="")
    used, limit = 700 * MEBIBYTE, 1000 * MEBIBYTE
    used -= machine._children_bytes()  # Other tests leave idle workers.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDS_200_MIB], **pipes) as child:
        child.stdout.readline()
        machine._note_shortage(runtime, used, limit)
        child.communicate(b"\n")
    assert "memory limit of 1000 MiB" in runtime.memory_shortage
    machine._note_shortage(runtime, used, limit)
    assert not runtime.memory_shortage


def test_a_thread_that_cannot_start_is_the_limit_of_threads():
    assert not machine.out_of_threads()
    usual = threading.stack_size(2**60)  # More than any machine can map.
    try:
        assert machine.out_of_threads()
    finally:
        threading.stack_size(usual)
