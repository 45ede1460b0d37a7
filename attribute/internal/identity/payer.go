package identity

import (
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Charged is the namespace or bucket that pays for a request, or empty if it is split across namespaces.
func (i *Identity) Charged(request *model.Request) string {
	switch {
	case i.Kind == model.TenantCaller:
		return i.Home
	case i.Kind == model.AnonymousCaller, i.Kind == model.PersonCaller && request.Namespace == "":
		return model.Unassigned
	case i.Kind == model.PersonCaller:
		return request.Namespace
	case i.housekeeping(request):
		return model.Platform
	case request.Namespace != "":
		return request.Namespace
	case i.readsForAll(request):
		return ""
	}
	return model.Platform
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
