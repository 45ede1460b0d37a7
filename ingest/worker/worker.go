// Package worker stores records, whether they come from Kafka or straight from the spool.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/internal/model"
)

// The store is cheapest with few, large writes. This many facts bound one write's memory.
const writeFacts = 128 << 10

// Store is where records end.
type Store interface {
	model.Sink
	NoteProgress(ctx context.Context, notes []model.Progress) error
}

// Options configure a Worker.
type Options struct {
	Store Store
	// Cluster is whose events a foreign record holds, if it does not say.
	Cluster string
	Log     *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Worker is a record.Writer. A record that it cannot read becomes a reject, so none blocks those behind it.
type Worker struct {
	options  Options
	stored   *prometheus.CounterVec
	newest   *prometheus.GaugeVec
	rejected prometheus.Counter

	mu     sync.Mutex
	reader *reader
	// all has the facts of every cluster, and batches are runs of it.
	all      record.Contents
	batches  []run
	newestOf map[string]model.Micros
}

// run is a cluster's part of Worker.all. It ends at these lengths, and starts where the last ended.
type run struct {
	cluster                  string
	requests, spans, rejects int
}

// New returns a Worker.
func New(options Options) *Worker {
	metrics := promauto.With(options.Metrics)
	return &Worker{
		options: options, reader: newReader(options.Cluster), newestOf: map[string]model.Micros{},
		stored: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "kubetoll_requests_stored_total", Help: "Requests written to the store, copies included.",
		}, []string{"cluster"}),
		newest: metrics.NewGaugeVec(prometheus.GaugeOpts{
			Name: "kubetoll_newest_stored_timestamp_seconds", Help: "The time of the newest event that this process has stored.",
		}, []string{"cluster"}),
		rejected: metrics.NewCounter(prometheus.CounterOpts{
			Name: "kubetoll_records_rejected_total", Help: "Records that could not be read, or not all of.",
		}),
	}
}

// WriteRecords returns once the store has all that the records hold.
func (w *Worker) WriteRecords(ctx context.Context, records []record.Record) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.all, w.batches = record.Contents{Requests: w.all.Requests[:0]}, nil
	var unreadable []model.Reject
	for _, r := range records {
		cluster, reject := w.reader.read(r, &w.all)
		if reject != nil {
			unreadable = append(unreadable, *reject)
		}
		if last := len(w.batches) - 1; last >= 0 && w.batches[last].cluster == cluster {
			w.batches = w.batches[:last]
		}
		w.batches = append(w.batches, run{cluster, len(w.all.Requests), len(w.all.Spans), len(w.all.Rejects)})
		if len(w.all.Requests)+len(w.all.Spans)+len(w.all.Rejects) >= writeFacts {
			if err := w.flush(ctx); err != nil {
				return err
			}
		}
	}
	if err := w.flush(ctx); err != nil {
		return err
	}
	if len(unreadable) > 0 {
		w.rejected.Add(float64(len(unreadable)))
		w.options.Log.Warn("rejected records", "records", len(unreadable), "first", unreadable[0].Place, "reason", unreadable[0].Reason)
	}
	// Last, because a note vouches for the facts before it.
	return w.options.Store.NoteProgress(ctx, w.all.Progress)
}

func (w *Worker) flush(ctx context.Context) error {
	var (
		batches []model.Batch
		from    run
	)
	for _, to := range w.batches {
		if to.requests+to.spans+to.rejects > from.requests+from.spans+from.rejects {
			batches = append(batches, model.Batch{
				Cluster:  to.cluster,
				Requests: w.all.Requests[from.requests:to.requests],
				Spans:    w.all.Spans[from.spans:to.spans],
				Rejects:  w.all.Rejects[from.rejects:to.rejects],
			})
		}
		from = to
	}
	w.all, w.batches = record.Contents{Requests: w.all.Requests[:0], Progress: w.all.Progress}, nil
	if len(batches) == 0 {
		return nil
	}
	if err := w.options.Store.Write(ctx, batches...); err != nil {
		return err
	}
	for _, batch := range batches {
		w.count(batch)
	}
	return nil
}

func (w *Worker) count(batch model.Batch) {
	if len(batch.Requests) == 0 {
		return
	}
	newest := w.newestOf[batch.Cluster]
	for i := range batch.Requests {
		newest = max(newest, batch.Requests[i].Ended)
	}
	w.newestOf[batch.Cluster] = newest
	w.stored.WithLabelValues(batch.Cluster).Add(float64(len(batch.Requests)))
	w.newest.WithLabelValues(batch.Cluster).Set(float64(newest) / float64(model.Second))
}

var errNoCluster = errors.New("another program wrote the record, and no --cluster says whose events it holds")
