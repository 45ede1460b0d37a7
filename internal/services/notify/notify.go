// Package notify holds teams to their budgets, and tells people what they should know, once.
//
// Watchers say which conditions hold. The ledger turns those into alerts with a start and an end, and the
// dispatcher posts each until its target has accepted it. A lease keeps all that to one process.
package notify

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/diagnose"
	"github.com/kubetoll/kubetoll/internal/services/notify/wire"
	"github.com/kubetoll/kubetoll/internal/services/report"
	"github.com/kubetoll/kubetoll/store"
)

// Chargeback gives a month's statements, of one cluster or of all.
type Chargeback func(ctx context.Context, month model.Month, cluster string) (model.Chargeback, error)

// Service is safe for concurrent use.
type Service struct {
	store      *store.Store
	config     func() *model.Config
	reports    *report.Service
	diagnose   *diagnose.Service
	chargeback Chargeback
	now        func() time.Time
	log        *slog.Logger
}

// New returns a Service.
func New(s *store.Store, config func() *model.Config, reports *report.Service, diagnose *diagnose.Service, chargeback Chargeback, now func() time.Time, log *slog.Logger) *Service {
	return &Service{store: s, config: config, reports: reports, diagnose: diagnose, chargeback: chargeback, now: now, log: log}
}

// TryTargets posts a test message to each target, in the configuration's order. It stores nothing.
func (s *Service) TryTargets(ctx context.Context, getenv func(string) string) []model.TargetTrial {
	targets, now := s.config().Notify, s.now()
	trials := make([]model.TargetTrial, len(targets))
	var posts sync.WaitGroup
	for i, target := range targets {
		message := wire.Message{
			ID: digest("test", now.String()), Kind: "test", State: "test", Team: target.Team, At: now.UTC(), Until: now.Add(time.Minute),
			Text: "This is a test of kubetoll's notifications.",
		}
		posts.Go(func() {
			trials[i] = model.TargetTrial{Address: target.Address(), Team: target.Team, Err: wire.Post(ctx, target.Address(), getenv, message.ID, []wire.Message{message})}
		})
	}
	posts.Wait()
	return trials
}
