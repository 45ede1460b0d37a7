package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// daysPerInsert bounds the memory that ClickHouse needs to sum days.
const daysPerInsert = 8

// kept is what a day's sums keep apart.
type kept string

const (
	// byPayer puts all of a day's usage at its start.
	byPayer kept = "payer"
	// byQuarter keeps no namespace but (unlogged).
	byQuarter kept = "quarter"
)

const (
	sumsOfSums  = "sum(request_millionths), sum(bytes), sum(writes), sum(byte_hours), sum(schedulings), sum(reconciles)"
	payerFields = "namespace, subject, groups, " + quantityFields + ", measured_bytes, calibrated_bytes, has_reads"
)

// SumDays stores the sums of each day that has ended in a time zone and lacks current ones. The reader then uses
// them. It must not run beside the reader's other methods.
func (r *UsageReader) SumDays(ctx context.Context, zone *time.Location, now model.Micros) error {
	added := false
	for cluster := range r.days {
		missing := slices.DeleteFunc(r.endedDays(cluster, zone, now), func(day model.Interval) bool { return slices.Contains(r.summed[cluster], day) })
		for chunk := range slices.Chunk(missing, daysPerInsert) {
			if err := r.store.conn.Exec(ctx, r.sumDaysStatement(cluster, chunk)); err != nil {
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

// sumDaysStatement stamps the sums with digests that were read before the usage is. If usage changes in between,
// the sums are therefore stale from the start, and never wrongly current.
func (r *UsageReader) sumDaysStatement(cluster string, days []model.Interval) string {
	var starts, ends, digests []uint64
	for _, day := range days {
		starts, ends = append(starts, uint64(day.From/model.Second)), append(ends, uint64(day.To/model.Second))
		digests = append(digests, r.Digest(cluster, day))
	}
	// The join from the list of days gives one without usage its row too.
	sums := func(what kept, keys string) string {
		return fmt.Sprintf(`SELECT %[1]s, '%[2]s', day_from, day_to, %[3]s, digest, sums
			FROM (SELECT day_from, day_to, digest FROM system.one ARRAY JOIN %[4]s AS day_from, %[5]s AS day_to, %[6]s AS digest) AS days
			LEFT JOIN (
				SELECT day_from, groupArray(row) AS sums FROM (
					SELECT roundDown(toUInt32(quarter), %[4]s) AS day_from, (%[7]s, %[8]s, sum(measured_bytes), sum(calibrated_bytes), max(has_reads)) AS row
					FROM %[9]s GROUP BY day_from, %[7]s)
				GROUP BY day_from) AS summed USING day_from`,
			stringLiteral(cluster), what, "toUnixTimestamp64Micro(now64(6))", numberArray(starts), numberArray(ends), numberArray(digests),
			keys, sumsOfSums, currentRows("payer_usage", cluster, days))
	}
	return "INSERT INTO day_sums (cluster, kept, day_from, day_to, version, digest, sums) " +
		sums(byPayer, "day_from, namespace, subject, groups") + " UNION ALL " +
		sums(byQuarter, "toUInt32(quarter), if(namespace = '"+model.Unlogged+"', namespace, ''), '', ''")
}

// payerRows is a subquery with the columns of payer_usage. It takes from the day sums all days that hold none of
// the cuts, except for the namespaces in unsummed.
func (r *UsageReader) payerRows(cluster string, period model.Interval, what kept, cuts []model.Micros, unsummed []string) string {
	summed, rest := r.divide(cluster, r.summed[cluster], period, cuts)
	keys := make([]uint64, len(summed))
	for i, day := range summed {
		keys[i] = uint64(day.From/model.Second)<<32 | uint64(day.To/model.Second)
	}
	return joinRows("payer_usage", payerFields, cluster, summed, rest, unsummed,
		fmt.Sprintf(`SELECT s.quarter AS second, %s FROM day_sums FINAL ARRAY JOIN sums AS s
			WHERE cluster = %s AND kept = '%s' AND day_from BETWEEN %d AND %d AND bitShiftLeft(toUInt64(day_from), 32) + day_to IN %s`,
			elementFields("s", payerFields), stringLiteral(cluster), what, period.From/model.Second, period.To/model.Second, numberArray(keys)))
}

// elementFields selects a tuple's fields under their own names.
func elementFields(tuple, fields string) string {
	var selected []string
	for field := range strings.SplitSeq(fields, ", ") {
		selected = append(selected, tuple+"."+field+" AS "+field)
	}
	return strings.Join(selected, ", ")
}
