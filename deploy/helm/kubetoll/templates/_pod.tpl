{{- /* The pod template of one component. It takes (dict "root" $ "component" NAME "resources" RESOURCES). */}}
{{- define "kubetoll.pod" -}}
{{- $ := .root }}
{{- $values := .root.Values }}
{{- $containers := list . }}
{{- if and (eq .component "server") (include "kubetoll.gateIsSidecar" $) }}
{{- /* Whichever container comes first starts the engine, so both get the limits that it needs. */}}
{{- $resources := dict "requests" $values.gate.resources.requests "limits" .resources.limits }}
{{- $containers = append $containers (dict "root" $ "component" "gate" "resources" $resources) }}
{{- end }}
{{- $configured := ne .component "receiver" -}}
metadata:
  labels:
    {{- include "kubetoll.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ .component }}
    {{- $labels := deepCopy $values.pod.labels }}
    {{- /* Azure gives its identity only to pods with this label. */}}
    {{- $signsIn := or (has .component (list "server" "worker")) (and (eq .component "receiver") (eq $values.kafka.sasl.mechanism "azure")) }}
    {{- if and $signsIn (hasKey $values.serviceAccount.annotations "azure.workload.identity/client-id") }}
    {{- $_ := set $labels "azure.workload.identity/use" "true" }}
    {{- end }}
    {{- with $labels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- $annotations := deepCopy $values.pod.annotations }}
    {{- if $configured }}{{ $_ := set $annotations "checksum/config" (include "kubetoll.config" $ | sha256sum) }}{{ end }}
    {{- toYaml $annotations | nindent 4 }}
spec:
  serviceAccountName: {{ include "kubetoll.name" $ }}
  automountServiceAccountToken: {{ and $values.scrape.enabled (has .component (list "server" "worker")) }}
  # Links to our own Services would be named KUBETOLL_*, like the flags' variables.
  enableServiceLinks: false
  terminationGracePeriodSeconds: 40
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
    fsGroupChangePolicy: OnRootMismatch
    {{- with $values.pod.securityContext }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- range $key, $value := pick $values.pod "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
  {{- if $value }}{{ toYaml (dict $key $value) | nindent 2 }}{{ end }}
  {{- end }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets: {{- toYaml . | nindent 4 }}
  {{- end }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "kubetoll.selector" $ | nindent 10 }}
          app.kubernetes.io/component: {{ .component }}
  containers:
    {{- $secrets := dict }}
    {{- range $containers }}
    {{- include "kubetoll.container" . | nindent 4 }}
    {{- $secrets = merge $secrets (include "kubetoll.secrets" . | fromYaml) }}
    {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- if not (has .component (list "server" "receiver")) }}
    - {name: data, emptyDir: {}}
    {{- end }}
    {{- if $configured }}
    - {name: config, configMap: {name: {{ include "kubetoll.name" $ }}}}
    {{- end }}
    {{- range $volume, $secret := $secrets }}
    - {name: {{ $volume }}, secret: {secretName: {{ quote $secret }}, defaultMode: 288}} # 0440
    {{- end }}
    {{- with $values.pod.extraVolumes }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}
