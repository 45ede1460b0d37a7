package advise

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/kubetoll/kubetoll/internal/model"
)

// The built-in schemas for the control plane and leader election come before 1000, and the one for all service accounts at 9000.
const flowControlYAML = `{{range .}}---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: {{.Name}}
  labels: {app.kubernetes.io/managed-by: kubetoll}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 5
    lendablePercent: 0
    borrowingLimitPercent: 0
    limitResponse:
      type: Queue
      queuing: {queues: 8, handSize: 2, queueLengthLimit: 50}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{.Name}}
  labels: {app.kubernetes.io/managed-by: kubetoll}
  annotations: {kubetoll.io/findings: {{quote .Kinds}}}
spec:
  priorityLevelConfiguration: {name: {{.Name}}}
  matchingPrecedence: 1000
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects:
{{- with .Stable}}
        # The newest name of {{quote .}}. A FlowSchema knows no patterns: if the name changes, match a Group here.
{{- end}}
{{- if .Account}}
        - kind: ServiceAccount
          serviceAccount: {namespace: {{quote .Namespace}}, name: {{quote .Account}}}
{{- else}}
        - kind: User
          user: {name: {{quote .User}}}
{{- end}}
      resourceRules:
{{- range .Rules}}
        - verbs: [{{quote .Verb}}]
          apiGroups: [{{quote .Group}}]
          resources: [{{quote .Resource}}]
          namespaces: ["*"]
          clusterScope: true
{{- end}}
{{end}}`

type throttledCall struct{ Verb, Group, Resource string }

type throttledCaller struct {
	Name, User, Namespace, Account, Kinds string
	// Stable is set if User is only one of the caller's names.
	Stable string
	Rules  []throttledCall
}

// FlowControl writes a PriorityLevelConfiguration and a FlowSchema for each caller with a noisy finding.
// They match only the calls that the findings name. The result is empty if no finding is noisy.
func FlowControl(findings []model.Finding) ([]byte, error) {
	byUser := map[string][]model.Finding{}
	var users []string
	for _, f := range findings {
		// Priority and Fairness sees the user after impersonation. To it, "*" means everyone.
		user := cmp.Or(f.Impersonated, f.User)
		if !f.Noisy || cmp.Or(f.LoggedImpersonated, f.LoggedUser, user) == "*" {
			continue
		}
		if byUser[user] == nil {
			users = append(users, user)
		}
		byUser[user] = append(byUser[user], f)
	}
	callers := make([]throttledCaller, len(users))
	for i, user := range users {
		callers[i] = throttle(user, byUser[user])
	}
	var out bytes.Buffer
	manifest := template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.QuoteToASCII}).Parse(flowControlYAML))
	err := manifest.Execute(&out, callers)
	return out.Bytes(), err
}

func throttle(user string, findings []model.Finding) throttledCaller {
	caller := throttledCaller{Name: flowControlName(user), User: cmp.Or(findings[0].LoggedImpersonated, findings[0].LoggedUser, user)}
	if !strings.EqualFold(caller.User, user) {
		caller.Stable = user
	}
	if account, ok := strings.CutPrefix(caller.User, "system:serviceaccount:"); ok {
		caller.Namespace, caller.Account, _ = strings.Cut(account, ":")
	}
	var kinds []string
	for _, f := range findings {
		kinds = append(kinds, string(f.Kind))
		call := throttledCall{"*", "*", "*"}
		if f.Verb != "" {
			name, subresource, _ := strings.Cut(f.Resource, "/")
			resource, group, _ := strings.Cut(name, ".")
			call = throttledCall{f.Verb, group, strings.TrimSuffix(resource+"/"+subresource, "/")}
		}
		if !slices.Contains(caller.Rules, call) {
			caller.Rules = append(caller.Rules, call)
		}
	}
	slices.Sort(kinds)
	caller.Kinds = strings.Join(slices.Compact(kinds), ",")
	return caller
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// flowControlName is a valid object name. Its hash keeps apart the users whose names look alike once cleaned.
func flowControlName(user string) string {
	name := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(user, "system:serviceaccount:")), "-")
	sum := sha256.Sum256([]byte(user))
	return fmt.Sprintf("%s-%x", strings.TrimRight("kubetoll-"+strings.TrimLeft(name[:min(len(name), 44)], "-"), "-"), sum[:3])
}
