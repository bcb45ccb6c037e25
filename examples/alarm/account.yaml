apiVersion: v1
kind: ServiceAccount
metadata: {name: alertmanager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: alertmanager}
rules:
  - apiGroups: [hearth.dev]
    resources: [stackresources]
    verbs: [get, list, watch, patch]
  - apiGroups: [hearth.dev]
    resources: [stacks]
    resourceNames: [farm]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: alertmanager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: alertmanager}
subjects: [{kind: ServiceAccount, name: alertmanager}]
