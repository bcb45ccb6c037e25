"""What a Pod cannot start without. Pure."""

from collections.abc import Iterator
from dataclasses import dataclass

from hearth.local.node import Object


@dataclass(frozen=True)
class Waiting:
    reason: str
    message: str


@dataclass(frozen=True)
class Need:
    """A ConfigMap or a Secret, or one key of it."""

    kind: str
    name: str
    key: str | None = None
    volume: str | None = None

    def unmet(self, found: Object | None, namespace: str) -> Waiting | None:
        if found is None:
            cause = f'{self.kind.lower()} "{self.name}" not found'
        elif self.key is None or self.key in {
            **found.get("data", {}),
            **found.get("binaryData", {}),
        }:
            return None
        else:
            cause = f"couldn't find key {self.key} in {self.kind} {namespace}/{self.name}"
        if self.volume is None:
            return Waiting("CreateContainerConfigError", cause)
        message = f'MountVolume.SetUp failed for volume "{self.volume}" : {cause}'
        return Waiting("ContainerCreating", message)


def containers(pod: Object) -> list[Object]:
    return [*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]]


def configuration(pod: Object) -> Iterator[Need]:
    for volume in pod["spec"].get("volumes", []):
        for source in [volume, *(volume.get("projected", {}).get("sources") or [])]:
            for kind, reference in _required(source, "configMap", "secret"):
                name = reference.get("name") or reference.get("secretName", "")
                for key in [item["key"] for item in reference.get("items", [])] or [None]:
                    yield Need(kind, name, key, volume["name"])
    for container in containers(pod):
        for source in container.get("envFrom", []):
            for kind, reference in _required(source, "configMapRef", "secretRef"):
                yield Need(kind, reference["name"])
        for variable in container.get("env", []):
            source = variable.get("valueFrom", {})
            for kind, reference in _required(source, "configMapKeyRef", "secretKeyRef"):
                yield Need(kind, reference["name"], reference["key"])


def claims(pod: Object) -> Iterator[str]:
    for volume in pod["spec"].get("volumes", []):
        if "persistentVolumeClaim" in volume:
            yield volume["persistentVolumeClaim"]["claimName"]
        elif "ephemeral" in volume:
            yield f"{pod['metadata']['name']}-{volume['name']}"


def unschedulable(pod: Object, existing_claims: dict[str, Object]) -> str | None:
    """The scheduler's reason not to place this Pod yet."""
    for name in claims(pod):
        claim = existing_claims.get(name)
        if claim is None:
            cause = "not found"
        elif claim["metadata"].get("deletionTimestamp"):
            cause = "is being deleted"
        elif claim["status"].get("phase") != "Bound":
            cause = "is not bound"
        else:
            continue
        return f'0/1 nodes are available: persistentvolumeclaim "{name}" {cause}.'
    return None


def _required(source: Object, config_map: str, secret: str) -> Iterator[tuple[str, Object]]:
    for kind, field in ("ConfigMap", config_map), ("Secret", secret):
        if field in source and not source[field].get("optional"):
            yield kind, source[field]
