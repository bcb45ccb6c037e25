"""What a new control plane holds: Hearth's kinds and policy, a StorageClass and an account."""

from pathlib import Path

import yaml

from hearth.api import crds, names
from hearth.local.admin import AdminClient

RBAC = "rbac.authorization.k8s.io"
ADMISSION = "admissionregistration.k8s.io/v1"
PROTECTION = "hearth-local-deletion-protection"
WEBHOOK = "hearth-local-webhook"
ACCOUNT = "hearth"
HEARTH_ROLE = "hearth-local"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def install_kinds(client: AdminClient) -> None:
    for definition in crds.manifests():
        client.apply(DEFINITIONS, definition)


def kinds_are_served(client: AdminClient) -> bool:
    return all(
        client.answers(
            f"/apis/{spec['group']}/{version['name']}/{spec['names']['plural']}", limit="1"
        )
        for spec in (definition["spec"] for definition in crds.manifests())
        for version in spec["versions"]
    )


def install_defaults(client: AdminClient) -> None:
    client.apply(
        "/apis/storage.k8s.io/v1/storageclasses",
        {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {
                "name": "standard",
                "annotations": {"storageclass.kubernetes.io/is-default-class": "true"},
            },
            "provisioner": "local.hearth.dev/stand-in",
            "volumeBindingMode": "WaitForFirstConsumer",
            "allowVolumeExpansion": True,
        },
    )
    install_role(client)
    install_account(client, "default")
    install_deletion_protection(client)


def install_deletion_protection(client: AdminClient) -> None:
    """The same policy as the chart's."""
    head = {"apiVersion": ADMISSION, "metadata": {"name": PROTECTION}}
    rule = {
        "apiGroups": [names.GROUP],
        "apiVersions": ["*"],
        "operations": ["DELETE"],
        "resources": ["stacks"],
    }
    validation = {
        "expression": "!oldObject.spec.?deletionProtection.orValue(false) || "
        "has(oldObject.metadata.deletionTimestamp) || "
        "has(namespaceObject.metadata.deletionTimestamp)",
        "reason": "Forbidden",
        "message": "this Stack has spec.deletionProtection; set that to false to delete it",
    }
    policy = {
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [validation],
    }
    client.apply(
        f"/apis/{ADMISSION}/validatingadmissionpolicies",
        head | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
    )
    binding = {"policyName": PROTECTION, "validationActions": ["Deny"]}
    client.apply(
        f"/apis/{ADMISSION}/validatingadmissionpolicybindings",
        head | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
    )


def webhook(file: str = "webhook.yaml") -> dict[str, object]:
    entry: dict[str, object] = yaml.safe_load(Path(__file__).with_name(file).read_text())
    return entry


def install_webhook(client: AdminClient, url: str) -> None:
    """The operator adds its caBundle, and a path to the URL."""
    client.apply(
        f"/apis/{ADMISSION}/mutatingwebhookconfigurations",
        {
            "apiVersion": ADMISSION,
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": WEBHOOK},
            "webhooks": [
                each | {"clientConfig": {"url": url}}
                for each in (webhook(), webhook("exposed-webhook.yaml"))
            ],
        },
    )


def install_role(client: AdminClient) -> None:
    client.apply(
        f"/apis/{RBAC}/v1/clusterroles",
        {
            "apiVersion": f"{RBAC}/v1",
            "kind": "ClusterRole",
            "metadata": {"name": HEARTH_ROLE},
            "rules": [{"apiGroups": ["hearth.dev"], "resources": ["*"], "verbs": ["*"]}],
        },
    )


def install_account(client: AdminClient, namespace: str) -> None:
    """Make the account that stacks act as, an administrator of `namespace` and of nothing else."""
    client.apply(
        f"/api/v1/namespaces/{namespace}/serviceaccounts",
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": ACCOUNT}},
    )
    for name, role in (ACCOUNT, "admin"), (f"{ACCOUNT}-kinds", HEARTH_ROLE):
        client.apply(
            f"/apis/{RBAC}/v1/namespaces/{namespace}/rolebindings",
            {
                "apiVersion": f"{RBAC}/v1",
                "kind": "RoleBinding",
                "metadata": {"name": name},
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
                "subjects": [{"kind": "ServiceAccount", "name": ACCOUNT, "namespace": namespace}],
            },
        )


def controllers_have_started(client: AdminClient) -> bool:
    """Pods need the account `default`, and `admin` is empty until its rules are gathered."""
    if not client.answers("/api/v1/namespaces/default/serviceaccounts/default"):
        return False
    rules = client.request("GET", f"/apis/{RBAC}/v1/clusterroles/admin").get("rules") or []
    # `admin` gathers from `edit`, which gathers from `view`: look for a right from each step.
    rights = {
        (resource, verb)
        for rule in rules
        for resource in rule.get("resources", [])
        for verb in rule["verbs"]
    }
    return {("roles", "create"), ("configmaps", "create"), ("configmaps", "get")} <= rights
