// Package usage keeps stored usage up to date with the facts and the configuration.
package usage

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/store"
)

// Progress is told how far long work has come. Either may be nil.
type Progress struct {
	// Hours counts the hours that Settle has been through, and Days those that RollUp has summed.
	Hours, Days func(done, total int)
}

// Reprice brings all that is priced from usage up to date. Given clusters, it fails only for their sake.
type Reprice func(ctx context.Context, clusters ...string) error

// Service recomputes usage. It is safe for concurrent use, and any number of processes may run one.
type Service struct {
	store    *store.Store
	inForce  *config.InForce
	reprice  Reprice
	now      func() time.Time
	log      *slog.Logger
	progress Progress

	freshAt, lastBegan atomic.Int64
}

// New returns a Service that calls reprice after usage has changed.
func New(s *store.Store, inForce *config.InForce, reprice Reprice, now func() time.Time, log *slog.Logger, progress Progress) *Service {
	for _, report := range []*func(int, int){&progress.Hours, &progress.Days} {
		if *report == nil {
			*report = func(int, int) {}
		}
	}
	return &Service{store: s, inForce: inForce, reprice: reprice, now: now, log: log, progress: progress}
}
