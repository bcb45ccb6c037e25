"""The rules that hold for every status of a Stack or a StackResource."""


def condition(found, kind):
    """An object's condition of that type, or None."""
    conditions = found.get("status", {}).get("conditions") or []
    return next((each for each in conditions if each["type"] == kind), None)


def is_true(found, kind):
    return (condition(found, kind) or {}).get("status") == "True"


def broken_rules(found):
    status = found.get("status", {})
    if status.get("observedGeneration", -1) == -1:
        return []
    ready, reconciling, stalled = (is_true(found, t) for t in ("Ready", "Reconciling", "Stalled"))
    conditions = status.get("conditions") or []
    rules = {
        "Ready is always present": condition(found, "Ready") is not None,
        "Stalled never comes with Reconciling": not (stalled and reconciling),
        "Ready is True only in a *_COMPLETE state": not ready
        or status.get("state", "").endswith("_COMPLETE"),
        "Ready is never True with Reconciling or Stalled": not (ready and (reconciling or stalled)),
        "Each condition has observedGeneration": all("observedGeneration" in c for c in conditions),
    }
    return [rule for rule, holds in rules.items() if not holds]


def check(found):
    """Return `found`, having asserted the rules if it is of one of Hearth's kinds."""
    is_hearth = found.get("apiVersion", "").startswith("hearth.dev/")
    if (
        is_hearth
        and found["kind"] in ("Stack", "StackResource")
        and (broken := broken_rules(found))
    ):
        name = f"{found['kind']} {found['metadata']['name']}"
        raise AssertionError(f"{name} breaks the rules {broken}: {found['status']}")
    return found
