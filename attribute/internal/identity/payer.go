package identity

import (
	"net/http"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Charged is the namespace or bucket that pays for a request, or empty if it is split across namespaces.
func (i *Identity) Charged(request *model.Request) string {
	// Anyone can name any namespace in a request, so a refused one belongs to its caller.
	refused := kube.OutcomeOf(request.Code) == kube.Refused
	switch {
	case i.Kind == model.TenantCaller:
		return i.Home
	case i.Kind == model.AnonymousCaller, i.Kind == model.PersonCaller && (request.Namespace == "" || refused):
		return model.Unassigned
	case i.Kind == model.PersonCaller:
		return request.Namespace
	case i.housekeeping(request), refused && !i.writesForWorkload(request):
		return model.Platform
	case request.Namespace != "":
		return request.Namespace
	case i.readsForAll(request):
		return ""
	}
	return model.Platform
}

// writesForWorkload reports whether a built-in controller is making what a namespace's own objects ask for. Its
// role allows that everywhere, so a 403 comes from the namespace's quota or policy.
func (i *Identity) writesForWorkload(request *model.Request) bool {
	return i.Kind == model.ControlPlaneCaller && i.Controller && request.Code == http.StatusForbidden &&
		slices.Contains([]string{"create", "update", "patch", "delete"}, request.Call.Verb)
}

// housekeeping reports whether a request is a heartbeat or a leader's lease, which no tenant causes.
func (i *Identity) housekeeping(request *model.Request) bool {
	if request.Call.Resource != "leases" || request.Call.Group != "coordination.k8s.io" {
		return false
	}
	// Deleting a tenant's leases along with their namespace is work for that tenant.
	return i.Component != "namespace-controller" && i.Component != GarbageCollector
}

func (i *Identity) readsForAll(request *model.Request) bool {
	return (request.Call.Verb == "list" || request.IsWatch()) && !i.PerNode &&
		kube.OutcomeOf(request.Code) == kube.Succeeded && kube.SelectionOf(request) != kube.OneNode
}
