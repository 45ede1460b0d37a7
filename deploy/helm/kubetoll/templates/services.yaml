{{- $name := include "kubetoll.name" . }}
{{- $single := eq .Values.mode "single" }}
{{- if or $single .Values.kafka.brokers }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "kubetoll.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  {{- range $key, $value := pick .Values.service "type" "clusterIP" "loadBalancerSourceRanges" }}
  {{- if $value }}{{ toYaml (dict $key $value) | nindent 2 }}{{ end }}
  {{- end }}
  selector:
    {{- include "kubetoll.selector" . | nindent 4 }}
    app.kubernetes.io/component: {{ ternary "server" "receiver" $single }}
  ports:
    - name: webhook
      port: {{ .Values.service.port }}
      targetPort: webhook
      {{- with .Values.service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
    {{- if .Values.otlp.enabled }}
    - {name: otlp, port: 4317, targetPort: otlp}
    {{- end }}
{{- end }}
---
# Apart from the webhook's Service, so that exposing that does not expose this.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubetoll.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "kubetoll.selector" . | nindent 4 }}
  ports:
    - {name: status, port: 9090, targetPort: status}
{{- if .Values.console.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-console
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubetoll.labels" . | nindent 4 }}
    app.kubernetes.io/component: console
spec:
  selector:
    {{- include "kubetoll.selector" . | nindent 4 }}
    app.kubernetes.io/component: {{ ternary "server" "console" $single }}
  ports:
    - {name: console, port: 8080, targetPort: console}
{{- end }}
