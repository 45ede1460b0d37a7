package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// These bound the memory that ClickHouse needs to sum days: eight busy ones, or many quiet ones.
const (
	factsPerInsert, mostFactsPerDay = 8_000_000, 1_000_000
	leastFactsPerDay                = 8_000
)

// The forms in which day_totals holds a day.
const (
	// byPayer puts all of a day's usage at its start.
	byPayer = "payer"
	// byQuarter keeps no namespace but (unlogged).
	byQuarter = "quarter"
)

// payerSums are the columns of payer_usage that add up, and payerFields all that day_totals keeps.
func payerSums() []string {
	return append(quantityColumns(), "measured_bytes", "calibrated_bytes", "calibrated_cpu_micros")
}

func payerFields() []string {
	return append(payerSums(), "namespace", "subject", "groups", "has_reads")
}

// payerRows has the columns of payer_usage. It takes from the day sums all days that hold none of
// the cuts, except for the namespaces in unsummed.
func (r *UsageReader) payerRows(cluster string, period model.Interval, kept string, cuts []model.Micros, unsummed []string) rowSource {
	rows := r.rowSource("payer_usage", cluster, r.summed[cluster], period, cuts)
	rows.Columns, rows.Kept, rows.Unsummed = payerFields(), kept, unsummed
	for _, day := range rows.Whole.Periods {
		rows.DayKeys = append(rows.DayKeys, uint64(day.From/model.Second)<<32|uint64(day.To/model.Second))
	}
	return rows
}

// SumDays stores the sums of each day that has ended in a time zone and lacks current ones. The reader then uses
// them. It must not run beside the reader's other methods.
func (r *UsageReader) SumDays(ctx context.Context, zone *time.Location, now model.Micros) error {
	var missing []model.Stretch
	for cluster := range r.days {
		for _, day := range r.endedDays(cluster, zone, now) {
			if !slices.Contains(r.summed[cluster], day) {
				missing = append(missing, model.Stretch{Cluster: cluster, Interval: day})
			}
		}
	}
	if len(missing) == 0 {
		return nil
	}
	// Clusters mostly lack the same days.
	slices.SortFunc(missing, func(a, b model.Stretch) int { return cmp.Compare(a.From, b.From) })
	for len(missing) > 0 {
		taken := 0
		for facts := uint64(0); taken < len(missing) && facts < factsPerInsert; taken++ {
			var own uint64
			for _, day := range r.daysIn(missing[taken].Cluster, missing[taken].Interval) {
				own += day.Facts
			}
			facts += min(max(own, leastFactsPerDay), mostFactsPerDay)
		}
		if err := r.sumDays(ctx, missing[:taken]); err != nil {
			return fmt.Errorf("sum the days from %s: %w", missing[0].From.Time().Format(time.RFC3339), err)
		}
		missing = missing[taken:]
	}
	return r.findSums(ctx)
}

// sumDays takes days by time. It stamps the sums with digests that were read before the usage is. If usage changes
// in between, the sums are therefore stale from the start, and never wrongly current.
func (r *UsageReader) sumDays(ctx context.Context, days []model.Stretch) error {
	arguments := struct {
		Rows                 publishedRows
		Forms, Columns, Sums []string
		Unlogged             string
		// Starts are those of the distinct days. The others have an element for each cluster's day.
		Starts              []uint64
		Clusters            []string
		Froms, Tos, Digests []uint64
	}{Rows: publishedRows{Table: "payer_usage"}, Forms: []string{byPayer, byQuarter}, Columns: payerFields(), Sums: payerSums(), Unlogged: model.Unlogged}
	for i, day := range days {
		from := uint64(day.From / model.Second)
		if i == 0 || days[i-1].From != day.From {
			arguments.Starts, arguments.Rows.Periods = append(arguments.Starts, from), append(arguments.Rows.Periods, day.Interval)
		}
		arguments.Clusters, arguments.Digests = append(arguments.Clusters, day.Cluster), append(arguments.Digests, r.sumsDigest(day.Cluster, day.Interval))
		arguments.Froms, arguments.Tos = append(arguments.Froms, from), append(arguments.Tos, uint64(day.To/model.Second))
	}
	return r.store.execTemplate(ctx, slices.Compact(slices.Sorted(slices.Values(arguments.Clusters))), "sum_days", arguments)
}
