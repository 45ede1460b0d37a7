// Package identity tells who sent a request, and what kind of caller that is, from what was authenticated.
package identity

import (
	"cmp"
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
	// Name is User without what changes from one session, job or revision to the next.
	Name string
	// Names are those that patterns are matched against, as in model.Payer.
	Names string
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
	id := OfUser(rules, caller.User, caller.Groups, caller.Principal)
	if id.User != "" && caller.Impersonated != "" && id.matchesAny(rules.Proxies) {
		id = OfUser(rules, caller.Impersonated, caller.ImpersonatedGroups, "")
	}
	if id.Node == "" {
		id.Node = caller.Node
	}
	if (id.Kind == model.TenantCaller || id.Kind == model.PersonCaller) && id.matchesAny(rules.Shared) {
		id.Kind, id.Controller = model.SharedCaller, true
	}
	return id
}

// OfUser identifies one of a request's two users. Its kind and its namespace follow from the logged name alone.
func OfUser(rules model.Rules, user string, groups []string, principal string) Identity {
	id := named(user)
	id.User, id.Groups, id.Name, id.Names = user, groups, user, user
	role, _ := model.RoleOf(user)
	switch {
	case id.Kind == model.AnonymousCaller:
		return id
	case id.Home != "":
		if account := stableAccount(id.Home, id.Component); account != id.Component {
			id.rename(strings.TrimSuffix(user, id.Component) + account)
		}
	case id.Kind == model.PersonCaller:
		id.rename(stableExternal(user, groups, principal))
		// The people who sign on to one role are callers of their own, and one component.
		id.Component = cmp.Or(role, id.Component)
		mapped, _ := model.RoleOf(principal)
		id.addName(cmp.Or(role, mapped, principal))
	case role != "":
		id.rename(role)
	}
	builtIn := id.Name
	for _, pattern := range rules.Callers {
		name, matched := pattern.Of(user)
		if !matched && builtIn != user {
			name, matched = pattern.Of(builtIn)
		}
		if matched {
			id.rename(name)
			break
		}
	}
	if id.Kind == model.PersonCaller {
		id.Names += "\n"
	}
	return id
}

func (i *Identity) rename(name string) {
	i.Name = name
	i.addName(name)
	switch i.Kind {
	case model.PersonCaller:
		i.Component = name
	case model.TenantCaller:
		i.Component = name[strings.LastIndexByte(name, ':')+1:]
	}
}

func (i *Identity) addName(name string) {
	for known := range strings.SplitSeq(i.Names, "\n") {
		if name == known || name == "" {
			return
		}
	}
	i.Names += "\n" + name
}

func (i *Identity) matchesAny(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return model.MatchCaller(pattern, i.Names, i.Groups) })
}
