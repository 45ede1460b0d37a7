package gate

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"strconv"
	"strings"
	"text/template"

	"github.com/kubetoll/kubetoll/internal/model"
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

// Locate reads where the gate is: at a URL, or else at a Service's name:port. It returns the host that its certificate must cover.
func Locate(address, service, namespace string) (registration Registration, host string, err error) {
	registration.Namespace = namespace
	if address != "" {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Hostname() == "" || strings.TrimSuffix(address, "/") != "https://"+parsed.Host {
			return registration, "", model.Mistakef("--url: give https, a host and a port, such as https://10.0.0.5:8444")
		}
		registration.URL = "https://" + parsed.Host
		return registration, parsed.Hostname(), nil
	}
	name, port, _ := strings.Cut(service, ":")
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || name == "" || number == 0 {
		return registration, "", model.Mistakef("--service: give a name and a port, such as kubetoll-gate:8444")
	}
	registration.Service, registration.Port = name, int(number)
	return registration, name + "." + namespace + ".svc", nil
}
