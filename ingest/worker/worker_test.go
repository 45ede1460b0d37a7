package worker_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"testing"

	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/ingest/worker"
	"github.com/kubetoll/kubetoll/internal/model"
)

type memoryStore struct {
	// requests counts by cluster and user.
	requests               map[string]int
	writes, rejects, notes int
	err                    error
}

func (s *memoryStore) Write(_ context.Context, batches ...model.Batch) error {
	if s.err != nil {
		return s.err
	}
	s.writes++
	for _, batch := range batches {
		s.rejects += len(batch.Rejects)
		for _, request := range batch.Requests {
			s.requests[batch.Cluster+"/"+request.Caller.User]++
		}
	}
	return nil
}

func (s *memoryStore) NoteProgress(_ context.Context, notes []model.Progress) error {
	s.notes += len(notes)
	return nil
}

func optionsFor(store *memoryStore) worker.Options {
	store.requests = map[string]int{}
	return worker.Options{Store: store, Log: slog.New(slog.DiscardHandler)}
}

const event = `{"auditID":"a","stage":"ResponseComplete","requestURI":"/version","verb":"get","user":{"username":"carol"},` +
	`"requestReceivedTimestamp":"2025-03-04T05:06:07.000000Z"}`

func TestClustersStayApartInFewWrites(t *testing.T) {
	encoder := record.NewEncoder()
	records := encoder.EncodeProgress(model.Progress{Queue: "a queue"})
	for cluster, user := range map[string]string{"prod": "alice", "staging": "bob"} {
		request := model.Request{
			Received: model.EarliestTime, Ended: model.EarliestTime, Stage: model.ResponseComplete,
			Caller: &model.Caller{User: user}, Call: &model.Call{Verb: "get"},
		}
		records = append(records, encoder.Encode(model.Batch{Cluster: cluster, Requests: slices.Repeat([]model.Request{request}, 1000)})...)
	}
	records = append(records, record.Record{Cluster: "dev", Value: []byte(event)}, record.Record{Cluster: "prod", Kind: record.Requests, Format: 1})
	records = slices.Repeat(records, 100)

	store := &memoryStore{err: errors.New("down")}
	w := worker.New(optionsFor(store))
	if err := w.WriteRecords(t.Context(), records); err == nil || store.notes > 0 {
		t.Fatalf("a failed write returned %v, and noted progress %d times", err, store.notes)
	}
	store.err = nil
	if err := w.WriteRecords(t.Context(), records); err != nil {
		t.Fatal(err)
	}
	want := map[string]int{"prod/alice": 100_000, "staging/bob": 100_000, "dev/carol": 100}
	if !maps.Equal(store.requests, want) || store.writes != 2 || store.rejects != 100 || store.notes != 100 {
		t.Errorf("got %+v", store)
	}
}

func TestReplayFallsBackOnTheKeptEvent(t *testing.T) {
	store := new(memoryStore)
	failures, err := worker.Replay(t.Context(), optionsFor(store), []model.StoredReject{
		{Cluster: "prod", Reject: model.Reject{Event: event}},
		{Cluster: "dev", Reject: model.Reject{Event: event, Offsets: model.Offsets{Topic: "gone", To: 1}}},
		{Cluster: "prod", Reject: model.Reject{Event: `{"auditID":"a","stage":7}`}},
		{Cluster: "prod"},
		{Reject: model.Reject{Expired: true, Offsets: model.Offsets{Topic: "gone", To: 5}}},
	}, func(context.Context, model.Offsets) (record.Record, error) {
		return record.Record{}, errors.New("expired")
	})
	if err != nil || errors.Join(failures[:2]...) != nil || slices.Contains(failures[2:], nil) {
		t.Errorf("the first two alone should be read: %v, %v", failures, err)
	}
	if !maps.Equal(store.requests, map[string]int{"prod/carol": 1, "dev/carol": 1}) || store.rejects > 0 {
		t.Errorf("got %+v", store)
	}
}
