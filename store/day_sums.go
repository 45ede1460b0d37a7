package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// daysPerInsert bounds the memory that ClickHouse needs to sum days.
const daysPerInsert = 8

// The forms in which day_sums holds a day.
const (
	// byPayer puts all of a day's usage at its start.
	byPayer = "payer"
	// byQuarter keeps no namespace but (unlogged).
	byQuarter = "quarter"
)

// payerSums are the columns of payer_usage that add up, and payerFields all that day_sums keeps.
func payerSums() []string {
	return append(quantityColumns(), "measured_bytes", "calibrated_bytes", "calibrated_cpu_micros")
}

func payerFields() []string {
	return append(payerSums(), "namespace", "subject", "groups", "has_reads")
}

// SumDays stores the sums of each day that has ended in a time zone and lacks current ones. The reader then uses
// them. It must not run beside the reader's other methods.
func (r *UsageReader) SumDays(ctx context.Context, zone *time.Location, now model.Micros) error {
	added := false
	for cluster := range r.days {
		missing := slices.DeleteFunc(r.endedDays(cluster, zone, now), func(day model.Interval) bool { return slices.Contains(r.summed[cluster], day) })
		for chunk := range slices.Chunk(missing, daysPerInsert) {
			if err := r.sumDays(ctx, cluster, chunk); err != nil {
				return fmt.Errorf("sum the days of cluster %s: %w", cluster, err)
			}
		}
		added = added || len(missing) > 0
	}
	if !added {
		return nil
	}
	return r.findSums(ctx)
}

// sumDays stamps the sums with digests that were read before the usage is. If usage changes in between,
// the sums are therefore stale from the start, and never wrongly current.
func (r *UsageReader) sumDays(ctx context.Context, cluster string, days []model.Interval) error {
	arguments := struct {
		Rows                  publishedRows
		Forms, Columns, Sums  []string
		Unlogged              string
		Starts, Ends, Digests []uint64
	}{
		Rows: publishedRows{"payer_usage", cluster, days}, Forms: []string{byPayer, byQuarter},
		Columns: payerFields(), Sums: payerSums(), Unlogged: model.Unlogged,
	}
	for _, day := range days {
		arguments.Starts = append(arguments.Starts, uint64(day.From/model.Second))
		arguments.Ends = append(arguments.Ends, uint64(day.To/model.Second))
		arguments.Digests = append(arguments.Digests, r.sumsDigest(cluster, day))
	}
	return r.store.execTemplate(ctx, "sum_days", arguments)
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
