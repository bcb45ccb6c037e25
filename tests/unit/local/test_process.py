import json
import os

import pytest

from hearth.local.errors import LocalError
from hearth.local.process import Process


@pytest.fixture
def process(tmp_path):
    process = Process(tmp_path, "subject")
    yield process
    process.kill()


def start(process, script):
    process.start(["/bin/sh", "-c", script], os.environ)


def test_a_pid_that_another_process_has_taken_is_not_signalled(process, tmp_path):
    start(process, "exec sleep 60")
    stale = Process(tmp_path, "stale")
    stale.pid_file.write_text(json.dumps({"pid": process.pid, "identity": "an earlier boot/1"}))
    assert stale.stop() is False
    assert process.running


@pytest.mark.parametrize("content", ["", "{", "[]", '{"pid": "1"}'])
def test_a_damaged_record_means_not_running(process, content):
    process.pid_file.write_text(content)
    assert not process.running


def test_one_that_ignores_sigterm_is_killed(process):
    start(process, "trap '' TERM; echo deaf; exec sleep 60")
    process.wait_for_line("deaf")
    assert process.stop(grace=0.1) is True
    assert not process.running


def test_a_failed_start_shows_its_own_output_and_not_an_earlier_one(process):
    start(process, "echo ready; exec sleep 60")
    process.wait_for_line("ready")
    process.stop()
    start(process, "echo no such flag")
    with pytest.raises(LocalError, match=r"subject exited.*\nno such flag$"):
        process.wait_for_line("ready")
