import subprocess
import sys

from click.testing import CliRunner

from hearth.cli.main import COMMANDS, main


def test_help_lists_every_command_and_imports_none():
    command = [sys.executable, "-X", "importtime", "-m", "hearth", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(f"  {name} " in result.stdout for name in COMMANDS)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"aiohttp", "kopf", "kubernetes", "pydantic", "yaml"}


def test_down_with_nothing_running_makes_nothing(tmp_path):
    result = CliRunner().invoke(main, ["local", "down", "--dir", str(tmp_path / "absent")])
    assert (result.exit_code, list(tmp_path.iterdir())) == (0, [])
    assert "Nothing is running" in result.output


def test_a_directory_that_would_split_the_path_is_refused(tmp_path):
    result = CliRunner().invoke(main, ["local", "up", "--dir", str(tmp_path / "a:b")])
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert "colon" in result.output
