// Package identity tells what kind of caller sent a request, from its authenticated name alone.
package identity

import (
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Identity is the caller that pays for a request.
type Identity struct {
	Kind model.CallerKind
	// User is the authenticated name, or the impersonated one behind a proxy. Groups are its groups.
	User   string
	Groups []string
	// Component is the account's or controller's name. All kubelets are one component.
	Component string
	// Home is a service account's own namespace.
	Home string
	// Controller marks a built-in or shared controller, whose writes are reconciles.
	Controller bool
	// PerNode marks an agent that is known to run on every node.
	PerNode bool
	// Node is the node that a kubelet speaks for, or that the caller's pod runs on.
	Node string
}

// Serves reports whether the caller works for others, so that the object's namespace pays.
func (i *Identity) Serves() bool {
	return i.Kind == model.ControlPlaneCaller || i.Kind == model.SharedCaller
}

// Of identifies a caller under the given rules.
func Of(rules model.Rules, caller *model.Caller) Identity {
	user, groups := caller.User, caller.Groups
	if user != "" && caller.Impersonated != "" && matchesAny(rules.Proxies, user, groups) {
		user, groups = caller.Impersonated, caller.ImpersonatedGroups
	}
	id := named(user)
	id.User, id.Groups = user, groups
	if id.Node == "" {
		id.Node = caller.Node
	}
	if (id.Kind == model.TenantCaller || id.Kind == model.PersonCaller) && matchesAny(rules.Shared, user, groups) {
		id.Kind, id.Controller = model.SharedCaller, true
	}
	return id
}

func matchesAny(patterns []string, user string, groups []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if glob, ok := strings.CutPrefix(pattern, "group:"); ok {
			return slices.ContainsFunc(groups, func(group string) bool { return model.MatchGlob(glob, group) })
		}
		return model.MatchGlob(pattern, user)
	})
}
