package attribute

import (
	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/identity"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// countObject tells the tally what a request shows of its object.
func (r *Run) countObject(e *entry) census.Finding {
	r.tally.Heard(e.request.Received)
	if !e.writes() && (e.outcome != kube.Succeeded || !e.op.Finds) {
		return census.Finding{}
	}
	// Some providers' logs turn every success into 200.
	creates := e.request.Code == 201 || e.op.Verb == "create"
	touch := census.Touch{At: e.request.Received, Name: e.request.Name, Effect: e.op.Effect, Creates: creates, By: e.actor.maker}
	stock := e.stock
	switch {
	case touch.Effect == kube.RemoveAll && e.selection == kube.OneObject:
		touch.Effect = kube.Remove
	case touch.Effect == kube.RemoveAll:
		touch.Selects = e.selection != kube.Everything
	case e.op.Stored == kube.Pods && e.actor.Component == identity.Kubelet && e.writes():
		r.actors.notePodWrite(e.node)
		touch.Completes = touch.Effect == kube.Remove
	}
	if e.op.Stored == kube.Namespaces {
		stock = e.op.unplaced
	}
	if touch.Effect == kube.Remove || touch.Effect == kube.Change && e.op.Subresource == "finalize" {
		r.countDependents(e, touch)
	}
	return r.tally.Record(stock, touch)
}

// countDependents notes what goes with an object, by no request of its own or by one that a policy may leave out.
func (r *Run) countDependents(e *entry, touch census.Touch) {
	switch e.op.Stored {
	case kube.Namespaces:
		r.tally.Wipe(touch.Name, "", touch.At)
	case "customresourcedefinitions.apiextensions.k8s.io": // It is named as its objects are stored.
		r.tally.Wipe("", touch.Name, touch.At)
	case "services":
		endpoints, namespace := r.tally.Resource("endpoints"), e.stock.Namespace
		r.tally.Record(r.tally.Stock(endpoints, namespace, r.tally.StockKey(endpoints, namespace)), touch)
	}
}

// makerOf tells the census who creates objects. Of the control plane, only what runs jobs leaves them to others to clean up.
func makerOf(id *identity.Identity, hash uint64) census.Maker {
	runsJobs := id.Component == "job-controller" || id.Component == "cronjob-controller"
	return census.NewMaker(hash, id.Kind == model.ControlPlaneCaller && !runsJobs)
}
