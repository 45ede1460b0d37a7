{{- if .Values.gate.enabled }}
{{- $name := printf "%s-gate" (include "kubetoll.name" .) }}
{{- /* The apiserver checks the Service's DNS name, though it dials the IP. An upgrade keeps the certificate. */}}
{{- $tls := (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- if not $tls }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $ca := genCA "kubetoll gate" 3650 }}
{{- $cert := genSignedCert $name nil (list $host) 3650 $ca }}
{{- $tls = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $cert.Cert) "tls.key" (b64enc $cert.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "kubetoll.labels" . | nindent 4 }}
type: kubernetes.io/tls
data: {{- toYaml $tls | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "kubetoll.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "kubetoll.selector" . | nindent 4 }}
    app.kubernetes.io/component: {{ if include "kubetoll.gateIsSidecar" . }}server{{ else }}gate{{ end }}
  ports:
    - {name: gate, port: 8444, targetPort: gate}
---
# A test keeps this equal to what `kubetoll gate config` prints.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "kubetoll.globalName" . }}
  labels: {{- include "kubetoll.labels" . | nindent 4 }}
webhooks:
  - name: gate.kubetoll.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service: {namespace: {{ quote .Release.Namespace }}, name: {{ $name }}, port: 8444, path: /admit}
      caBundle: {{ get $tls "ca.crt" }}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, kube-public, kube-node-lease, {{ quote .Release.Namespace }}]
    matchConditions:
      - name: not-the-control-plane
        expression: '!request.userInfo.username.startsWith("system:serviceaccount:kube-system:")'
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods, replicationcontrollers]}
      - {operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [daemonsets, deployments, replicasets, statefulsets]}
      - {operations: [CREATE], apiGroups: [batch], apiVersions: [v1], resources: [cronjobs, jobs]}
{{- end }}
