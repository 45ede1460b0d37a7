{{- /* Each template here takes the same dict as kubetoll.pod. */}}

{{- define "kubetoll.container" -}}
{{- $values := .root.Values }}
{{- $ports := include "kubetoll.ports" . | fromYaml }}
{{- $probe := dict "path" "/healthz" "port" (ternary "status" .component (hasKey $ports "status")) "scheme" (ternary "HTTPS" "HTTP" (eq .component "gate")) -}}
- name: {{ .component }}
  image: {{ include "kubetoll.image" .root | quote }}
  imagePullPolicy: {{ $values.image.pullPolicy }}
  args: [{{ get (dict "server" "serve" "receiver" "receive" "worker" "work") .component | default .component }}]
  # Settings are variables, so that commands run by `kubectl exec` share them.
  env: {{- include "kubetoll.env" . | trim | nindent 4 }}
  ports:
    {{- range $name, $port := $ports }}
    - {name: {{ $name }}, containerPort: {{ $port }}}
    {{- end }}
  startupProbe: {httpGet: {{ toJson $probe }}, periodSeconds: 1, failureThreshold: 300}
  livenessProbe: {httpGet: {{ toJson $probe }}, timeoutSeconds: 5, failureThreshold: 6}
  {{- if $ports.status }}{{ $_ := set $probe "path" "/readyz" }}{{ end }}
  readinessProbe: {httpGet: {{ toJson $probe }}, periodSeconds: 5, timeoutSeconds: 5}
  resources: {{- toYaml .resources | nindent 4 }}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  volumeMounts:
    - {name: data, mountPath: /var/lib/kubetoll}
    - {name: tmp, mountPath: /tmp}
    {{- if ne .component "receiver" }}
    - {name: config, mountPath: /etc/kubetoll/config, readOnly: true}
    {{- end }}
    {{- range $volume, $_ := include "kubetoll.secrets" . | fromYaml }}
    - {name: {{ $volume }}, mountPath: /etc/kubetoll/{{ $volume }}, readOnly: true}
    {{- end }}
    {{- with $values.pod.extraVolumeMounts }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}

{{- /* A container's ports by name, as YAML. */}}
{{- define "kubetoll.ports" }}
{{- $values := .root.Values }}
{{- if has .component (list "server" "receiver" "worker") }}
status: 9090
{{- end }}
{{- if has .component (list "server" "receiver") }}
webhook: 8443
{{- if $values.otlp.enabled }}
otlp: 4317
{{- end }}
{{- end }}
{{- if and $values.console.enabled (has .component (list "server" "console")) }}
console: 8080
{{- end }}
{{- if eq .component "gate" }}
gate: 8444
{{- end }}
{{- end }}

{{- /* The Secrets that a container mounts, by their folder under /etc/kubetoll, as YAML. */}}
{{- define "kubetoll.secrets" }}
{{- $values := .root.Values }}
{{- $secrets := dict "credentials" $values.credentials.existingSecret }}
{{- if eq .component "gate" }}
{{- $secrets = dict "gate" (printf "%s-gate" (include "kubetoll.name" .root)) }}
{{- else if ne .component "console" }}
{{- $secrets = merge $secrets (dict "kafka-ca" $values.kafka.tls.caSecret "kafka-client" $values.kafka.tls.clientSecret) }}
{{- end }}
{{- if and $values.console.enabled $values.console.signOn.settings (has .component (list "server" "console")) }}
{{- $_ := set $secrets "sign-on" (required "console.signOn.settings needs console.signOn.existingSecret" $values.console.signOn.existingSecret) }}
{{- end }}
{{- range $folder, $secret := $secrets }}
{{- if $secret }}
{{ $folder }}: {{ quote $secret }}
{{- end }}
{{- end }}
{{- end }}
