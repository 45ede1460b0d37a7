{{- /* A container's environment. It takes the same dict as kubetoll.pod. */}}
{{- define "kubetoll.env" }}
{{- $values := .root.Values }}
- {name: KUBETOLL_DATA, value: /var/lib/kubetoll}
- {name: KUBETOLL_LOG_FORMAT, value: json}
{{- $variables := dict "status" "STATUS_LISTEN" "webhook" "LISTEN" "gate" "LISTEN" "otlp" "OTLP" "console" "CONSOLE" }}
{{- range $name, $port := include "kubetoll.ports" . | fromYaml }}
- {name: KUBETOLL_{{ get $variables $name }}, value: ":{{ $port }}"}
{{- end }}

{{- if eq .component "gate" }}
- {name: KUBETOLL_CLUSTER, value: {{ quote $values.cluster }}}
- {name: KUBETOLL_NAMESPACE, value: {{ quote .root.Release.Namespace }}}
- {name: KUBETOLL_TLS_CERT, value: /etc/kubetoll/gate/tls.crt}
- {name: KUBETOLL_TLS_KEY, value: /etc/kubetoll/gate/tls.key}
{{- else if $values.credentials.existingSecret }}
- {name: KUBETOLL_CREDENTIALS, value: /etc/kubetoll/credentials}
{{- end }}

{{- if and $values.console.enabled (has .component (list "server" "console")) }}
- {name: KUBETOLL_API_RATE, value: {{ quote $values.console.apiRate }}}
{{- with $values.console.url }}
- {name: KUBETOLL_CONSOLE_URL, value: {{ quote . }}}
{{- end }}
{{- if $values.console.signOn.settings }}
- {name: KUBETOLL_SIGN_ON, value: /etc/kubetoll/config/sign-on.yaml}
{{- end }}
{{- end }}

{{- with get (dict "server" $values.single "receiver" $values.receiver) .component }}
- {name: KUBETOLL_SPOOL_SIZE, value: {{ quote .spoolSize }}}
{{- end }}

{{- if ne .component "receiver" }}
- {name: KUBETOLL_CONFIG, value: /etc/kubetoll/config/kubetoll.yaml}
{{- with $values.clickhouse.existingSecret }}
- name: KUBETOLL_CLICKHOUSE
  valueFrom: {secretKeyRef: {name: {{ quote . }}, key: {{ quote $values.clickhouse.key }}}}
{{- end }}
{{- end }}

{{- if and $values.kafka.brokers (has .component (list "server" "receiver" "worker")) }}
{{- include "kubetoll.kafkaEnv" $values.kafka }}
{{- if ne .component "receiver" }}
- {name: KUBETOLL_GROUP, value: {{ quote $values.kafka.group }}}
{{- end }}
{{- end }}

{{- with $values.pod.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "kubetoll.kafkaEnv" }}
- {name: KUBETOLL_KAFKA, value: {{ join "," .brokers | quote }}}
- {name: KUBETOLL_TOPIC, value: {{ quote .topic }}}
- {name: KUBETOLL_PARTITIONS, value: {{ quote .partitions }}}
{{- $byIdentity := has .sasl.mechanism (list "azure" "aws") }}
{{- if or .tls.enabled $byIdentity }}
- {name: KUBETOLL_KAFKA_TLS, value: "true"}
{{- end }}
{{- if .tls.caSecret }}
- {name: KUBETOLL_KAFKA_CA, value: /etc/kubetoll/kafka-ca/ca.crt}
{{- end }}
{{- if .tls.clientSecret }}
- {name: KUBETOLL_KAFKA_CERT, value: /etc/kubetoll/kafka-client/tls.crt}
- {name: KUBETOLL_KAFKA_KEY, value: /etc/kubetoll/kafka-client/tls.key}
{{- end }}
{{- if .sasl.mechanism }}
- {name: KUBETOLL_KAFKA_SASL, value: {{ .sasl.mechanism }}}
{{- end }}
{{- if and .sasl.mechanism (not $byIdentity) }}
{{- $secret := required "kafka.sasl.mechanism needs kafka.sasl.existingSecret" .sasl.existingSecret }}
- name: KUBETOLL_KAFKA_USER
  valueFrom: {secretKeyRef: {name: {{ quote $secret }}, key: username}}
- name: KUBETOLL_KAFKA_PASSWORD
  valueFrom: {secretKeyRef: {name: {{ quote $secret }}, key: password}}
{{- end }}
{{- end }}
