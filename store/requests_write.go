package store

import (
	"context"

	"github.com/google/uuid"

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

// factColumns gathers request_facts' columns in one pass over the requests.
type factColumns struct {
	cluster, user, caller, call, namespace *dictionary
	lane, stage, flaws, rank               []uint8
	received, duration                     []int64
	id                                     []uuid.UUID
	idText, name, details                  []string
	requestBytes, responseBytes            []uint32
	code                                   []uint16

	// Dictionary keys by pointer spare the packing and hashing of text.
	callerKeys memo[*model.Caller, [2]uint32]
	callKeys   memo[*model.Call, uint32]
}

func newFactColumns(n int) *factColumns {
	c := &factColumns{
		cluster: newDictionary(n), user: newDictionary(n), caller: newDictionary(n), call: newDictionary(n), namespace: newDictionary(n),
		lane: make([]uint8, n), stage: make([]uint8, n), flaws: make([]uint8, n), rank: make([]uint8, n),
		received: make([]int64, n), duration: make([]int64, n), id: make([]uuid.UUID, n),
		idText: make([]string, n), name: make([]string, n), details: make([]string, n),
		requestBytes: make([]uint32, n), responseBytes: make([]uint32, n), code: make([]uint16, n),
	}
	c.callerKeys.compute = func(caller *model.Caller) [2]uint32 {
		return [2]uint32{c.user.keyOf(caller.User), c.caller.keyOf(packCaller(caller))}
	}
	c.callKeys.compute = func(call *model.Call) uint32 { return c.call.keyOf(packCall(call)) }
	return c
}

func (c *factColumns) append(cluster string, r *model.Request) {
	i, keys := len(c.cluster.keys), c.callerKeys.get(r.Caller)
	c.cluster.append(cluster)
	c.namespace.append(r.Namespace)
	c.user.keys, c.caller.keys = append(c.user.keys, keys[0]), append(c.caller.keys, keys[1])
	c.call.keys = append(c.call.keys, c.callKeys.get(r.Call))
	c.lane[i], c.stage[i], c.flaws[i], c.rank[i] = laneOf(r), uint8(r.Stage), uint8(r.Flaws), r.Rank()
	c.received[i], c.duration[i] = int64(r.Received), int64(max(r.Ended-r.Received, 0))
	c.id[i], c.idText[i], c.name[i], c.details[i] = r.ID.UUID, r.ID.Text, r.Name, packDetails(r)
	c.requestBytes[i], c.responseBytes[i], c.code[i] = r.RequestBytes, r.ResponseBytes, r.Code
}

func (s *Store) writeRequests(ctx context.Context, batches []model.Batch) error {
	total := 0
	for _, batch := range batches {
		total += len(batch.Requests)
	}
	if total == 0 {
		return nil
	}
	c := newFactColumns(total)
	for _, batch := range batches {
		for i := range batch.Requests {
			c.append(batch.Cluster, &batch.Requests[i])
		}
	}
	return s.insert(ctx, "request_facts", []column{
		{"cluster", c.cluster}, {"lane", c.lane}, {"received", c.received}, {"id", c.id}, {"id_text", c.idText},
		{"user", c.user}, {"caller", c.caller}, {"call", c.call},
		{"namespace", c.namespace}, {"name", c.name}, {"details", c.details},
		{"duration", c.duration}, {"request_bytes", c.requestBytes}, {"response_bytes", c.responseBytes},
		{"code", c.code}, {"stage", c.stage}, {"flaws", c.flaws}, {"rank", c.rank},
	}...)
}
