apiVersion: v1
kind: ServiceAccount
metadata: {name: load-balancer}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: load-balancer}
rules:
  - apiGroups: [hearth.dev]
    resources: [stackresources]
    verbs: [get, list, watch, patch]
  - apiGroups: [hearth.dev]
    resources: [stacks]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    resourceNames: [site]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: load-balancer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: load-balancer}
subjects: [{kind: ServiceAccount, name: load-balancer}]
