package store

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Seal records that the sealing of a month has reached a step. The step Expired takes only a cluster and a period.
func (s *Store) Seal(ctx context.Context, month model.ClosedMonth, step model.SealStep) error {
	if step == model.Expired {
		return s.insertInOrder(ctx, "expired_periods", cell("cluster", month.Cluster),
			cell("period_from", int64(month.Period.From)), cell("period_to", int64(month.Period.To)))
	}
	return s.insertInOrder(ctx, "seals", cell("cluster", month.Cluster), cell("month", string(month.Month)),
		cell("period_from", int64(month.Period.From)), cell("period_to", int64(month.Period.To)), cell("step", uint8(step)))
}

// BarredPeriods returns, by cluster, the months, and the expired time, that take no more facts. Each write asks, so it
// accepts a replica's lag: what slips in meanwhile is dropped with the rest.
func (s *Store) BarredPeriods(ctx context.Context) (map[string][]model.Interval, error) {
	var (
		cluster  string
		from, to int64
		periods  = map[string][]model.Interval{}
	)
	err := s.eachRow(ctx, []any{&cluster, &from, &to}, func() error {
		periods[cluster] = append(periods[cluster], model.Interval{From: model.Micros(from), To: model.Micros(to)})
		return nil
	}, `SELECT DISTINCT cluster, period_from, period_to FROM seals
		UNION ALL SELECT cluster, toInt64(min(period_from)), toInt64(max(period_to)) FROM expired_periods GROUP BY cluster`)
	if err != nil {
		return nil, fmt.Errorf("read sealed months: %w", err)
	}
	return periods, nil
}

func awaitingMutations(ctx context.Context) context.Context {
	return withSettings(ctx, clickhouse.Settings{"mutations_sync": 1})
}

// deleteRows rewrites only the partitions that hold a match. It makes one mutation, since each visits all the table's parts.
func deleteRows(ctx context.Context, conn driver.Conn, table, condition string, args ...any) error {
	var partitions []string
	if err := conn.QueryRow(ctx, "SELECT groupUniqArray(_partition_id) FROM "+table+" WHERE "+condition, args...).Scan(&partitions); err != nil || len(partitions) == 0 {
		return err
	}
	return conn.Exec(ctx, "ALTER TABLE "+table+" DELETE WHERE _partition_id IN "+stringArray(partitions)+" AND ("+condition+")", args...)
}

// DropFacts deletes a cluster's facts that no hour outside the interval can need.
func (s *Store) DropFacts(ctx context.Context, cluster string, hours model.Interval) error {
	return s.Fleet().DropFacts(ctx, []model.Stretch{{Cluster: cluster, Interval: hours}})
}

// DropFacts rewrites each partition once, since all clusters share it.
func (f fleet) DropFacts(ctx context.Context, stretches []model.Stretch) error {
	if len(stretches) == 0 {
		return nil
	}
	ctx = withSettings(awaitingMutations(ctx), clickhouse.Settings{"max_query_size": maxUsageQueryBytes})
	for _, facts := range []struct {
		table, start, end string
		// How far hours read back from their start, and on from their end.
		lookBack, lookOn model.Micros
	}{
		{"request_facts", "received", "received + least(duration, 86400000000)", 0, 0},
		{"stage_facts", "received", "received", 0, 0},
		{"span_facts", "start", "start + duration", model.SpanSkew, model.SpanSkew},
		{"scrapes", "at", "at", model.ScrapeMargin, model.ScrapeMargin},
		{"object_counts", "at", "at", model.Day, 0},
	} {
		inside := anyStretch(stretches, func(hours model.Interval) string {
			return fmt.Sprintf("%[1]s >= %[3]d AND %[1]s < %[4]d AND %[2]s < %[4]d", facts.start, facts.end, hours.From+facts.lookOn, hours.To-facts.lookBack)
		})
		err := f.store.eachHolder(ctx, facts.table, func(conn driver.Conn, table string) error { return deleteRows(ctx, conn, table, inside) })
		if err != nil {
			return fmt.Errorf("drop facts from %s: %w", facts.table, err)
		}
	}
	return nil
}
