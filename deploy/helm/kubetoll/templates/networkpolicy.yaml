{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "kubetoll.name" $ }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "kubetoll.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "kubetoll.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  # A named port matches only in the pods that have it.
  ingress:
    - ports: [{port: webhook}, {port: otlp}, {port: gate}]
      {{- with .apiserversFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports: [{port: console}]
      {{- with .consoleFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports: [{port: status}]
      {{- with .metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with .egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
