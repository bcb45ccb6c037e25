apiVersion: v1
kind: ServiceAccount
metadata: {name: bay-controller}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: bay-controller}
rules:
  - apiGroups: [example.hearth.dev]
    resources: [bays, bays/status]
    verbs: [get, list, watch, patch]
  - apiGroups: [hearth.dev]
    resources: [stacks]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: bay-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: bay-controller}
subjects: [{kind: ServiceAccount, name: bay-controller}]
