package attribute

import (
	"github.com/kubetoll/kubetoll/attribute/internal/cause"
	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// phase tells a watch's two parts from other requests: it counts as a request when it opens, and as bytes when it ends.
type phase uint8

const (
	whole phase = iota
	opening
	ending
)

// entry is a request with its parts looked up.
type entry struct {
	request    *model.Request
	actor      *actor
	node       *node
	op         *operation
	stock      *census.Stock
	namespaced bool
	outcome    kube.Outcome
	selection  kube.Selection
	phase      phase
	quarter    int
	// measured is the span's size, or -1.
	measured int64
	// cause is nobody if it is the caller itself.
	cause cause.User
	// reveals is set if it was the first to name a pod whose create had no name. That pod's cause is revealed.
	reveals  bool
	revealed cause.User
	// gained is the objects in a list's scope beyond those at the slot's start.
	gained float64

	// What is worked out early, so that the memory it leads to can be fetched.
	stockKey uint64
	stockID  uint32
	place    place
}

// entryOf looks up a request's parts at once.
func (r *Run) entryOf(request *model.Request, at model.Micros) entry {
	var e entry
	r.begin(&e, request, at)
	e.actor, e.node = r.actors.of(request.Caller)
	r.findStock(&e)
	return e
}

func (r *Run) findStock(e *entry) {
	e.stock = r.tally.Stock(e.op.resource, e.request.Namespace, e.stockKey)
	e.stockID = e.stock.ID
}

// begin fills in what needs no large table.
func (r *Run) begin(e *entry, request *model.Request, at model.Micros) {
	at = max(r.slot.From, min(at, r.slot.To-1))
	*e = entry{
		request: request, op: r.operations.of(request.Call), outcome: kube.OutcomeOf(request.Code),
		quarter: int(at/model.Quarter - r.slot.From/model.Quarter), measured: r.spans.size(request),
	}
	e.stockKey = r.tally.StockKey(e.op.resource, request.Namespace)
	if e.op.Answer == kube.Collection || e.op.Answer == kube.Stream {
		e.selection, e.namespaced = kube.SelectionOf(request), request.Namespace != ""
	}
}

// logged is the audit log that the entry stands for. A watch's last event counts when it ends.
func (e *entry) logged() int64 {
	own, earlier := int64(e.request.LoggedBytes), int64(e.request.EarlierBytes)
	switch {
	case e.phase == ending:
		return own
	case e.phase == opening && e.request.Stage != model.ResponseStarted:
		return earlier
	}
	return own + earlier
}

func (e *entry) writes() bool { return e.outcome == kube.Succeeded && e.op.Effect != kube.None }
