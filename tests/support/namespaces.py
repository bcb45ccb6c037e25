"""Getting rid of a test's namespace."""

from contextlib import contextmanager

from hearth.local.admin import Refused

MERGE = {"Content-Type": "application/merge-patch+json"}
METADATA = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}


@contextmanager
def unless_gone():
    try:
        yield
    except Refused as error:
        if error.status != 404:
            raise


def discard(api, namespace, *, release):
    """Start deleting it. `release` drops the finalizers that no operator is left to drop."""
    with unless_gone():
        api.client.request("DELETE", f"/api/v1/namespaces/{namespace}")
    for name in ("Stack", "StackResource", "Secret") if release else ():
        path = api.kind(name).path(namespace)
        items = []
        with unless_gone():  # A test may have removed the CRDs.
            items = api.client.request("GET", path, headers=METADATA)["items"] or []
        for item in items:
            if item["metadata"].get("finalizers"):
                with unless_gone():
                    patch = {"metadata": {"finalizers": None}}
                    target = f"{path}/{item['metadata']['name']}"
                    api.client.request("PATCH", target, patch, headers=MERGE)
