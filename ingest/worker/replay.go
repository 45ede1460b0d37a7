package worker

import (
	"cmp"
	"context"
	"errors"

	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Fetch reads the first of some Kafka records again.
type Fetch func(context.Context, model.Offsets) (record.Record, error)

// withoutRejects is for a replay: what fails again is on the list already.
type withoutRejects struct{ Store }

func (s withoutRejects) Write(ctx context.Context, batches ...model.Batch) error {
	for i := range batches {
		batches[i].Rejects = nil
	}
	return s.Store.Write(ctx, batches...)
}

// Replay reads rejects again, and stores what now can be read. It returns, for each, why it is
// still unreadable, or nil. Kafka's copy is preferred, being whole; the kept event does if fetch fails.
// Options.Cluster is only for rejects that have none.
func Replay(ctx context.Context, options Options, rejects []model.StoredReject, fetch Fetch) (failures []error, err error) {
	w := New(Options{Store: withoutRejects{options.Store}, Log: options.Log})
	w.namer, _ = options.Store.(model.Namer)
	failures = make([]error, len(rejects))
	for i, reject := range rejects {
		var r record.Record
		if r, failures[i] = source(ctx, reject, fetch); failures[i] != nil {
			continue
		}
		r.Cluster = cmp.Or(reject.Cluster, r.Cluster, options.Cluster)
		again, err := w.add(ctx, r)
		if err != nil {
			return nil, err
		} else if again != nil {
			failures[i] = errors.New(again.Reason)
		}
	}
	return failures, w.flush(ctx)
}

func source(ctx context.Context, reject model.StoredReject, fetch Fetch) (r record.Record, err error) {
	switch {
	case reject.Expired:
		return r, errors.New("the records are gone; import the apiserver's log of that time")
	case reject.Offsets.Topic != "":
		r, err = fetch(ctx, reject.Offsets)
	default:
		err = errors.New("too little of it could be kept")
	}
	if err != nil && reject.Identified() {
		r, err = record.Record{Value: []byte(reject.Event)}, nil
	}
	return r, err
}
