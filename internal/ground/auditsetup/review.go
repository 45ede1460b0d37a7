package auditsetup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/apis/audit"
)

// Hidden says, a sentence each, what the policy keeps from the bill.
func (p *AuditPolicy) Hidden() []string {
	var hidden []string
	for i, r := range p.rules {
		scope := scopeOf(&r)
		requests := cmp.Or(scope, "all requests that reach it")
		noStart, noEnd := slices.Contains(r.OmitStages, audit.StageResponseStarted), slices.Contains(r.OmitStages, audit.StageResponseComplete)
		mayWatch := len(r.NonResourceURLs) == 0 && (len(r.Verbs) == 0 || slices.Contains(r.Verbs, "watch"))
		switch {
		case r.Level == audit.LevelNone:
			hidden = append(hidden, fmt.Sprintf("Rule %d leaves out %s.", i+1, requests))
		case noEnd:
			hidden = append(hidden, fmt.Sprintf("Rule %d omits ResponseComplete, and so all but the start of long requests, for %s.", i+1, requests))
		case noStart && (mayWatch || scope == ""):
			hidden = append(hidden, fmt.Sprintf("Rule %d omits ResponseStarted, and so 401s and watches that never end cleanly, for %s.", i+1, requests))
		}
		if scope == "" {
			return hidden // no later rule is reached
		}
	}
	return append(hidden, "No rule catches all requests, so those that match none are not logged.")
}

// scopeOf describes the requests that a rule matches. It is empty if that is all.
func scopeOf(r *audit.PolicyRule) string {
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
