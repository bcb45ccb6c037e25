{{- $labels := merge (include "hearth.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "hearth.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "hearth.selector" . | nindent 6 }}
      app.kubernetes.io/component: operator
  endpoints:
    - port: metrics
      interval: {{ .Values.monitoring.interval }}
      # A Stack's series keeps its own namespace, not the operator's.
      honorLabels: true
      relabelings:
        - sourceLabels: [__meta_kubernetes_pod_label_hearth_dev_serves_shard]
          targetLabel: shard
{{- end }}
{{- if .Values.monitoring.alerts }}
{{- /* The job keeps another release's leader from standing in for this one's. */}}
{{- $job := ternary (printf "job=\"%s-metrics\"," (include "hearth.name" .)) "" .Values.monitoring.serviceMonitor }}
{{- $absences := list }}
{{- range prepend .Values.shards "" }}
{{- $absences = append $absences (printf "absent(hearth_leader{%sshard=%q})" $job .) }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "hearth.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | replace "absent(hearth_leader)" (join " or " $absences) | nindent 2 }}
{{- end }}
