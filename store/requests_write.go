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

type requestRow struct {
	cluster string
	*model.Request
}

func (s *Store) writeRequests(ctx context.Context, batches []model.Batch) error {
	var rows []requestRow
	for _, batch := range batches {
		for i := range batch.Requests {
			rows = append(rows, requestRow{batch.Cluster, &batch.Requests[i]})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	callers, calls := memo[*model.Caller, string]{compute: packCaller}, memo[*model.Call, string]{compute: packCall}
	return s.insert(ctx, "request_facts",
		columnOf("cluster", rows, func(r *requestRow) string { return r.cluster }),
		columnOf("lane", rows, func(r *requestRow) uint8 { return laneOf(r.Request) }),
		columnOf("received", rows, func(r *requestRow) int64 { return int64(r.Received) }),
		columnOf("id", rows, func(r *requestRow) uuid.UUID { return r.ID.UUID }),
		columnOf("id_text", rows, func(r *requestRow) string { return r.ID.Text }),
		columnOf("user", rows, func(r *requestRow) string { return r.Caller.User }),
		columnOf("caller", rows, func(r *requestRow) string { return callers.get(r.Caller) }),
		columnOf("call", rows, func(r *requestRow) string { return calls.get(r.Call) }),
		columnOf("namespace", rows, func(r *requestRow) string { return r.Namespace }),
		columnOf("name", rows, func(r *requestRow) string { return r.Name }),
		columnOf("details", rows, func(r *requestRow) string { return packDetails(r.Request) }),
		columnOf("duration", rows, func(r *requestRow) int64 { return int64(max(r.Ended-r.Received, 0)) }),
		columnOf("request_bytes", rows, func(r *requestRow) uint32 { return r.RequestBytes }),
		columnOf("response_bytes", rows, func(r *requestRow) uint32 { return r.ResponseBytes }),
		columnOf("code", rows, func(r *requestRow) uint16 { return r.Code }),
		columnOf("stage", rows, func(r *requestRow) uint8 { return uint8(r.Stage) }),
		columnOf("flaws", rows, func(r *requestRow) uint8 { return uint8(r.Flaws) }),
		columnOf("rank", rows, func(r *requestRow) uint8 { return r.Rank() }),
	)
}
