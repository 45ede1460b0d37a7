// Package pipeline joins the stages: it carries facts to the store, usage from the facts, and money from the usage.
package pipeline

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

// Options are a Pipeline's settings. All are optional.
type Options struct {
	// Config is used in place of the stored configuration.
	Config *model.Config
	Log    *slog.Logger
	Now    func() time.Time
	// Progress is told how many of a cluster's stale hours Settle has recomputed.
	Progress func(done, total int)
	// RollUpProgress is told how many days RollUp has summed.
	RollUpProgress func(done, total int)
}

// Pipeline works on one store. It is safe for concurrent use.
type Pipeline struct {
	store                    *store.Store
	log                      *slog.Logger
	now                      func() time.Time
	progress, rollUpProgress func(done, total int)

	config    atomic.Pointer[model.Config]
	discarded atomic.Int64
	freshAt   atomic.Int64
}

// New makes a pipeline. The caller closes the store.
func New(ctx context.Context, s *store.Store, options Options) (*Pipeline, error) {
	p := &Pipeline{store: s, log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), now: options.Now, progress: options.Progress}
	if p.now == nil {
		p.now = time.Now
	}
	if p.progress == nil {
		p.progress = func(int, int) {}
	}
	if p.rollUpProgress = options.RollUpProgress; p.rollUpProgress == nil {
		p.rollUpProgress = func(int, int) {}
	}
	if options.Config != nil {
		p.config.Store(options.Config)
		return p, nil
	}
	return p, p.ReloadConfig(ctx)
}

// Config returns the configuration in force. Callers must not modify it.
func (p *Pipeline) Config() *model.Config { return p.config.Load() }

// SaveConfig stores the configuration in force, for workers and SQL views.
func (p *Pipeline) SaveConfig(ctx context.Context) error { return p.store.SaveConfig(ctx, *p.Config()) }

// ReloadConfig puts the stored configuration in force. Long-running processes follow it, so that
// they all compute the same usage.
func (p *Pipeline) ReloadConfig(ctx context.Context) error {
	config, err := p.store.Config(ctx)
	if err == nil {
		p.config.Store(&config)
	}
	return err
}

// Ping reports whether the store answers.
func (p *Pipeline) Ping(ctx context.Context) error { return p.store.Ping(ctx) }

// FollowConfig reloads the stored configuration now and then until ctx ends, for processes that do not run KeepFresh.
func (p *Pipeline) FollowConfig(ctx context.Context) {
	for pause.For(ctx, revisitAfter) {
		if err := p.ReloadConfig(ctx); err != nil && ctx.Err() == nil {
			p.log.Warn("could not reload the configuration", "error", err)
		}
	}
}
