package attribute

import (
	"github.com/kubetoll/kubetoll/attribute/internal/identity"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Classify says what kind of caller this is, as a Run under the same rules would.
func Classify(rules model.Rules, caller *model.Caller) model.CallerClass {
	id := identity.Of(rules, caller)
	return model.CallerClass{
		Kind: id.Kind, User: id.User, Name: id.Name, Names: id.Names, Component: id.Component, Client: identity.Client(caller.UserAgent), Home: id.Home,
		Authenticated: identity.OfUser(rules, caller.User, caller.Groups, caller.Principal).Name,
		Impersonated:  identity.OfUser(rules, caller.Impersonated, caller.ImpersonatedGroups, "").Name,
	}
}

// ChargedNamespace is the namespace or bucket that pays for a request.
// It is empty if the request is split across namespaces.
func ChargedNamespace(rules model.Rules, request *model.Request) string {
	id := identity.Of(rules, request.Caller)
	return id.Charged(request)
}
