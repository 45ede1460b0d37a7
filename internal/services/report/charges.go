package report

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"sync"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
)

// maxChargeLines bounds the memory of one insert of priced months.
const maxChargeLines = 100_000

// RefreshCharges brings the `charges` view up to date with usage, statements and the stored configuration.
// It prices only the months for which one of those has changed. A month that fails leaves the others priced.
// Given clusters, it returns only their failures, and logs the rest.
func (s *Service) RefreshCharges(ctx context.Context, clusters ...string) error {
	return s.refreshCharges(ctx, false, clusters)
}

// ForceCharges also takes back the months that a newer release has priced, which RefreshCharges leaves to it.
func (s *Service) ForceCharges(ctx context.Context) error { return s.refreshCharges(ctx, true, nil) }

func (s *Service) refreshCharges(ctx context.Context, force bool, clusters []string) error {
	began := model.MicrosOf(s.now())
	config, err := s.store.Config(ctx)
	if err != nil {
		return err
	}
	snapshot, err := s.snapshotUnder(ctx, &config, true)
	if err != nil {
		return err
	}
	if err := snapshot.usage.SumDays(ctx, snapshot.zone, began); err != nil {
		return err
	}
	if err := snapshot.readScrapedSpans(ctx); err != nil {
		return err
	}
	stamps, err := s.store.ChargesStamps(ctx)
	if err != nil {
		return err
	}
	months, stored := snapshot.recorded(), map[model.ClusterMonth]model.ChargesStamp{}
	var pending []model.Charges
	for _, stamp := range stamps {
		key := model.ClusterMonth{Cluster: stamp.Cluster, Month: stamp.Month}
		if stored[key] = stamp; !months[key] && stamp.Inputs != 0 {
			pending = append(pending, model.Charges{ChargesStamp: model.ChargesStamp{Cluster: key.Cluster, Month: key.Month, Attribution: model.AttributionVersion}, PricedAt: began})
		}
	}
	settings, err := json.Marshal(config)
	if err != nil {
		return err
	}
	var stale []model.Charges
	// By month, since clusters share the reads of one.
	for _, key := range slices.SortedFunc(maps.Keys(months), func(a, b model.ClusterMonth) int { return cmp.Or(cmp.Compare(a.Month, b.Month), a.Compare(b)) }) {
		stamp := model.ChargesStamp{Cluster: key.Cluster, Month: key.Month, Inputs: snapshot.inputs(key, settings), Attribution: model.AttributionVersion}
		if stored[key] != stamp && (force || stored[key].Attribution <= stamp.Attribution) {
			stale = append(stale, model.Charges{ChargesStamp: stamp, PricedAt: began})
		}
	}
	var failures []error
	for some := range slices.Chunk(stale, model.ClustersAtOnce) {
		errs := snapshot.priceAll(ctx, some)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		lines := 0
		for i, charges := range some {
			switch {
			case errs[i] == nil:
				pending, lines = append(pending, charges), lines+len(charges.Lines)
			case len(clusters) == 0 || slices.Contains(clusters, charges.Cluster):
				failures = append(failures, errs[i])
			default:
				s.log.Warn("the charges view is out of date", "error", errs[i])
			}
			if lines >= maxChargeLines || i == len(some)-1 {
				failures, pending, lines = append(failures, s.store.ReplaceCharges(ctx, pending)), nil, 0
			}
		}
		clear(some)
	}
	return errors.Join(append(failures, s.store.ReplaceCharges(ctx, pending))...)
}

// priceAll fills in months that have only their stamps, and returns each one's failure.
func (s *Snapshot) priceAll(ctx context.Context, months []model.Charges) []error {
	errs := make([]error, len(months))
	var pricing sync.WaitGroup
	for i, month := range months {
		pricing.Go(func() {
			priced, err := s.priceCharges(ctx, model.ClusterMonth{Cluster: month.Cluster, Month: month.Month})
			if err != nil {
				errs[i] = fmt.Errorf("price %s of cluster %s: %w", month.Month, month.Cluster, err)
				return
			}
			priced.ChargesStamp, priced.PricedAt = month.ChargesStamp, month.PricedAt
			months[i] = priced
		})
	}
	pricing.Wait()
	return errs
}

func (s *Snapshot) priceCharges(ctx context.Context, key model.ClusterMonth) (model.Charges, error) {
	terms, err := s.terms(ctx, key)
	if err != nil {
		return model.Charges{}, err
	}
	return billing.Charges(ctx, s.usage, terms)
}

// inputs is a digest of all that a month's lines depend on. It is never zero.
func (s *Snapshot) inputs(key model.ClusterMonth, settings []byte) uint64 {
	digest, period := fnv.New64a(), s.period(key)
	if statement := s.closed[key]; statement != nil {
		settings = []byte(statement.Digest)
	} else {
		fmt.Fprint(digest, s.Method(key.Cluster), s.scrapedSpans[key])
		if s.config.Clusters[key.Cluster].Bill.PerHour != nil {
			// A bill by the hour grows with each hour that begins.
			fmt.Fprint(digest, (min(max(s.now, period.From), period.To)-period.From)/model.Hour)
		}
	}
	digest.Write(settings)
	fmt.Fprint(digest, period, s.usage.Digest(key.Cluster, period))
	for i, change := range s.labels[key.Cluster] {
		// A namespace's first labels also hold for the time before them.
		if change.At < period.To || i == 0 || s.labels[key.Cluster][i-1].Namespace != change.Namespace {
			fmt.Fprint(digest, change.Namespace, change.At)
		}
	}
	return digest.Sum64() | 1
}
