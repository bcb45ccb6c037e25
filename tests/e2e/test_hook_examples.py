"""Each example's README is run as written, and prints what it says."""

import re
import shlex

import pytest

from tests.support.run import ROOT

EXAMPLES = [*sorted((ROOT / "examples/hooks").glob("*/")), ROOT / "examples/rehearsal"]


def transcript(readme):
    """Each command, with the output that is shown for it."""
    for block in re.findall(r"```console\n(.*?)```", readme.read_text(), re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, output = step.partition("\n")
            yield command, output.strip()


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_the_readme_runs_as_written(cluster, example, monkeypatch):
    monkeypatch.chdir(example)
    steps = list(transcript(example / "README.md"))
    assert any(shown for _, shown in steps)
    for command, shown in steps:
        if command.startswith("kubectl apply"):
            result = cluster.kubectl(*shlex.split(command)[1:])  # This sees to an operator.
        else:
            result = cluster.run("sh", "-c", command)
        if shown:
            assert result.stdout.strip() == shown, command
    assert cluster.list("StackResource") == []
