// Package worker stores records, whether they come from Kafka or straight from the spool.
package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/internal/model"
)

const maxForeignBytes = 256 << 20

var errUnnamed = errors.New("another program wrote the record, and no --cluster says whose events it holds")

// Store is where records end. If it is a model.Namer too, foreign entries go to the clusters that they name.
type Store interface {
	model.Sink
	NoteProgress(ctx context.Context, notes []model.Progress) error
}

// Options configure a Worker.
type Options struct {
	Store Store
	// Cluster is whose events foreign records hold. Without it, each must say so itself, by header or by entry.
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

	mu       sync.Mutex
	decoder  *record.Decoder
	parser   *logfile.Parser
	parsed   model.Batch
	pending  pending
	newestOf map[string]model.Micros

	// namer may be nil.
	namer        model.Namer
	firstOrigins map[string]*model.Origin
	warnOfMix    rate.Sometimes
}

// New returns a Worker.
func New(options Options) *Worker {
	metrics := promauto.With(options.Metrics)
	namer, _ := options.Store.(model.Namer)
	return &Worker{
		namer: namer, firstOrigins: map[string]*model.Origin{}, warnOfMix: rate.Sometimes{Interval: time.Hour},
		options: options, decoder: record.NewDecoder(), parser: logfile.NewParser(), newestOf: map[string]model.Micros{},
		stored: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "kubetoll_requests_stored_total", Help: "Requests written to the store, copies included.",
		}, []string{"cluster"}),
		newest: metrics.NewGaugeVec(prometheus.GaugeOpts{
			Name: "kubetoll_newest_stored_timestamp_seconds", Help: "The time of the newest event that this process has stored.",
		}, []string{"cluster"}),
		rejected: metrics.NewCounter(prometheus.CounterOpts{
			Name: "kubetoll_records_rejected_total", Help: "Records that could not be read, in whole or in part.",
		}),
	}
}

// WriteRecords returns once the store has all that the records hold.
func (w *Worker) WriteRecords(ctx context.Context, records []record.Record) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending.reset()
	var unreadable []model.Reject
	for _, r := range records {
		reject, err := w.add(ctx, r)
		if err != nil {
			return err
		} else if reject != nil {
			unreadable = append(unreadable, *reject)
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
	return w.options.Store.NoteProgress(ctx, w.pending.Progress)
}

// add takes in what can be read of a record, and rejects for the rest, of which it returns one. The error is the store's.
func (w *Worker) add(ctx context.Context, r record.Record) (reject *model.Reject, err error) {
	place := "the spool"
	if r.Origin.Topic != "" {
		place = r.Origin.String()
	}
	var unreadable error
	if r.Kind != record.Foreign {
		unreadable = w.decoder.Decode(r, &w.pending.Contents)
	} else if r.Cluster = cmp.Or(w.options.Cluster, r.Cluster); r.Cluster != "" && model.CheckClusterName(r.Cluster) != nil {
		unreadable = errUnnamed
	} else if reject, err = w.addForeign(ctx, r, place); err != nil {
		return nil, err
	}
	if unreadable != nil {
		reject = &model.Reject{Place: place, Reason: unreadable.Error(), Offsets: r.Origin}
		w.pending.Rejects = append(w.pending.Rejects, *reject)
		if model.CheckClusterName(r.Cluster) != nil {
			r.Cluster = ""
		}
	}
	return reject, w.endRun(ctx, r.Cluster)
}

func (w *Worker) addForeign(ctx context.Context, r record.Record, place string) (reject *model.Reject, storeErr error) {
	if len(r.Value) == 0 {
		return nil, nil // a tombstone
	}
	take := func(parsed *model.Batch) error {
		for origin, run := range parsed.ByOrigin() {
			if run.Cluster, storeErr = w.clusterOf(ctx, r.Cluster, origin); storeErr != nil {
				break
			}
			if run.Cluster == "" && len(run.Requests) > 0 {
				run.Requests, run.Rejects = nil, []model.Reject{{Place: place, Reason: errUnnamed.Error()}}
			}
			w.pending.Requests = append(w.pending.Requests, run.Requests...)
			for _, one := range run.Rejects {
				one.Offsets = r.Origin
				w.pending.Rejects, reject = append(w.pending.Rejects, one), &one
			}
			if storeErr = w.endRun(ctx, run.Cluster); storeErr != nil {
				break
			}
		}
		return storeErr
	}
	w.parser.Options = logfile.Options{MaxBytes: maxForeignBytes, Flush: take}
	w.parsed = model.Batch{Requests: w.parsed.Requests[:0]}
	_, unreadable := w.parser.ParseBytes(ctx, place, r.Value, &w.parsed)
	if err := cmp.Or(storeErr, ctx.Err()); err != nil {
		return nil, err
	}
	if problem, ok := errors.AsType[logfile.Problem](unreadable); ok {
		unreadable = problem.Err // the place is given beside it
	}
	if unreadable != nil {
		w.parsed.Mark(nil)
		w.parsed.Rejects = append(w.parsed.Rejects, model.Reject{Place: place, Reason: unreadable.Error()})
	}
	storeErr = take(&w.parsed)
	return reject, storeErr
}

// clusterOf lets a given cluster win over the one that entries name. It returns none if there is neither.
func (w *Worker) clusterOf(ctx context.Context, given string, origin *model.Origin) (string, error) {
	switch {
	case origin == nil:
	case given == "" && w.namer != nil:
		return w.namer.ClusterOf(ctx, *origin)
	case given != "":
		first := cmp.Or(w.firstOrigins[given], origin)
		if w.firstOrigins[given] = first; !first.Matches(*origin) {
			w.warnOfMix.Do(func() {
				w.options.Log.Warn("the topic's entries name several clusters, and all are charged to one; leave out --cluster to keep them apart",
					"cluster", given, "named", first.String()+", "+origin.String())
			})
		}
	}
	return given, nil
}

func (w *Worker) endRun(ctx context.Context, cluster string) error {
	if w.pending.endRun(cluster); w.pending.full() {
		return w.flush(ctx)
	}
	return nil
}

func (w *Worker) flush(ctx context.Context) error {
	batches := w.pending.take()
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
	w.stored.WithLabelValues(batch.Cluster).Add(float64(batch.Answered()))
	w.newest.WithLabelValues(batch.Cluster).Set(float64(newest) / float64(model.Second))
}
