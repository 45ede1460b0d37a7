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

	"golang.org/x/sync/errgroup"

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
	bills, err := s.store.ImportedBills(ctx)
	if err != nil {
		return err
	}
	snapshot, err := s.snapshotUnder(ctx, config.WithInvoices(bills), true)
	if err != nil {
		return err
	}
	usage, err := s.store.Fleet().ReadUsage(ctx, "", model.Interval{To: model.LatestTime})
	if err != nil {
		return err
	}
	if err := usage.SumDays(ctx, snapshot.zone, began); err != nil {
		return err
	}
	months := snapshot.recorded(usage)
	scraped, err := snapshot.scrapedSpans(ctx, months)
	if err != nil {
		return err
	}
	stamps, err := s.store.ChargesStamps(ctx)
	if err != nil {
		return err
	}
	stored := map[model.ClusterMonth]model.ChargesStamp{}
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
		stamp := snapshot.stamp(key, usage, settings, scraped[key])
		if stored[key] != stamp && (force || stored[key].Attribution <= stamp.Attribution) {
			stale = append(stale, model.Charges{ChargesStamp: stamp, PricedAt: began})
		}
	}
	var failures []error
	for some := range slices.Chunk(stale, model.ClustersAtOnce) {
		errs, err := snapshot.priceAll(ctx, usage, some)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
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

// scrapedSpans finds when the scheduler and the controller manager were scraped in each open month.
// Their scrapes change no usage, and yet move measured pools.
func (s *Snapshot) scrapedSpans(ctx context.Context, months map[model.ClusterMonth]bool) (map[model.ClusterMonth][]model.Interval, error) {
	scraped, err := s.store.ScrapedClusters(ctx)
	if err != nil {
		return nil, err
	}
	components, spans := []model.Component{model.Scheduler, model.ControllerManager}, map[model.ClusterMonth][]model.Interval{}
	reads, ctx := errgroup.WithContext(s.store.Fleet().Sharing(ctx))
	for key := range months {
		if _, isScraped := slices.BinarySearch(scraped, key.Cluster); s.closed[key] != nil || !isScraped || s.Method(key.Cluster) != model.MeasuredMethod {
			continue
		}
		own := make([]model.Interval, len(components))
		spans[key] = own
		for i, component := range components {
			reads.Go(func() (err error) {
				own[i], err = s.store.ScrapedSpan(ctx, key.Cluster, component, s.period(key))
				return err
			})
		}
	}
	return spans, reads.Wait()
}

// priceAll fills in months that have only their stamps, and returns each one's failure.
func (s *Snapshot) priceAll(ctx context.Context, usage model.UsageReader, months []model.Charges) ([]error, error) {
	keys := make([]model.ClusterMonth, len(months))
	for i, month := range months {
		keys[i] = model.ClusterMonth{Cluster: month.Cluster, Month: month.Month}
	}
	terms, errs, err := s.readTerms(ctx, keys, nil)
	if err != nil {
		return nil, err
	}
	var pricing sync.WaitGroup
	for i, month := range months {
		pricing.Go(func() {
			if errs[i] == nil {
				months[i], errs[i] = billing.Charges(ctx, usage, terms[i])
				months[i].ChargesStamp, months[i].PricedAt = month.ChargesStamp, month.PricedAt
			}
			if errs[i] != nil {
				errs[i] = fmt.Errorf("price %s of cluster %s: %w", month.Month, month.Cluster, errs[i])
			}
		})
	}
	pricing.Wait()
	return errs, nil
}

// stamp has a digest of all that a month's lines depend on, which is never zero. A closed month needs no settings and no scrapes.
func (s *Snapshot) stamp(key model.ClusterMonth, usage model.UsageReader, settings []byte, scraped []model.Interval) model.ChargesStamp {
	digest, period := fnv.New64a(), s.period(key)
	if closed := s.closed[key]; closed != nil {
		settings = fmt.Append(nil, closed.ClosedAt, billing.AbstractFormat, model.DriverCount)
	} else {
		bill := s.config.Cluster(key.Cluster).Bill
		fmt.Fprint(digest, s.Method(key.Cluster), scraped, bill.Invoices)
		if bill.Due(key.Month).Source.Accrues() {
			fmt.Fprint(digest, (min(max(s.now, period.From), period.To)-period.From)/model.Hour)
		}
	}
	digest.Write(settings)
	fmt.Fprint(digest, period, usage.Digest(key.Cluster, period))
	for i, change := range s.labels[key.Cluster] {
		// A namespace's first labels also hold for the time before them.
		if change.At < period.To || i == 0 || s.labels[key.Cluster][i-1].Namespace != change.Namespace {
			fmt.Fprint(digest, change.Namespace, change.At)
		}
	}
	return model.ChargesStamp{Cluster: key.Cluster, Month: key.Month, Inputs: digest.Sum64() | 1, Attribution: model.AttributionVersion}
}
