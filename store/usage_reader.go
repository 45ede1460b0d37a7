package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// UsageReader reads usage. Where it can, it reads the day sums that were current when it was made.
// It is safe for concurrent use.
type UsageReader struct {
	store *Store
	// condition selects the reader's clusters.
	condition string
	// days and summed are by cluster, in order of time. Summed days overlap once the time zone has changed.
	days   map[string][]model.UsageDay
	summed map[string][]model.Interval
}

// ReadUsage makes a reader for one cluster, or for all if none is named.
func (s *Store) ReadUsage(ctx context.Context, cluster string) (*UsageReader, error) {
	r := &UsageReader{store: s, days: map[string][]model.UsageDay{}, condition: "true"}
	if cluster != "" {
		r.condition = "cluster = " + stringLiteral(cluster)
	}
	var day model.UsageDay
	into := []any{&cluster, (*int64)(&day.Start), (*int64)(&day.Hours.From), (*int64)(&day.Hours.To), &day.Digest}
	err := s.eachRow(ctx, into, func() error {
		r.days[cluster] = append(r.days[cluster], day)
		return nil
	}, `WITH toInt64(toStartOfHour(start)) * 1000000 AS hour
		SELECT cluster, toInt64(toStartOfDay(start)) * 1000000 AS day,
			minIf(hour, grain != 'day'), maxIf(hour + 3600000000, grain != 'day'), groupBitXor(intHash64(run))
		FROM current_runs WHERE `+r.condition+` GROUP BY cluster, day ORDER BY cluster, day`)
	if err != nil {
		return nil, fmt.Errorf("list the days with usage: %w", err)
	}
	return r, r.findSums(ctx)
}

func (r *UsageReader) findSums(ctx context.Context) error {
	var (
		cluster string
		day     model.Interval
		digest  uint64
	)
	r.summed = map[string][]model.Interval{}
	err := r.store.eachRow(ctx, []any{&cluster, (*int64)(&day.From), (*int64)(&day.To), &digest}, func() error {
		if digest == r.Digest(cluster, day) {
			r.summed[cluster] = append(r.summed[cluster], day)
		}
		return nil
	}, `SELECT cluster, toInt64(day_from) * 1000000, toInt64(day_to) * 1000000, digest FROM day_sums FINAL WHERE `+r.condition+`
		GROUP BY cluster, day_from, day_to, digest HAVING count() = 2 ORDER BY cluster, day_from, day_to`)
	if err != nil {
		return fmt.Errorf("list the summed days: %w", err)
	}
	return nil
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

// currentRows is a usage table with its WHERE clause: the published rows of one cluster in some periods. It asks
// only for that cluster's runs, where the table's view would collect those of a whole fleet.
func currentRows(table, cluster string, periods []model.Interval) string {
	var times []string
	for _, period := range periods {
		times = append(times, fmt.Sprintf("quarter >= toDateTime(%d, 'UTC') AND quarter < toDateTime(%d, 'UTC')", period.From/model.Second, period.To/model.Second))
	}
	return fmt.Sprintf("%[1]s WHERE cluster = %[2]s AND (%[3]s) AND run IN (SELECT run FROM current_runs WHERE cluster = %[2]s)",
		table, stringLiteral(cluster), strings.Join(times, " OR "))
}
