package model

// CallerKind is a row of the table of who pays.
type CallerKind string

// The kinds of caller.
const (
	// TenantCaller is a service account that pays from its own namespace.
	TenantCaller CallerKind = "tenant"
	// ControlPlaneCaller is a part of Kubernetes or of the managed service.
	ControlPlaneCaller CallerKind = "control plane"
	// SharedCaller is matched by Rules.Shared.
	SharedCaller CallerKind = "shared"
	// PersonCaller is a person or other external identity.
	PersonCaller CallerKind = "person"
	// AnonymousCaller did not authenticate.
	AnonymousCaller CallerKind = "anonymous"
)

// CallerClass describes the caller that pays: behind a proxy, the impersonated user.
type CallerClass struct {
	Kind CallerKind
	// User is the authenticated name, or the impersonated one behind a proxy.
	User string
	// Name is User without what changes from one session, job or revision to the next.
	Name string
	// Names are those that patterns are matched against, as in Payer.Subject.
	Names     string
	Component string
	// Authenticated and Impersonated are the stable names of the two users of a request, whichever of them pays.
	Authenticated, Impersonated string
	// Client is the program that the user agent names.
	Client string
	// Home is a service account's own namespace, and empty for any other caller.
	Home string
}

// CallerCount is a caller that facts hold, whatever its user agent and node.
type CallerCount struct {
	*Caller
	// Key stands for it in HabitFilter.Aliases.
	Key uint64
	// Requests counts copies too.
	Requests int64
}
