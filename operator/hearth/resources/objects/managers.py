"""Who owns which field. Apply removes a field only if no other manager has a share in it."""

from collections.abc import Sequence

from hearth.api import names
from hearth.api.base import Json

_INSTALLERS = {
    *("kubectl", "kubectl-client-side-apply", "kubectl-create", "before-first-apply"),
    *("helm", "kustomize-controller", "helm-controller", "argocd-controller"),
    names.FIELD_MANAGER,  # Its merge patches count as another manager.
}


def _applied(live: Json) -> Json | None:
    entries: list[Json] = live["metadata"].get("managedFields") or []
    ours = names.FIELD_MANAGER, "Apply"
    return next((each for each in entries if (each["manager"], each["operation"]) == ours), None)


def is_ours(live: Json, route: Sequence[str | int]) -> bool:
    fields = (_applied(live) or {}).get("fieldsV1")
    for key in route:
        fields = fields and fields.get(f"f:{key}")
        if fields is None:
            return False
    return True


def _without(theirs: Json, ours: Json, *, defaults: bool, in_item: bool = False) -> Json:
    """With `defaults`, they also hold what the server filled in, such as a probe's period.

    That would keep half of the probe alive, so a mapping within a list's item is taken whole.
    """
    left = {}
    for key, part in theirs.items():
        if key not in ours:
            if key != ".":  # Their hold on the mapping itself would leave it behind, empty.
                left[key] = part
            continue
        whole = in_item and ours[key] and all(each.startswith(("f:", ".")) for each in part)
        if defaults and whole:
            continue
        if rest := _without(part, ours[key], defaults=defaults, in_item=key.startswith("k:")):
            left[key] = rest
    return left


def unshared(live: Json) -> list[Json] | None:
    """Its `managedFields` with what the manifest sets taken from the installers; None if it is."""
    if (ours := _applied(live)) is None:
        return None
    before, after = live["metadata"]["managedFields"], []
    for each in before:
        rival = each is not ours and each["manager"] in _INSTALLERS and not each.get("subresource")
        if not rival:
            after.append(each)
        elif left := _without(
            each["fieldsV1"], ours["fieldsV1"], defaults=each["operation"] == "Update"
        ):
            after.append(each | {"fieldsV1": left})
    return None if after == before else after


def relinquished(live: Json) -> Json:
    """The patch of metadata that ends our hold on every field, so that none meets a conflict."""
    entries: list[Json] = live["metadata"].get("managedFields") or []
    others = [each for each in entries if each["manager"] != names.FIELD_MANAGER]
    return {"managedFields": others} if others else {}
