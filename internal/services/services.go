// Package services wires the services to one store. Each lives in a package below, and takes only what it uses.
package services

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/backup"
	"github.com/kubetoll/kubetoll/internal/services/bills"
	"github.com/kubetoll/kubetoll/internal/services/diagnose"
	"github.com/kubetoll/kubetoll/internal/services/finance"
	"github.com/kubetoll/kubetoll/internal/services/intake"
	"github.com/kubetoll/kubetoll/internal/services/notify"
	"github.com/kubetoll/kubetoll/internal/services/report"
	"github.com/kubetoll/kubetoll/internal/services/usage"
	"github.com/kubetoll/kubetoll/store"
)

// Options are all optional.
type Options struct {
	// Config is used in place of the stored configuration.
	Config   *model.Config
	Log      *slog.Logger
	Now      func() time.Time
	Progress usage.Progress
	// Closing counts the clusters that a close has priced.
	Closing func(done, total int)
}

// Set is for the entry points, which hand its parts on.
type Set struct {
	Store    *store.Store
	Config   *config.InForce
	Writer   *intake.Writer
	Queues   *intake.Queues
	Scraper  *intake.Scraper
	Usage    *usage.Service
	Reports  *report.Service
	Finance  *finance.Service
	Bills    *bills.Service
	Diagnose *diagnose.Service
	Notify   *notify.Service
	Backups  *backup.Service
}

// New wires the services. The caller closes the store.
func New(ctx context.Context, s *store.Store, options Options) (*Set, error) {
	inForce, err := config.PutInForce(ctx, s, options.Config)
	if err != nil {
		return nil, err
	}
	log, now := cmp.Or(options.Log, slog.New(slog.DiscardHandler)), options.Now
	if now == nil {
		now = time.Now
	}
	set := &Set{Store: s, Config: inForce, Writer: intake.NewWriter(s, inForce.Get, log), Queues: intake.NewQueues(s, inForce.Get, now)}
	set.Scraper = intake.NewScraper(s, set.Writer, inForce.Get, now, log)
	reprice := func(ctx context.Context, clusters ...string) error {
		return set.Reports.RefreshCharges(ctx, clusters...)
	}
	set.Usage = usage.New(s, inForce, reprice, now, log, options.Progress)
	set.Reports = report.New(s, inForce.Get, set.Usage.StaleHours, now, log)
	set.Finance = finance.New(s, inForce.Get, set.Usage, set.Reports, set.Queues.Undrained, now, log, options.Closing)
	set.Bills = bills.New(s, inForce, set.Reports, now)
	set.Diagnose = diagnose.New(s, inForce.Get, set.Reports, set.Usage.StaleHours, now, log)
	set.Notify = notify.New(s, inForce.Get, set.Reports, set.Diagnose, set.Finance.Chargeback, now, log)
	set.Backups = backup.New(s, inForce, set.Usage, now)
	return set, nil
}
