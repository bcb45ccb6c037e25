"""`hearth operator`."""

import logging

import click


@click.command()
@click.option("--shard", default="", help="Serve the Stacks labelled hearth.dev/shard=NAME.")
@click.option("--namespace", "-n", "namespaces", multiple=True, help="Serve only these namespaces.")
@click.option("--kubeconfig", help="Instead of KUBECONFIG or the Pod's own account.")
@click.option("--context", help="The kubeconfig context to use.")
@click.option("--verbose", "-v", is_flag=True, help="Log every resource's transitions too.")
def command(
    shard: str,
    namespaces: tuple[str, ...],
    kubeconfig: str | None,
    context: str | None,
    verbose: bool,
) -> None:
    """Run the operator in the foreground."""
    import uvloop

    from hearth.controllers import operator
    from hearth.kube.credentials import NoCluster

    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("hearth").setLevel(logging.DEBUG if verbose else logging.INFO)
    try:
        uvloop.run(operator.run(operator.Options(shard, namespaces, kubeconfig, context)))
    except (NoCluster, operator.CannotStart) as error:
        raise click.ClickException(str(error)) from error
