// Package report gives priced answers about stored usage, and says what that usage lacks.
package report

import (
	"context"
	"log/slog"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

// StaleHours counts, for the given clusters or for all, the hours of a period whose usage lags behind its facts.
type StaleHours func(ctx context.Context, period model.Interval, clusters ...string) (map[string]int, error)

// Service answers from usage as it is stored. It is safe for concurrent use.
type Service struct {
	store      *store.Store
	config     func() *model.Config
	staleHours StaleHours
	now        func() time.Time
	log        *slog.Logger

	books sharedReads[*books]
	gaps  sharedReads[[]string]
}

// New returns a Service.
func New(s *store.Store, config func() *model.Config, staleHours StaleHours, now func() time.Time, log *slog.Logger) *Service {
	return &Service{store: s, config: config, staleHours: staleHours, now: now, log: log}
}
