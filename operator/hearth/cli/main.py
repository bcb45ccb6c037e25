"""The command group. A subcommand is imported only when it runs, so `--help` is instant."""

import importlib

import click

# Name -> (module:attribute, short help).
COMMANDS: dict[str, tuple[str, str]] = {
    "local": ("hearth.cli.local:command", "Run a real control plane on this machine."),
    "operator": ("hearth.cli.operator:command", "Run the operator in the foreground."),
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, attribute = COMMANDS[cmd_name][0].split(":")
        command: click.Command = getattr(importlib.import_module(module), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, COMMANDS[name][1]) for name in self.list_commands(ctx)])


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hearth-operator")
def main() -> None:
    """Hearth converges graphs of resources on Kubernetes."""
