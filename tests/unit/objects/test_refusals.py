import pytest

from hearth.kube.discovery import UnknownKind
from hearth.kube.errors import ApiError, Forbidden, PassingFault, error_for


def denied(verb, resource, group=""):
    message = (
        f'User "system:serviceaccount:shop:hearth" cannot {verb} resource "{resource}" '
        f'in API group "{group}" in the namespace "other"'
    )
    return error_for(403, {"message": message})


@pytest.mark.parametrize(
    ("code", "message", "kind"),
    [
        (500, "failed calling webhook: connection refused", PassingFault),
        (429, "slow down", PassingFault),
        (500, "failed to create typed patch object: .spec.x: field not declared", ApiError),
        (403, "exceeded quota: pods", ApiError),
        (403, "error looking up service account shop/default", PassingFault),
        (403, "is attempting to grant RBAC permissions not currently held", Forbidden),
    ],
)
def test_only_what_may_mend_itself_is_a_passing_fault(code, message, kind):
    assert type(error_for(code, {"message": message})) is kind


def test_advice_grants_no_more_than_is_needed():
    error = denied("get", "deployments", "apps")
    assert "-n other --verb=get,list,watch --resource=deployments.apps" in error.advice()
    error.managing = True
    assert "--verb=get,list,watch,create,patch,delete" in error.advice()


def test_a_right_to_namespaces_is_granted_at_cluster_scope():
    assert "create clusterrole " in denied("patch", "namespaces").advice()


@pytest.mark.parametrize(
    ("api_version", "may_appear"),
    [
        ("v1", False),
        ("apps/v1", False),
        ("networking.k8s.io/v1", False),
        ("gateway.networking.k8s.io/v1", True),
        ("example.com/v1", True),
    ],
)
def test_only_a_custom_kind_is_waited_for(api_version, may_appear):
    assert UnknownKind(api_version, "Thing", []).may_appear is may_appear
