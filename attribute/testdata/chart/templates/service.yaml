apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {settings: {{ quote .Values.settings }}}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {app: {{ .Release.Name }}}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  replicas: 3
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations: {round: {{ quote .Values.round }}}
    spec: {{ toJson .Values.pod }}
