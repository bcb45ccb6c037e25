{{- /* Helm never upgrades a chart's crds/ directory, so they are templates. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $definition := $.Files.Get $path | fromYaml }}
{{- /* Deleting a CRD deletes every Stack, and a running operator then deletes their workloads. */}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- $_ := set $definition.metadata "annotations" $keep }}
---
{{ toYaml $definition }}
{{- end }}
{{- end }}
