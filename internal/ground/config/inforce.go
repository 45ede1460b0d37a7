package config

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
)

const reloadEvery = 30 * time.Second

// Store keeps the configuration that workers and SQL views follow.
type Store interface {
	Config(ctx context.Context) (model.Config, error)
	SaveConfig(ctx context.Context, config model.Config) error
	SaveConfigFile(ctx context.Context, file *model.ConfigFile) error
	ConfigVersions(ctx context.Context) ([]model.ConfigVersion, error)
	ImportedBills(ctx context.Context) ([]model.ImportedBill, error)
}

// InForce is the configuration that a process works by. It is safe for concurrent use.
type InForce struct {
	store   Store
	current atomic.Pointer[model.Config]
}

// PutInForce starts with the given configuration or, if that is nil, with the stored one.
func PutInForce(ctx context.Context, store Store, given *model.Config) (*InForce, error) {
	f := &InForce{store: store}
	if given == nil {
		return f, f.Reload(ctx)
	}
	return f, f.setWithBills(ctx, given)
}

// Get returns the configuration. Callers must not modify it.
func (f *InForce) Get() *model.Config { return f.current.Load() }

// Set replaces the configuration for this process alone.
func (f *InForce) Set(config *model.Config) { f.current.Store(config) }

// Save stores the configuration, for workers and SQL views.
func (f *InForce) Save(ctx context.Context) error { return f.store.SaveConfig(ctx, *f.Get()) }

// Reload puts the stored configuration in force. Long-running processes follow it, so that they all compute the same usage.
func (f *InForce) Reload(ctx context.Context) error {
	config, err := f.store.Config(ctx)
	if err != nil {
		return err
	}
	return f.setWithBills(ctx, &config)
}

// ReloadBills keeps the settings, and reads the imported bills again.
func (f *InForce) ReloadBills(ctx context.Context) error { return f.setWithBills(ctx, f.Get()) }

func (f *InForce) setWithBills(ctx context.Context, config *model.Config) error {
	bills, err := f.store.ImportedBills(ctx)
	if err == nil {
		f.Set(config.WithInvoices(bills))
	}
	return err
}

// Follow reloads now and then until ctx ends.
func (f *InForce) Follow(ctx context.Context, log *slog.Logger) { follow(ctx, log, f.Reload) }

// FollowBills is Follow for a process that keeps its own settings.
func (f *InForce) FollowBills(ctx context.Context, log *slog.Logger) { follow(ctx, log, f.ReloadBills) }

func follow(ctx context.Context, log *slog.Logger, reload func(context.Context) error) {
	for pause.For(ctx, reloadEvery) {
		if err := reload(ctx); err != nil && ctx.Err() == nil {
			log.Warn("could not reload the configuration", "error", err)
		}
	}
}

// IsStored reports whether the configuration in force is the stored one.
func (f *InForce) IsStored(ctx context.Context) (bool, error) {
	stored, err := f.store.Config(ctx)
	if err != nil {
		return false, err
	}
	theirs, err := json.Marshal(stored)
	if err != nil {
		return false, err
	}
	ours, err := json.Marshal(f.Get())
	return slices.Equal(ours, theirs), err
}
