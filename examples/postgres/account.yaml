# All that the provider may do, in the one namespace that it serves.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: postgres-provider
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: postgres-provider
rules:
  - apiGroups: [hearth.dev]
    resources: [stackresources]
    # `reply` counts only where the chart's admission.separateSignals is on.
    verbs: [get, list, watch, patch, reply]
  # Only because a role has a sensitive property and a sensitive attribute.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: postgres-provider
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: postgres-provider}
subjects:
  - {kind: ServiceAccount, name: postgres-provider}
