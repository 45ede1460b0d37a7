{{- /* Short enough for the longest suffix and a StatefulSet's revision hash. */}}
{{- define "kubetoll.name" -}}
{{- ternary .Release.Name (printf "%s-kubetoll" .Release.Name) (contains "kubetoll" .Release.Name) | trunc 43 | trimSuffix "-" }}
{{- end }}

{{- /* For objects outside any namespace, so that releases in two namespaces do not collide. */}}
{{- define "kubetoll.globalName" -}}
{{ include "kubetoll.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "kubetoll.selector" -}}
app.kubernetes.io/name: kubetoll
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "kubetoll.labels" -}}
{{ include "kubetoll.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "kubetoll.image" -}}
{{- with .Values.image }}{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}{{ end }}
{{- end }}

{{- /* The gate reads the store, and the embedded engine can be reached only from inside its pod. */}}
{{- define "kubetoll.gateIsSidecar" -}}
{{- if and .Values.gate.enabled (not .Values.clickhouse.existingSecret) }}true{{ end }}
{{- end }}

{{- /* The components that the values ask for, each with its replicas, as YAML. */}}
{{- define "kubetoll.components" -}}
{{- if eq .Values.mode "single" }}
server: 1
{{- else }}
{{- if .Values.kafka.brokers }}
receiver: {{ .Values.receiver.replicas }}
{{- end }}
worker: {{ .Values.worker.replicas }}
{{- if .Values.console.enabled }}
console: {{ .Values.console.replicas }}
{{- end }}
{{- end }}
{{- if and .Values.gate.enabled (not (include "kubetoll.gateIsSidecar" .)) }}
gate: {{ .Values.gate.replicas }}
{{- end }}
{{- end }}

{{- /* The configuration file: the user's with the sources, told to read this cluster with the service account. */}}
{{- define "kubetoll.config" -}}
{{- $config := deepCopy .Values.config }}
{{- with .Values.sources }}{{ $_ := set $config "sources" (concat ($config.sources | default list) .) }}{{ end }}
{{- if .Values.scrape.enabled }}
{{- $scrape := dict "in_cluster" true "skip_object_counts" (empty .Values.scrape.countObjects) }}
{{- $config = mergeOverwrite (dict "clusters" (dict .Values.cluster (dict "scrape" $scrape))) $config }}
{{- end }}
{{- toYaml $config }}
{{- end }}
