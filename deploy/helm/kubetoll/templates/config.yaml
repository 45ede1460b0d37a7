apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "kubetoll.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "kubetoll.labels" . | nindent 4 }}
data:
  kubetoll.yaml: | {{- include "kubetoll.config" . | nindent 4 }}
  {{- with .Values.console.signOn.settings }}
  {{- if not (contains "://" $.Values.console.url) }}{{ fail "console.signOn.settings needs console.url, with its host" }}{{ end }}
  {{- $files := dict "session_key_file" "../sign-on/session-key" }}
  {{- if not $.Values.console.signOn.publicClient }}{{ $_ := set $files "client_secret_file" "../sign-on/client-secret" }}{{ end }}
  sign-on.yaml: {{ merge $files . | toYaml | quote }}
  {{- end }}
