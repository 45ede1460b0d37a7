package auditsetup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/yamltext"
)

type policy struct {
	APIVersion string   `yaml:"apiVersion"`
	Kind       string   `yaml:"kind"`
	OmitStages []string `yaml:"omitStages"`
	Rules      []rule   `yaml:"rules"`
}

type rule struct {
	Level           string   `yaml:"level"`
	Users           []string `yaml:"users"`
	UserGroups      []string `yaml:"userGroups"`
	Verbs           []string `yaml:"verbs"`
	Namespaces      []string `yaml:"namespaces"`
	NonResourceURLs []string `yaml:"nonResourceURLs"`
	OmitStages      []string `yaml:"omitStages"`
	Resources       []struct {
		Group         string   `yaml:"group"`
		Resources     []string `yaml:"resources"`
		ResourceNames []string `yaml:"resourceNames"`
	} `yaml:"resources"`
}

// Hidden says, a sentence each, what an audit policy keeps from the bill.
func Hidden(policyFile []byte) ([]string, error) {
	p, err := parsePolicy(policyFile)
	if err != nil {
		return nil, err
	}
	var hidden []string
	for i, r := range p.Rules {
		scope := r.scope()
		requests := cmp.Or(scope, "all requests that reach it")
		omitted := slices.Concat(p.OmitStages, r.OmitStages)
		noStart, noEnd := slices.Contains(omitted, "ResponseStarted"), slices.Contains(omitted, "ResponseComplete")
		mayWatch := len(r.NonResourceURLs) == 0 && (len(r.Verbs) == 0 || slices.Contains(r.Verbs, "watch"))
		switch {
		case r.Level == "None":
			hidden = append(hidden, fmt.Sprintf("Rule %d leaves out %s.", i+1, requests))
		case noEnd:
			hidden = append(hidden, fmt.Sprintf("Rule %d omits ResponseComplete, and so all but the start of long requests, for %s.", i+1, requests))
		case noStart && (mayWatch || scope == ""):
			hidden = append(hidden, fmt.Sprintf("Rule %d omits ResponseStarted, and so 401s and watches that never end cleanly, for %s.", i+1, requests))
		}
		if scope == "" {
			return hidden, nil // no later rule is reached
		}
	}
	return append(hidden, "No rule catches all requests, so those that match none are not logged."), nil
}

func parsePolicy(file []byte) (policy, error) {
	var p policy
	root, err := yamltext.Parse(file)
	if err != nil {
		return p, err
	}
	if root == nil {
		return p, errors.New("not an audit policy: it is empty")
	}
	if err := root.Decode(&p); err != nil {
		return p, fmt.Errorf("not an audit policy: %w", err)
	}
	if p.Kind != "Policy" || p.APIVersion != "audit.k8s.io/v1" {
		return p, errors.New("not an audit policy: it needs apiVersion audit.k8s.io/v1 and kind Policy")
	}
	if len(p.Rules) == 0 {
		return p, errors.New("the policy has no rules, and an apiserver refuses that")
	}
	for i, r := range p.Rules {
		if !slices.Contains([]string{"None", "Metadata", "Request", "RequestResponse"}, r.Level) {
			return p, fmt.Errorf("rule %d has level %q: use None, Metadata, Request or RequestResponse", i+1, r.Level)
		}
	}
	return p, nil
}

// scope describes the requests that a rule matches. It is empty if that is all.
func (r rule) scope() string {
	var resources []string
	for _, group := range r.Resources {
		names := ""
		if len(group.ResourceNames) > 0 {
			names = " named " + strings.Join(group.ResourceNames, " or ")
		}
		for _, resource := range group.Resources {
			resources = append(resources, strings.TrimSuffix(resource+"."+group.Group, ".")+names)
		}
		if len(group.Resources) == 0 {
			resources = append(resources, "all of API group "+cmp.Or(group.Group, "core"))
		}
	}
	namespaces := slices.Clone(r.Namespaces)
	for i := range namespaces {
		namespaces[i] = cmp.Or(namespaces[i], "(cluster scope)")
	}
	var scope string
	for _, part := range []struct {
		lead  string
		names []string
	}{
		{"to", r.Verbs}, {"on", resources}, {"for", r.NonResourceURLs}, {"in", namespaces}, {"by", r.Users}, {"by members of", r.UserGroups},
	} {
		if len(part.names) > 0 {
			scope += " " + part.lead + " " + strings.Join(part.names, ", ")
		}
	}
	if scope == "" {
		return ""
	}
	return "requests" + scope
}
