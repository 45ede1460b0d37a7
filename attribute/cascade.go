package attribute

import (
	"github.com/kubetoll/kubetoll/attribute/internal/cause"
	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// A namespace's oldest unnamed pods are forgotten beyond this many.
const maxUnnamedPods = 500

// unnamedPod is a create that was counted under a provisional cause.
type unnamedPod struct {
	group            groupID
	measured, logged int64
}

// follow notes the changes that start cascades, and finds the cause of the requests that continue them.
func (r *Run) follow(e *entry, finding census.Finding) {
	request := e.request
	object := cause.Object{Kind: e.op.kind, Namespace: e.stock.Namespace, Name: request.Name, Owner: request.Owner}
	if e.op.Stored == kube.Namespaces {
		object.Namespace = request.Name
	}
	changesSpec := e.writes() && e.op.Subresource != "status" && !e.op.Binds
	if changesSpec && (!e.actor.Serves() || e.op.Subresource == "scale") {
		if e.op.Stored != kube.Pods || e.op.Effect != kube.Remove {
			r.tracer.Changed(object, e.actor.paying, request.Received)
		} else if finding.Removed {
			r.tracer.Disrupted(object, e.actor.paying, request.Received)
		}
		return
	}
	if !e.actor.Serves() || e.op.Verb == "list" || object.Namespace == "" && e.actor.PerNode {
		return
	}
	if changesSpec && (e.actor.Kind == model.SharedCaller || !object.NamedAfterOwner()) {
		r.tracer.Relayed(object, e.actor.paying, request.Received)
	}
	found := r.tracer.Trace(object, request.Received, e.writes())
	if found != e.actor.paying {
		e.cause = found
	}
	e.reveals, e.revealed = finding.Revealed && e.op.Stored == kube.Pods, found
}

// awaitName remembers a controller's create of a pod, whose generated name the log does not show until it is bound.
func (r *Run) awaitName(e *entry, g groupID) {
	if e.request.Name != "" || e.request.Owner != "" || e.op.Stored != kube.Pods || e.op.Effect != kube.Put ||
		!e.writes() || !e.actor.Controller {
		return
	}
	waiting := r.unnamed[e.stock]
	r.unnamed[e.stock] = append(waiting[max(0, len(waiting)+1-maxUnnamedPods):], unnamedPod{g, e.measured, e.logged()})
}

// reveal gives one waiting create the cause of a pod that has just been named.
func (r *Run) reveal(stock *census.Stock, found cause.User) {
	waiting := r.unnamed[stock]
	if len(waiting) == 0 {
		return
	}
	for i, pod := range waiting {
		if r.groups.all.At(pod.group).cause == found {
			waiting[0], waiting[i] = waiting[i], waiting[0]
			break
		}
	}
	r.unnamed[stock] = waiting[1:]
	r.groups.move(waiting[0].group, waiting[0].measured, waiting[0].logged, found)
}
