// Package diagnose says what is wrong with a cluster or its callers: findings, health, size and doctor's checks.
package diagnose

import (
	"log/slog"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
	"github.com/kubetoll/kubetoll/store"
)

// Service gathers what the rules of package advise judge. It is safe for concurrent use.
type Service struct {
	store      *store.Store
	config     func() *model.Config
	reports    *report.Service
	staleHours report.StaleHours
	now        func() time.Time
	log        *slog.Logger
}

// New returns a Service.
func New(s *store.Store, config func() *model.Config, reports *report.Service, staleHours report.StaleHours, now func() time.Time, log *slog.Logger) *Service {
	return &Service{store: s, config: config, reports: reports, staleHours: staleHours, now: now, log: log}
}
