apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "kubetoll.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "kubetoll.labels" . | nindent 4 }}
data:
  kubetoll.yaml: | {{- include "kubetoll.config" . | nindent 4 }}
