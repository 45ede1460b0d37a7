// Package finance closes, amends, seals and delivers months.
package finance

import (
	"context"
	"log/slog"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
	"github.com/kubetoll/kubetoll/internal/services/usage"
	"github.com/kubetoll/kubetoll/store"
)

// Undrained describes each queue that may still hold acknowledged requests of a month.
type Undrained func(ctx context.Context, month model.Interval) ([]string, error)

// Service keeps each cluster's statements. It is safe for concurrent use, and any number of processes may run one.
type Service struct {
	store     *store.Store
	config    func() *model.Config
	usage     *usage.Service
	reports   *report.Service
	undrained Undrained
	now       func() time.Time
	log       *slog.Logger
	progress  func(done, total int)
}

// New returns a Service. progress, which may be nil, counts the clusters that Close has priced.
func New(s *store.Store, config func() *model.Config, usage *usage.Service, reports *report.Service, undrained Undrained,
	now func() time.Time, log *slog.Logger, progress func(done, total int),
) *Service {
	return &Service{store: s, config: config, usage: usage, reports: reports, undrained: undrained, now: now, log: log, progress: progress}
}
