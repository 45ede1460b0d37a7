{{- if eq .Values.mode "distributed" }}
{{- if not (or .Values.kafka.brokers .Values.sources .Values.config.sources) }}{{ fail "mode=distributed needs kafka.brokers, or sources" }}{{ end }}
{{- $_ := required "mode=distributed needs clickhouse.existingSecret" .Values.clickhouse.existingSecret }}
{{- $_ := required "mode=distributed needs credentials.existingSecret, so that all pods share a certificate and tokens" .Values.credentials.existingSecret }}
{{- end }}
{{- $name := include "kubetoll.name" . }}
{{- range $component, $replicas := include "kubetoll.components" . | fromYaml }}
{{- $settings := get $.Values (ternary "single" $component (eq $component "server")) }}
---
apiVersion: apps/v1
kind: {{ if $settings.storage }}StatefulSet{{ else }}Deployment{{ end }}
metadata:
  name: {{ $name }}-{{ $component }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "kubetoll.labels" $ | nindent 4 }}
spec:
  replicas: {{ $replicas }}
  selector:
    matchLabels:
      {{- include "kubetoll.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template: {{- include "kubetoll.pod" (dict "root" $ "component" $component "resources" $settings.resources) | nindent 4 }}
  {{- with $settings.storage }}
  serviceName: {{ $name }}-metrics
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .size }}}}
        {{- with .className }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
{{- if and $.Values.podDisruptionBudget.enabled (gt (int $replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-{{ $component }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "kubetoll.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "kubetoll.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
{{- end }}
{{- end }}
