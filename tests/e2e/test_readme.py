"""The README's first steps work as written."""

import re
from pathlib import Path

README = (Path(__file__).parents[2] / "README.md").read_text()


def test_the_first_stack_is_created_replaced_and_approved(cluster):
    block = re.search(r"```sh\neval .*?\n(kubectl apply.*?)```", README, re.DOTALL)[1]
    manifest, commands = re.split(r"\nYAML\n", block.partition("\n")[2])
    cluster.kubectl("apply", "-f", "-", input=manifest)
    shown = cluster.run("bash", "-ec", commands).stdout
    assert len(re.findall(r"^hello-config-\w+ ", shown, re.MULTILINE)) == 2
    (left,) = cluster.list("ConfigMap", {"hearth.dev/stack": "hello"})
    assert left["data"] == {"GREETING": "Hi"}
