"""Which Stack, in which namespace, a file is to be planned or applied as."""

from hearth.cli import loading
from hearth.cli.connection import Connection, Exit, Failure
from hearth.cli.loading import Loaded

_METADATA = {"namespace": (str, "a string")} | dict.fromkeys(
    ("labels", "annotations"), (dict, "a mapping")
)


def aim(connection: Connection, loaded: Loaded) -> Connection:
    """The connection to the file's namespace. Refuses a file that names no usable Stack."""
    if not loaded.name:
        raise Failure(f"{loaded.file} does not name the Stack; give --name.", Exit.USAGE)
    if not loading.is_stack_name(loaded.name):
        raise Failure(f"{loaded.file}: metadata.name: {loading.NAME_RULE}.")
    for key, (kind, wanted) in _METADATA.items():
        value = loaded.manifest["metadata"].get(key)
        if value is not None and not isinstance(value, kind):
            raise Failure(f"{loaded.file}: metadata.{key}: must be {wanted}.")
    if not loaded.namespace:
        return connection
    if connection.namespace not in (None, loaded.namespace):
        message = f"{loaded.file} is for namespace {loaded.namespace}, not {connection.namespace}."
        raise Failure(message, Exit.USAGE)
    return connection.within(loaded.namespace)
