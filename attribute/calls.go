package attribute

import (
	"slices"
	"strings"
	"sync"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/sizes"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Calls, the requests other than watches, are counted in two halves that can run on two cores. The first follows
// objects and causes, and the second adds to the groups. Neither writes what the other reads, apart from the batches.
// The result is that of counting the calls one by one.
const (
	// batchCalls makes the cost of handing a batch over small.
	batchCalls = 16 * callsAtOnce
	// On a large cluster a call needs a dozen reads from memory, each at an address that the last one gave. So this
	// many calls go through one step after another, and each step starts the reads of the next.
	callsAtOnce = 48
)

type batch struct {
	requests []model.Request
	entries  []entry
	// followed is how many have been through the first half.
	followed int
}

type calls struct {
	filling, handed batch
	grouping        sync.WaitGroup
}

func (r *Run) addCall(request *model.Request) {
	b := &r.calls.filling
	if b.requests == nil {
		b.requests, b.entries = make([]model.Request, batchCalls), make([]entry, 0, batchCalls)
	}
	i := len(b.entries)
	b.requests[i], b.entries = *request, b.entries[:i+1]
	r.begin(&b.entries[i], &b.requests[i], request.Received)
	r.actors.byPointer.Prefetch(lookup.Address(request.Caller))
	if len(b.entries)-b.followed == callsAtOnce {
		r.followCalls()
	}
	if len(b.entries) == batchCalls {
		c := &r.calls
		c.grouping.Wait()
		c.filling, c.handed = c.handed, c.filling
		c.grouping.Go(func() { r.groupCalls(&c.handed) })
	}
}

// countCalls returns once all calls so far are counted.
func (r *Run) countCalls() {
	r.followCalls()
	r.calls.grouping.Wait()
	r.groupCalls(&r.calls.filling)
}

func (r *Run) followCalls() {
	b := &r.calls.filling
	entries := b.entries[b.followed:]
	b.followed = len(b.entries)
	for i := range entries {
		e := &entries[i]
		e.actor, e.node = r.actors.of(e.request.Caller)
		lookup.Prefetch(e.actor)
		r.tally.PrefetchStock(e.stockKey)
	}
	for i := range entries {
		e := &entries[i]
		r.findStock(e)
		r.tally.PrefetchObject(e.stock, e.request.Name, e.writes())
	}
	for i := range entries {
		e := &entries[i]
		if e.op.Answer == kube.Collection {
			e.gained = r.tally.Gained(e.stock, e.request.Received)
		}
		r.follow(e, r.countObject(e))
	}
}

// groupCalls also empties the batch.
func (r *Run) groupCalls(b *batch) {
	for entries := range slices.Chunk(b.entries, callsAtOnce) {
		for i := range entries {
			lookup.Prefetch(entries[i].actor)
		}
		for i := range entries {
			r.groups.locate(&entries[i])
		}
		r.groups.prefetch(entries)
		for i := range entries {
			r.countCall(&entries[i])
		}
	}
	b.entries, b.followed = b.entries[:0], 0
}

func (r *Run) countCall(e *entry) {
	if e.reveals {
		r.reveal(e.stock, e.revealed)
	}
	request := e.request
	s, group := r.groups.count(e)
	r.responses.Record(s.shape, &sizes.Response{
		Quarter: e.quarter, Ended: request.Ended, Took: request.Worked(),
		Measured: e.measured, Gained: e.gained, Body: loggedBody(request, e.op), Cursor: cursorOf(request, e.op),
	})
	if s.isSplit() {
		r.groups.addMoment(group, model.Interval{From: request.Received, To: request.Received}, 1)
	}
	r.awaitName(e, group)
}

// cursorOf is the namespace in which a later page began, if the log shows it.
func cursorOf(request *model.Request, op *operation) string {
	if !op.Continued {
		return ""
	}
	return strings.TrimPrefix(request.Owner, model.CursorPrefix)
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
