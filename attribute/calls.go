package attribute

import (
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/sizes"
	"github.com/kubetoll/kubetoll/internal/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// callsAtOnce is enough to hide the time of a read from memory, and few enough for the processor's cache.
const callsAtOnce = 48

// calls holds the requests, other than watches, that wait to be counted together.
type calls struct {
	requests [callsAtOnce]model.Request
	entries  [callsAtOnce]entry
	count    int
}

func (r *Run) addCall(request *model.Request) {
	c := &r.calls
	c.requests[c.count] = *request
	r.begin(&c.entries[c.count], &c.requests[c.count], request.Received)
	r.actors.byPointer.Prefetch(lookup.Address(request.Caller))
	if c.count++; c.count == callsAtOnce {
		r.countCalls()
	}
}

// countCalls takes all waiting calls through one step after another. On a large cluster a call needs a dozen
// reads from memory, each at an address that the last one gave. So each step starts the reads of the next.
// The result is that of counting them one by one.
func (r *Run) countCalls() {
	entries := r.calls.entries[:r.calls.count]
	r.calls.count = 0
	for i := range entries {
		e := &entries[i]
		e.actor, e.node = r.actors.of(e.request.Caller)
		lookup.Prefetch(e.actor)
		r.tally.PrefetchStock(e.stockKey)
	}
	for i := range entries {
		e := &entries[i]
		e.stock = r.tally.Stock(e.op.resource, e.request.Namespace, e.stockKey)
		r.tally.PrefetchObject(e.stock, e.request.Name, e.writes())
	}
	for i := range entries {
		e := &entries[i]
		if e.op.Answer == kube.Collection {
			e.gained = r.tally.Gained(e.stock, e.request.Received)
		}
		r.follow(e, r.countObject(e))
		r.groups.locate(e)
	}
	r.groups.prefetch(entries)
	for i := range entries {
		r.countCall(&entries[i])
	}
}

func (r *Run) countCall(e *entry) {
	if e.reveals {
		r.reveal(e.stock, e.revealed)
	}
	request := e.request
	s, group := r.groups.count(e)
	r.ledger.Record(s.shape, &sizes.Response{
		Quarter: e.quarter, Ended: request.Ended, Took: request.Ended - request.Received,
		Measured: e.measured, Gained: e.gained, Body: loggedBody(request, e.op),
	})
	if s.isSplit() {
		r.groups.addMoment(group, model.Interval{From: request.Received, To: request.Received}, 1)
	}
	r.awaitName(e, group)
}

// loggedBody is the JSON size of what the response holds, as far as a logged body shows it.
func loggedBody(request *model.Request, op *operation) uint32 {
	switch {
	case request.ResponseBytes > 0:
		return request.ResponseBytes
	case request.RequestBytes == 0 || op.Answer != kube.Object || request.Code >= 300:
		return 0
	case op.Verb == "update":
		return request.RequestBytes
	case op.Verb == "create":
		return op.CreatedBytes(request.RequestBytes)
	}
	return 0
}
