package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// A day with fewer facts is read quickly as it is, and one with fewer hours would not shrink.
const leastRolledFacts, leastRolledHours = 50_000, 3

// rollup is one of the forms in which usage_rollups holds a day.
type rollup struct {
	name string
	// columns are those that it keeps apart.
	columns []string
}

// rollups lists the smallest first. The last keeps everything.
func rollups() []rollup {
	return []rollup{
		{"call", []string{"component", "verb", "resource", "evidence"}},
		{"caller", []string{"component", "caller", "user", "client", "cause"}},
		{"payer", []string{"namespace", "subject", "groups", "component"}},
		{"all", []string{"namespace", "subject", "groups", "component", "caller", "user", "client", "verb", "resource", "target_namespace", "cause", "evidence"}},
	}
}

// rollupFor returns the smallest form that answers a query.
func rollupFor(query model.UsageQuery) rollup {
	var needed []string
	if query.ByNamespace || query.BySubject || len(query.NamespaceCuts) > 0 {
		needed = append(needed, "namespace")
	}
	for _, dimension := range query.By {
		needed = append(needed, string(dimension))
	}
	for dimension := range query.Filter {
		needed = append(needed, string(dimension))
	}
	forms := rollups()
	for _, form := range forms {
		if !slices.ContainsFunc(needed, func(column string) bool { return !slices.Contains(form.columns, column) }) {
			return form
		}
	}
	return forms[len(forms)-1]
}

// RollupDay is a cluster's local day whose usage can be rolled up.
type RollupDay struct {
	Cluster string
	model.Interval
}

func (r *UsageReader) findRollups(ctx context.Context) error {
	var (
		day           RollupDay
		digest, batch uint64
	)
	r.rolled, r.batches = map[string][]model.Interval{}, map[RollupDay]uint64{}
	err := r.store.eachClusterRow(ctx, r.only, []any{&day.Cluster, (*int64)(&day.From), (*int64)(&day.To), &digest, &batch}, func() error {
		if digest == r.sumsDigest(day.Cluster, day.Interval) {
			r.rolled[day.Cluster], r.batches[day] = append(r.rolled[day.Cluster], day.Interval), batch
		}
		return nil
	}, `SELECT cluster, toInt64(day_from) * 1000000, toInt64(day_to) * 1000000, digest, batch FROM rollup_days FINAL
		WHERE `+ofCluster+` AND `+r.knownDays()+` ORDER BY cluster, day_from, day_to`)
	if err != nil {
		return fmt.Errorf("list the rolled-up days: %w", err)
	}
	return nil
}

// DaysToRollUp lists the busy days that have ended in a time zone and lack a current roll-up, newest first.
func (r *UsageReader) DaysToRollUp(zone *time.Location, now model.Micros) (missing []RollupDay) {
	for cluster := range r.days {
		for _, day := range r.endedDays(cluster, zone, now) {
			busy := slices.ContainsFunc(r.daysIn(cluster, day), func(d model.UsageDay) bool {
				return d.Facts >= leastRolledFacts && d.Hours.To-d.Hours.From >= leastRolledHours*model.Hour
			})
			if busy && !slices.Contains(r.rolled[cluster], day) {
				missing = append(missing, RollupDay{cluster, day})
			}
		}
	}
	slices.SortFunc(missing, func(a, b RollupDay) int { return int((b.From - a.From) / model.Second) })
	return missing
}

// RollUp stores a day's roll-up, which later readers use. It is stamped with the digest that this reader
// saw. If the usage has changed since, it is therefore stale from the start, and never wrongly current.
func (r *UsageReader) RollUp(ctx context.Context, day RollupDay) error {
	batch := uint64(model.NewRunID(model.MicrosOf(time.Now())))
	type keptColumn struct {
		Name   string
		KeptBy []string
	}
	arguments := struct {
		Rows    publishedRows
		Day     model.Micros
		Batch   uint64
		Forms   []string
		Columns []keptColumn
	}{Rows: publishedRows{"usage", []model.Interval{day.Interval}}, Day: day.From, Batch: batch}
	forms, keptBy := rollups(), map[string][]string{}
	for _, form := range forms {
		arguments.Forms = append(arguments.Forms, form.name)
		for _, column := range form.columns {
			keptBy[column] = append(keptBy[column], form.name)
		}
	}
	for _, column := range forms[len(forms)-1].columns {
		arguments.Columns = append(arguments.Columns, keptColumn{column, keptBy[column]})
	}
	err := r.store.execTemplate(ctx, []string{day.Cluster}, "roll_up", arguments)
	if err == nil {
		err = r.store.insert(ctx, "rollup_days", cell("cluster", day.Cluster), cell("day_from", uint32(day.From/model.Second)),
			cell("day_to", uint32(day.To/model.Second)), cell("digest", r.sumsDigest(day.Cluster, day.Interval)), cell("batch", batch))
	}
	if err != nil {
		return fmt.Errorf("roll up the usage of cluster %s from %s: %w", day.Cluster, day.From.Time().Format(time.RFC3339), err)
	}
	return nil
}

// usageRows has the columns that a query needs. It takes from the roll-ups all days that
// hold none of the cuts, except for the namespaces with cuts of their own.
func (r *UsageReader) usageRows(query model.UsageQuery) rowSource {
	form, rows := rollupFor(query), r.rowSource("usage", query.Cluster, r.rolled[query.Cluster], query.Period, query.Cuts)
	rows.Columns, rows.Kept, rows.Unsummed = slices.Concat(form.columns, quantityColumns()), form.name, namespacesWithCuts(query)
	for _, day := range rows.Whole.Periods {
		rows.RolledCluster = query.Cluster
		rows.Batches = append(rows.Batches, r.batches[RollupDay{query.Cluster, day}])
	}
	return rows
}

// DropReplacedRollups deletes the batches that no pointer names, unless they or their day's pointer are newer than settled:
// a batch may be about to be published, or one that was just replaced may still be being read.
func (s *Store) DropReplacedRollups(ctx context.Context, settled model.Micros) error {
	var dead []uint64
	err := s.conn.QueryRow(ctx, `SELECT groupUniqArray(batch) FROM usage_rollups WHERE kept = 'call' AND batch < ?
		AND batch NOT IN (SELECT batch FROM rollup_days FINAL)
		AND day_from NOT IN (SELECT day_from FROM rollup_days WHERE stored >= toDateTime(?, 'UTC'))`,
		uint64(settled)<<model.RunIDRandomBits, int64(settled/model.Second)).Scan(&dead)
	for chunk := range slices.Chunk(dead, maxRunsPerDelete) {
		if err == nil {
			err = deleteRows(awaitingMutations(ctx), s.conn, "usage_rollups", "batch IN "+numberArray(chunk))
		}
	}
	if err != nil {
		return fmt.Errorf("drop replaced roll-ups: %w", err)
	}
	return nil
}
