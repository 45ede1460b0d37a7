package status

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubetoll/kubetoll/ingest/record"
)

const (
	quietFor = 30 * time.Second
	// failureMemory ends, since a receiver that is not ready is sent nothing that could prove it well.
	failureMemory = 15 * time.Second
)

// Watched is a record.Writer that counts its failures, logs them now and then, and logs when they end.
type Watched struct {
	name     string
	next     record.Writer
	log      *slog.Logger
	failures prometheus.Counter

	mu                 sync.Mutex
	failure            error
	failedAt, loggedAt time.Time
	logged             bool
}

// Watch watches the writes to next.
func (s *Status) Watch(name string, next record.Writer) *Watched {
	return &Watched{name: name, next: next, log: s.log, failures: s.failures.WithLabelValues(name)}
}

// WriteRecords passes the records on.
func (w *Watched) WriteRecords(ctx context.Context, records []record.Record) error {
	err := w.next.WriteRecords(ctx, records)
	if errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err != nil && time.Since(w.loggedAt) > quietFor:
		w.log.Error("cannot write", "to", w.name, "error", err)
		w.loggedAt, w.logged = time.Now(), true
	case err == nil && w.logged:
		w.log.Info("writing again", "to", w.name)
		w.logged = false
	}
	if w.failure = err; err != nil {
		w.failedAt = time.Now()
		w.failures.Inc()
	}
	return err
}

// Failure returns the last write's error while that is fresh. A server may answer a ping and refuse every write.
func (w *Watched) Failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.failedAt) > failureMemory {
		return nil
	}
	return w.failure
}
