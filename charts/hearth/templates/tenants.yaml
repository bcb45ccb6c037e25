{{- range .Values.tenants }}
{{- if and $.Values.namespaces (not (has .namespace $.Values.namespaces)) }}
{{- fail (printf "tenants: the namespace %s is not among `namespaces`, so its Stacks would not be served" .namespace) }}
{{- end }}
{{- $account := .account | default "hearth" }}
{{- if and $.Values.impersonate (not (has $account $.Values.impersonate)) }}
{{- fail (printf "tenants: the account %s is not among `impersonate`, so no Stack could act as it" $account) }}
{{- end }}
{{- $role := .clusterRole | default "edit" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $account }}
  namespace: {{ quote .namespace }}
  labels: {{- include "hearth.labels" $ | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- /* A binding's role cannot change, so another role is another binding. */}}
  name: {{ printf "%s-%s" $account $role | quote }}
  namespace: {{ quote .namespace }}
  labels: {{- include "hearth.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $account }}, namespace: {{ quote .namespace }}}
{{- end }}
