package gate

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"text/template"
)

// Registration says how an apiserver reaches the gate: by URL, or else by a Service in Namespace.
type Registration struct {
	URL                string
	Service, Namespace string
	Port               int
	// Authority is the PEM that signs the gate's certificate. Without it, the system's roots apply.
	Authority []byte
}

const registrationTemplate = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kubetoll-gate
webhooks:
  - name: gate.kubetoll.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
{{- if .URL}}
      url: {{json (print .URL path)}}
{{- else}}
      service: {namespace: {{json .Namespace}}, name: {{json .Service}}, port: {{.Port}}, path: {{path}}}
{{- end}}
{{- if .Authority}}
      caBundle: {{base64 .Authority}}
{{- end}}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, kube-public, kube-node-lease, {{json .Namespace}}]
    matchConditions:
      - name: not-the-control-plane
        expression: '!request.userInfo.username.startsWith("system:serviceaccount:kube-system:")'
    rules:
{{- range $group, $resources := workloads}}
      - {operations: [CREATE], apiGroups: [{{json $group}}], apiVersions: [v1], resources: {{json $resources}}}
{{- end}}
`

// Write prints the ValidatingWebhookConfiguration.
func (r Registration) Write(w io.Writer) error {
	parsed, err := template.New("registration").Funcs(template.FuncMap{
		"path": func() string { return Path }, "workloads": workloads, "base64": base64.StdEncoding.EncodeToString,
		"json": func(value any) (string, error) {
			text, err := json.Marshal(value)
			return string(text), err
		},
	}).Parse(registrationTemplate)
	if err != nil {
		return err
	}
	return parsed.Execute(w, r)
}
