// Package bills keeps what the providers' exports say that each month cost.
package bills

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/invoice"
	"github.com/kubetoll/kubetoll/internal/services/report"
	"github.com/kubetoll/kubetoll/store"
)

// Service is safe for concurrent use.
type Service struct {
	store   *store.Store
	config  *config.InForce
	reports *report.Service
	now     func() time.Time
}

// New returns a Service.
func New(s *store.Store, config *config.InForce, reports *report.Service, now func() time.Time) *Service {
	return &Service{store: s, config: config, reports: reports, now: now}
}

// Options are an import's.
type Options struct {
	// Force replaces bills whose exports cover more of their months. DryRun stores nothing.
	Force, DryRun bool
	// Progress is told of each number of bytes. It may be nil.
	Progress func(bytes int)
}

// Import reads the files together, and stores all of their bills or none.
func (s *Service) Import(ctx context.Context, files []invoice.File, options Options) (model.BillImport, error) {
	if options.Progress == nil {
		options.Progress = func(int) {}
	}
	export, err := invoice.Read(ctx, files, s.config.Get(), options.Progress)
	if err != nil {
		return model.BillImport{}, fmt.Errorf("%w; %w", err, invoice.ErrRefused)
	}
	books, err := s.books(store.Latest(ctx))
	if err != nil {
		return model.BillImport{}, err
	}
	result, err := export.Bills(books, options.Force)
	if err != nil {
		return result, fmt.Errorf("%w; %w", err, invoice.ErrRefused)
	} else if options.DryRun {
		return result, nil
	}
	return result, s.save(ctx, result.Changes...)
}

// Take is Import for a source that watches an export.
func (s *Service) Take(ctx context.Context, files []invoice.File, progress func(bytes int)) (model.BillImport, error) {
	return s.Import(ctx, files, Options{Progress: progress})
}

func (s *Service) save(ctx context.Context, changes ...model.BillChange) error {
	var bills []model.ImportedBill
	for _, change := range changes {
		if change.Bill.Imported = model.MicrosOf(s.now()); change.Before != nil {
			// The latest wins, and another process's clock may have been ahead.
			change.Bill.Imported = max(change.Bill.Imported, change.Before.Imported+1)
		}
		if change.Outcome != model.BillKept {
			bills = append(bills, change.Bill)
		}
	}
	if len(bills) == 0 {
		return nil
	}
	if err := s.store.SaveBills(ctx, bills); err != nil {
		return err
	}
	if err := s.config.ReloadBills(store.Latest(ctx)); err != nil {
		return err
	}
	if err := s.reports.RefreshCharges(ctx); err != nil {
		return fmt.Errorf("the bills are stored, but the `charges` view is behind until `kubetoll recompute` succeeds: %w", err)
	}
	return nil
}

func (s *Service) books(ctx context.Context) (_ *invoice.Books, err error) {
	books := &invoice.Books{Config: s.config.Get(), Closed: map[model.ClusterMonth]bool{}}
	if books.WithData, err = s.reports.Clusters(ctx); err != nil {
		return nil, err
	}
	if books.Claims, err = s.store.Pulls().ClusterNames(ctx); err != nil {
		return nil, err
	}
	if books.Stored, err = s.store.ImportedBills(ctx); err != nil {
		return nil, err
	}
	closed, err := s.store.ClosedMonths(ctx)
	for _, month := range closed {
		books.Closed[model.ClusterMonth{Cluster: month.Cluster, Month: month.Month}] = true
	}
	return books, err
}

// Basis changes whenever reading the same files again might give other bills.
func (s *Service) Basis(ctx context.Context) (uint64, error) {
	settings, digest := s.config.Get(), xxhash.New()
	clusters, err := s.reports.Clusters(ctx)
	if err != nil {
		return 0, err
	}
	fmt.Fprint(digest, clusters, settings.Currency.Code(), settings.Bills.ExchangeRates)
	for _, name := range slices.Sorted(maps.Keys(settings.Clusters)) {
		rules, _ := json.Marshal(settings.Clusters[name].Bill.Match) // They hold only text.
		fmt.Fprintf(digest, "%q %q %s", name, settings.Clusters[name].ResourceID, rules)
	}
	return digest.Sum64(), nil
}

// Forget takes back a month's import, and reports whether the month is closed.
func (s *Service) Forget(ctx context.Context, key model.ClusterMonth) (closed bool, err error) {
	books, err := s.books(store.Latest(ctx))
	if err != nil {
		return false, err
	}
	at := slices.IndexFunc(books.Stored, func(bill model.ImportedBill) bool { return bill.Key() == key })
	if at < 0 {
		return false, model.Mistakef("no bill of %s for %s was imported: `kubetoll bills` lists them", key.Cluster, key.Month)
	}
	return books.Closed[key], s.save(ctx, books.Stored[at].Removal())
}
