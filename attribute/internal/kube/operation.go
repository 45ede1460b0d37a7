// Package kube holds what attribution knows of how Kubernetes answers, stores and counts a request.
package kube

import (
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Answer is what a successful response holds.
type Answer uint8

// The kinds of answer.
const (
	// Fixed is a body that does not depend on any stored object.
	Fixed Answer = iota
	Object
	Collection
	Stream
)

// Effect is what a successful request does to storage.
type Effect uint8

// The effects of a request.
const (
	None Effect = iota
	// Put creates or changes an object. The status code tells which.
	Put
	// Change writes through a subresource, where 201 creates nothing.
	Change
	Remove
	RemoveAll
)

// Operation is what follows from a Call alone.
type Operation struct {
	Verb string
	// Resource is the dimension, with its subresource. Stored names the objects in etcd.
	Resource, Stored string
	Subresource      string
	Answer           Answer
	// FixedBytes is the typical size of a Fixed answer.
	FixedBytes float64
	Effect     Effect
	Binds      bool
	// FieldManager is set for a patch that may be a server-side apply.
	DryRun, FieldManager bool
	// Review is set for a question of authentication or authorization, and Metrics for a scrape.
	Review, Metrics bool
	// Finds is set for a read whose success shows that its object is stored.
	Finds bool
	// PageSize is zero if a list comes whole.
	PageSize             float64
	Continued, FromCache bool
	InitialEvents        bool
	// Cell is where the apiserver's metrics count the request, less the scope. It is zero if they do not.
	Cell model.Cell
	// Sized is set if apiserver_response_sizes covers the request.
	Sized bool
}

// OperationOf describes a call. Equal operations need not be told apart.
func OperationOf(call *model.Call) Operation {
	if call.Resource == "" {
		return pathOperation(call)
	}
	op := Operation{
		Verb: call.Verb, Resource: call.ResourceName(), Stored: StoredName(call.Group, call.Resource),
		Subresource: call.Subresource, FixedBytes: StatusBytes, FromCache: call.Traits.Has(model.AnyVersion),
		Cell: model.Cell{Verb: metricVerb(call.Verb), Group: call.Group, Resource: call.Resource, Subresource: call.Subresource},
	}
	switch call.Verb {
	case "get":
		op.Answer, op.Sized, op.Finds = Object, true, !strings.HasSuffix(call.Group, "metrics.k8s.io")
	case "list":
		op.Answer, op.Sized, op.Continued = Collection, true, call.Traits.Has(model.Continued)
		if !op.FromCache {
			op.PageSize = float64(call.Limit)
		}
	case "watch":
		op.Answer, op.InitialEvents = Stream, call.Traits.Has(model.InitialEvents)
		op.Sized = !call.Traits.Has(model.LegacyWatchPath)
	case "create", "update", "patch":
		op.Answer, op.Effect = Object, Put
	case "delete":
		op.Effect = Remove
		if op.Stored == Pods { // Most other deletes answer with a Status.
			op.Answer = Object
		}
	case "deletecollection":
		op.Answer, op.Effect = Collection, RemoveAll
	}
	op.allowForSpecialRoutes(call)
	if call.Traits.Has(model.DryRun) {
		op.Effect, op.Binds, op.DryRun = None, false, op.Effect != None
	}
	op.FieldManager = call.Verb == "patch" && call.Traits.Has(model.FieldManager)
	return op
}

func (op *Operation) allowForSpecialRoutes(call *model.Call) {
	if call.Subresource != "" && op.Effect == Put {
		op.Effect = Change
	}
	switch {
	case isReview(call):
		op.Answer, op.FixedBytes, op.Effect, op.Review = Fixed, 900, None, true
	case call.Subresource == "binding", op.Stored == "bindings":
		op.Answer, op.FixedBytes = Fixed, 50
		if call.Verb == "create" {
			op.Effect, op.Binds = Change, true
		}
	case call.Subresource == "eviction" && call.Verb == "create":
		op.Answer, op.Effect = Fixed, Remove
	case call.Subresource == "token":
		op.Answer, op.FixedBytes, op.Effect = Fixed, 1400, None
	case call.Subresource == "scale":
		op.Answer, op.FixedBytes = Fixed, 330
	case call.Subresource == "log", call.Subresource == "proxy":
		op.Answer, op.FixedBytes, op.Effect, op.Cell, op.Sized = Fixed, 20_000, None, model.Cell{}, false
	case call.Subresource == "exec", call.Subresource == "attach", call.Subresource == "portforward":
		// The connection is taken over, so there is no response body.
		op.Answer, op.FixedBytes, op.Effect, op.Cell, op.Sized = Fixed, 0, None, model.Cell{}, false
	}
}

func isReview(call *model.Call) bool {
	return call.Group == "authentication.k8s.io" || call.Group == "authorization.k8s.io" ||
		strings.HasSuffix(call.Group, ".openshift.io") && strings.HasSuffix(call.Resource, "reviews")
}

func pathOperation(call *model.Call) Operation {
	op := Operation{Verb: call.Verb, FixedBytes: 1500}
	path := strings.Trim(call.Path, "/")
	root, _, _ := strings.Cut(path, "/")
	switch {
	case root == "healthz", root == "livez", root == "readyz":
		op.FixedBytes = 2
	case path == "version":
		op.FixedBytes = 380
	case path == "api":
		op.FixedBytes = 7000
	case path == "apis":
		op.FixedBytes = 25_000
	case path == "metrics":
		op.FixedBytes, op.Metrics = 300_000, true // Prometheus asks for gzip.
	case path == "openapi/v2":
		op.FixedBytes = 1_000_000
	case root == "openapi":
		op.FixedBytes = 100_000
	}
	if call.Verb == "get" {
		op.Cell, op.Sized = CanonicalCell(model.Cell{Verb: "GET", Subresource: path})
	}
	return op
}

// StoredName names a resource's objects in etcd. Both events APIs serve the same ones.
func StoredName(group, resource string) string {
	if group == "events.k8s.io" {
		group = ""
	}
	return model.GroupResource(group, resource)
}
