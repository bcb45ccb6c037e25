{{- if .Values.gateway.enabled }}
{{- $name := printf "%s-gateway" (include "hearth.name" .) }}
{{- $secret := .Values.gateway.tlsSecret }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty $secret) }}
{{- $selector := include "hearth.selector" . | fromYaml }}
{{- $_ := set $selector "app.kubernetes.io/component" "gateway" }}
# Bound to no role: the gateway acts with each caller's token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "hearth.labels" . | nindent 4 }}
{{ include "hearth.deployment" (dict "root" . "name" $name "replicas" .Values.gateway.replicas "selector" $selector) }}
      serviceAccountName: {{ $name }}
      containers:
        - name: gateway
          {{- include "hearth.container" . | nindent 10 }}
          args:
            - gateway
            - --listen=:8080
            {{- if $secret }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            {{- else }}
            - --plain-http
            {{- end }}
          ports:
            - {name: signals, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: signals, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /healthz, port: signals, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: signals, scheme: {{ $scheme }}}
            timeoutSeconds: 10
          resources: {{- toYaml .Values.gateway.resources | nindent 12 }}
          {{- if $secret }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: {{ quote $secret }}}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "hearth.labels" . | nindent 4 }}
spec:
  type: {{ .Values.gateway.serviceType }}
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: {{ lower $scheme }}, port: {{ ternary 80 443 (empty $secret) }}, targetPort: signals}
{{- end }}
