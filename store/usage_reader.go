package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

// UsageReader reads usage. Where it can, it reads the day sums and roll-ups that were current when it was made.
// It is safe for concurrent use.
type UsageReader struct {
	store *Store
	// only is the reader's one cluster, or empty.
	only string
	// within is the time that it knows of.
	within model.Interval
	// sharing serves the clusters of one report.
	sharing *sharing
	// These are by cluster, in order of time. Summed or rolled-up days overlap once the time zone has changed.
	days           map[string][]model.UsageDay
	summed, rolled map[string][]model.Interval
	batches        map[RollupDay]uint64
}

// ReadUsage makes a reader for one cluster, or for all if none is named.
func (s *Store) ReadUsage(ctx context.Context, cluster string) (*UsageReader, error) {
	return s.readUsage(ctx, cluster, model.Interval{To: model.LatestTime})
}

func (f fleet) ReadUsage(ctx context.Context, cluster string, period model.Interval) (model.UsageReader, error) {
	r, err := f.store.readUsage(ctx, cluster, period)
	return periodReader{r}, err
}

// periodReader has the methods that are no part of the released ones.
type periodReader struct{ *UsageReader }

func (s *Store) readUsage(ctx context.Context, cluster string, period model.Interval) (*UsageReader, error) {
	r := &UsageReader{store: s, days: map[string][]model.UsageDay{}, only: cluster, sharing: newSharing()}
	// Digests go by whole UTC days, and a local day at the period's edge reaches into the next.
	r.within = model.Interval{From: max(0, period.From.Floor(model.Day)-model.Day), To: period.To.Floor(model.Day) + 2*model.Day}
	var day model.UsageDay
	into := []any{&cluster, (*int64)(&day.Start), (*int64)(&day.Hours.From), (*int64)(&day.Hours.To), &day.Digest, &day.Facts}
	err := s.eachClusterRow(ctx, r.only, into, func() error {
		r.days[cluster] = append(r.days[cluster], day)
		return nil
	}, `WITH toInt64(toStartOfHour(start)) * 1000000 AS hour
		SELECT cluster, toInt64(toStartOfDay(start)) * 1000000 AS day,
			minIf(hour, grain != 'day'), maxIf(hour + 3600000000, grain != 'day'), groupBitXor(intHash64(run)), sum(facts)
		FROM current_runs WHERE `+ofCluster+` AND `+startsIn(r.within)+` GROUP BY cluster, day ORDER BY cluster, day`)
	if err != nil {
		return nil, fmt.Errorf("list the days with usage: %w", err)
	}
	var finding errgroup.Group
	finding.Go(func() error { return r.findSums(ctx) })
	finding.Go(func() error { return r.findRollups(ctx) })
	return r, finding.Wait()
}

func (r *UsageReader) findSums(ctx context.Context) error {
	var (
		cluster string
		day     model.Interval
		digest  uint64
	)
	r.summed = map[string][]model.Interval{}
	err := r.store.eachClusterRow(ctx, r.only, []any{&cluster, (*int64)(&day.From), (*int64)(&day.To), &digest}, func() error {
		if digest == r.sumsDigest(cluster, day) {
			r.summed[cluster] = append(r.summed[cluster], day)
		}
		return nil
	}, `SELECT cluster, toInt64(day_from) * 1000000, toInt64(day_to) * 1000000, digest FROM day_totals FINAL WHERE `+ofCluster+` AND `+r.knownDays()+`
		GROUP BY cluster, day_from, day_to, digest HAVING count() = 2 ORDER BY cluster, day_from, day_to`)
	if err != nil {
		return fmt.Errorf("list the summed days: %w", err)
	}
	return nil
}

// knownDays is the condition for the local days that lie wholly in the reader's time.
func (r *UsageReader) knownDays() string {
	return fmt.Sprintf("day_from >= %d AND day_from < %[2]d AND day_to <= %[2]d", r.within.From/model.Second, r.within.To/model.Second)
}

// Days lists the UTC days that have usage, by cluster and in order. Callers must not modify it.
func (r *UsageReader) Days() map[string][]model.UsageDay { return r.days }

// Digest changes whenever any of a cluster's usage in a period may have.
func (r *UsageReader) Digest(cluster string, period model.Interval) (digest uint64) {
	for _, day := range r.daysIn(cluster, period) {
		digest ^= day.Digest
	}
	return digest
}

func (r *UsageReader) daysIn(cluster string, period model.Interval) []model.UsageDay {
	days := r.days[cluster]
	at := func(t model.Micros) int {
		i, _ := slices.BinarySearchFunc(days, t, func(day model.UsageDay, t model.Micros) int { return int(day.Start - t) })
		return i
	}
	return days[at(period.From-model.Day+1):at(period.To)]
}

// endedDays lists the days of a time zone that have ended and may hold some of a cluster's usage.
func (r *UsageReader) endedDays(cluster string, zone *time.Location, now model.Micros) (days []model.Interval) {
	for _, usageDay := range r.days[cluster] {
		for _, instant := range []model.Micros{usageDay.Start, usageDay.Start + model.Day - 1} {
			if day := model.DateOf(instant, zone).Interval(zone); day.From >= r.within.From && day.To <= min(now, r.within.To) && (len(days) == 0 || days[len(days)-1] != day) {
				days = append(days, day)
			}
		}
	}
	return days
}

// divide parts a period into those of the given days that lie in it and hold none of the cuts, and the rest.
func (r *UsageReader) divide(cluster string, days []model.Interval, period model.Interval, cuts []model.Micros) (whole, rest []model.Interval) {
	next := period.From
	for _, day := range days {
		after, _ := slices.BinarySearch(cuts, day.From+1)
		if day.From < next || day.To > period.To || after < len(cuts) && cuts[after] < day.To {
			continue
		}
		if next < day.From {
			rest = append(rest, model.Interval{From: next, To: day.From})
		}
		whole, next = append(whole, day), day.To
	}
	if next < period.To {
		rest = append(rest, model.Interval{From: next, To: period.To})
	}
	return whole, slices.DeleteFunc(rest, func(gap model.Interval) bool { return len(whole) > 0 && len(r.daysIn(cluster, gap)) == 0 })
}

// sumsDigest is what a day's sums and roll-up are stamped with. It tells those apart that a release with
// other drivers made, which lack a quantity.
func (r *UsageReader) sumsDigest(cluster string, day model.Interval) uint64 {
	return r.Digest(cluster, day) + uint64(model.DriverCount)
}

// publishedRows are the rows that show in a usage table, in some periods.
type publishedRows struct {
	Table   string
	Periods []model.Interval
}

// Span holds the starts of all runs that have usage in the periods, which are in order.
func (p publishedRows) Span() model.Interval {
	return model.Interval{From: max(0, p.Periods[0].From-model.Day), To: p.Periods[len(p.Periods)-1].To}
}

// rowSource is the argument of the template "rows".
type rowSource struct {
	Period  model.Interval
	Columns []string
	// Whole are the days that are read from their sums, except for the namespaces in Unsummed.
	Whole, Rest publishedRows
	Unsummed    []string
	// Kept is the form of those sums. Batches names them if they are roll-ups, and DayKeys if they are day sums.
	Kept string
	// RolledCluster is whose the roll-ups are.
	RolledCluster    string
	Batches, DayKeys []uint64
}

func (r *UsageReader) rowSource(table, cluster string, summed []model.Interval, period model.Interval, cuts []model.Micros) rowSource {
	whole, rest := r.divide(cluster, summed, period, cuts)
	return rowSource{Period: period, Whole: publishedRows{table, whole}, Rest: publishedRows{table, rest}}
}

func quantityColumns() []string {
	var columns []string
	for _, spec := range model.DriverTable() {
		columns = append(columns, spec.Column)
	}
	return columns
}
