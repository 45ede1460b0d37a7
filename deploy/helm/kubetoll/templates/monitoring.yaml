{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "kubetoll.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubetoll.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  # The alert rules look for job="kubetoll".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "kubetoll.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: status
      interval: {{ .Values.serviceMonitor.interval }}
{{- with .Values.serviceMonitor.costsTokenSecret }}
{{- if not $.Values.console.enabled }}{{ fail "serviceMonitor.costsTokenSecret needs console.enabled" }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "kubetoll.name" $ }}-costs
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "kubetoll.labels" $ | nindent 4 }}
    {{- with $.Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "kubetoll.selector" $ | nindent 6 }}
      app.kubernetes.io/component: console
  endpoints:
    - port: console
      path: /api/v1/metrics
      interval: 1m
      scrapeTimeout: 50s
      # Else `namespace` would be kubetoll's own.
      honorLabels: true
      authorization:
        credentials: {name: {{ quote . }}, key: token}
{{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
{{- $groups := (.Files.Get "files/kubetoll.rules.yaml" | fromYaml).groups }}
{{- if .Values.serviceMonitor.costsTokenSecret }}
{{- $groups = concat $groups (.Files.Get "files/costs.rules.yaml" | fromYaml).groups }}
{{- end }}
{{- if .Values.prometheusRule.controlPlane }}
{{- $groups = concat $groups (.Files.Get "files/control-plane.rules.yaml" | fromYaml).groups }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "kubetoll.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubetoll.labels" . | nindent 4 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
