package store

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// The lanes of request_facts.
const (
	callLane uint8 = iota
	watchLane
	weakLane
)

func laneOf(r *model.Request) uint8 {
	switch {
	case r.Weak():
		return weakLane
	case r.IsWatch():
		return watchLane
	}
	return callLane
}

const (
	// A factWriter starts again once it has numbered this much text. Clients choose user agents and paths.
	maxNumberedBytes = 16 << 20
	// A factWriter is kept this long for the next write.
	keepFactWriter = 3 * time.Second
	// lookAhead is how many requests early the memory for one is fetched.
	lookAhead = 8
)

// factWriter gathers request_facts' columns. It is kept from one write to the next, since a large cluster's
// write holds tens of thousands of callers, and packing them anew would cost more than all the rest.
type factWriter struct {
	cluster, user, caller, call, namespace dictionary
	lane, stage, flaws, rank               proto.ColUInt8
	received, duration                     proto.ColInt64
	id                                     proto.ColUUID
	idText, name, details                  texts
	requestBytes, responseBytes, waited    proto.ColUInt32
	logged                                 proto.ColInt32
	firstStage                             proto.ColUInt32
	code                                   proto.ColUInt16

	// The namespaces have texts of their own, which are few enough to look up for each request.
	packed, namespaces model.Texts
	callers            lookup.Cache[packedCaller]
	calls              lookup.Cache[packedCall]
}

type packedCaller struct {
	*model.Caller
	user, rest model.Text
}

type packedCall struct {
	*model.Call
	text model.Text
}

func (w *factWriter) columns() []column {
	return []column{
		{"cluster", &w.cluster}, {"lane", &w.lane}, {"received", &w.received}, {"id", &w.id}, {"id_text", &w.idText},
		{"user", &w.user}, {"caller", &w.caller}, {"call", &w.call},
		{"namespace", &w.namespace}, {"name", &w.name}, {"details", &w.details},
		{"duration", &w.duration}, {"request_bytes", &w.requestBytes}, {"response_bytes", &w.responseBytes},
		{"code", &w.code}, {"stage", &w.stage}, {"flaws", &w.flaws}, {"rank", &w.rank}, {"waited", &w.waited},
		{"logged", &w.logged}, {"first_stage_bytes", &w.firstStage},
	}
}

func (w *factWriter) addBatch(batch *model.Batch) {
	cluster := w.namespaces.Of(batch.Cluster)
	for i := range batch.Requests {
		if i+lookAhead < len(batch.Requests) {
			next := &batch.Requests[i+lookAhead]
			w.callers.Prefetch(lookup.Address(next.Caller))
			lookup.PrefetchText(next.Name)
			lookup.PrefetchText(next.Namespace)
		}
		if r := &batch.Requests[i]; r.Stage != model.RequestReceived {
			w.add(cluster, r)
		}
	}
}

func (w *factWriter) add(cluster model.Text, r *model.Request) {
	caller := w.packCaller(r.Caller)
	w.cluster.append(&w.namespaces, cluster)
	w.namespace.append(&w.namespaces, w.namespaces.Of(r.Namespace))
	w.user.append(&w.packed, caller.user)
	w.caller.append(&w.packed, caller.rest)
	w.call.append(&w.packed, w.packCall(r.Call))
	w.idText.append(r.ID.Text)
	w.name.append(r.Name)
	w.details.append(packDetails(r))
	w.lane, w.stage = append(w.lane, laneOf(r)), append(w.stage, uint8(r.Stage))
	w.flaws, w.rank = append(w.flaws, uint8(r.Flaws)), append(w.rank, r.Rank())
	w.received, w.duration = append(w.received, int64(r.Received)), append(w.duration, int64(max(r.Ended-r.Received, 0)))
	w.requestBytes, w.responseBytes = append(w.requestBytes, r.RequestBytes), append(w.responseBytes, r.ResponseBytes)
	w.id, w.code, w.waited = append(w.id, r.ID.UUID), append(w.code, r.Code), append(w.waited, r.WaitedMicros)
	w.logged, w.firstStage = append(w.logged, packLogged(r)), append(w.firstStage, r.EarlierBytes)
}

func (w *factWriter) packCaller(c *model.Caller) packedCaller {
	packed, known := w.callers.Get(lookup.Address(c))
	if !known {
		rest := packCaller(c)
		packed = packedCaller{c, w.packed.Of(c.User), w.packed.Of(rest)}
		w.callers.Put(lookup.Address(c), packed, len(c.User)+len(rest)+cachedValueBytes)
	}
	return packed
}

func (w *factWriter) packCall(c *model.Call) model.Text {
	packed, known := w.calls.Get(lookup.Address(c))
	if !known {
		text := packCall(c)
		packed = packedCall{c, w.packed.Of(text)}
		w.calls.Put(lookup.Address(c), packed, len(text)+cachedValueBytes)
	}
	return packed.text
}

func (s *Store) writeRequests(ctx context.Context, batches []model.Batch) error {
	if !slices.ContainsFunc(batches, func(batch model.Batch) bool { return batch.Answered() > 0 }) {
		return nil
	}
	w := s.idleWriter.take()
	for i := range batches {
		w.addBatch(&batches[i])
	}
	if err := s.insertBulk(ctx, "request_facts", w.columns()); err != nil {
		return err
	}
	if resetColumns(w.columns()); w.packed.Bytes()+w.namespaces.Bytes() < maxNumberedBytes {
		s.idleWriter.keep(w)
	}
	return nil
}

// idleWriter holds a factWriter between writes, and lets go of its memory when they stop.
type idleWriter struct{ held atomic.Pointer[*factWriter] }

func (i *idleWriter) take() *factWriter {
	if held := i.held.Swap(nil); held != nil {
		return *held
	}
	w := &factWriter{}
	w.callers.Limit, w.calls.Limit = callerCacheBytes, callCacheBytes
	return w
}

func (i *idleWriter) keep(w *factWriter) {
	// Each keeping has an address of its own, so that its timer ends no later one.
	held := &w
	i.held.Store(held)
	time.AfterFunc(keepFactWriter, func() { i.held.CompareAndSwap(held, nil) })
}
