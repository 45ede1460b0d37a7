package store

import (
	"context"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// maxUsageRows bounds the memory of one insert.
const maxUsageRows = 100_000

type usageRow struct {
	run *model.Run
	*model.Usage
}

// payerRow sums the usage of one payer in a quarter-hour.
type payerRow struct {
	usageRow
	measuredBytes, calibratedBytes int64
	hasReads                       bool
}

func (s *Store) writeUsage(ctx context.Context, cluster string, results []model.RunResult) error {
	var rows []usageRow
	var payers []payerRow
	for i := range results {
		first := len(rows)
		for j := range results[i].Usage {
			rows = append(rows, usageRow{&results[i].Run, &results[i].Usage[j]})
		}
		payers = append(payers, sumByPayer(rows[first:])...)
	}
	// Payers go first: DropReplacedRuns looks there for what a crash left behind.
	for chunk := range slices.Chunk(payers, maxUsageRows) {
		if err := s.insertPayers(ctx, cluster, chunk); err != nil {
			return err
		}
	}
	for chunk := range slices.Chunk(rows, maxUsageRows) {
		if err := s.insertUsage(ctx, cluster, chunk); err != nil {
			return err
		}
	}
	return nil
}

func sumByPayer(rows []usageRow) []payerRow {
	type key struct {
		quarter model.Micros
		model.Payer
	}
	var payers []payerRow
	places := map[key]int{}
	for _, row := range rows {
		place, known := places[key{row.Quarter, row.Payer}]
		if !known {
			place = len(payers)
			places[key{row.Quarter, row.Payer}] = place
			payers = append(payers, payerRow{usageRow: usageRow{row.run, &model.Usage{Quarter: row.Quarter, Payer: row.Payer}}})
		}
		payer := &payers[place]
		payer.Add(row.Quantities)
		switch row.Evidence {
		case model.Measured:
			payer.measuredBytes += row.Bytes
		case model.Calibrated:
			payer.calibratedBytes += row.Bytes
		}
		payer.hasReads = payer.hasReads || (row.Verb == "get" || row.Verb == "list") && row.User != model.Unlogged
	}
	return payers
}

func (s *Store) insertPayers(ctx context.Context, cluster string, payers []payerRow) error {
	rows := make([]usageRow, len(payers))
	for i := range payers {
		rows[i] = payers[i].usageRow
	}
	return s.insert(ctx, "payer_usage", append(payerColumns(cluster, rows),
		columnOf("measured_bytes", payers, func(r *payerRow) int64 { return r.measuredBytes }),
		columnOf("calibrated_bytes", payers, func(r *payerRow) int64 { return r.calibratedBytes }),
		columnOf("has_reads", payers, func(r *payerRow) bool { return r.hasReads }),
	)...)
}

func (s *Store) insertUsage(ctx context.Context, cluster string, rows []usageRow) error {
	return s.insert(ctx, "usage", append(payerColumns(cluster, rows),
		columnOf("component", rows, func(r *usageRow) string { return r.Component }),
		columnOf("user", rows, func(r *usageRow) string { return r.User }),
		columnOf("client", rows, func(r *usageRow) string { return r.Client }),
		columnOf("verb", rows, func(r *usageRow) string { return r.Verb }),
		columnOf("resource", rows, func(r *usageRow) string { return r.Resource }),
		columnOf("target_namespace", rows, func(r *usageRow) string { return r.TargetNamespace }),
		columnOf("cause", rows, func(r *usageRow) string { return r.Cause }),
		columnOf("evidence", rows, func(r *usageRow) string { return string(r.Evidence) }),
	)...)
}

// payerColumns are the columns that usage and payer_usage share.
func payerColumns(cluster string, rows []usageRow) []column {
	return []column{
		columnOf("cluster", rows, func(*usageRow) string { return cluster }),
		columnOf("quarter", rows, func(r *usageRow) time.Time { return r.Quarter.Time() }),
		columnOf("run", rows, func(r *usageRow) uint64 { return uint64(r.run.ID) }),
		columnOf("live", rows, func(r *usageRow) bool { return r.run.Live }),
		columnOf("namespace", rows, func(r *usageRow) string { return r.Namespace }),
		columnOf("subject", rows, func(r *usageRow) string { return r.Subject }),
		columnOf("groups", rows, func(r *usageRow) string { return r.Groups }),
		columnOf("request_millionths", rows, func(r *usageRow) int64 { return r.Requests }),
		columnOf("bytes", rows, func(r *usageRow) int64 { return r.Bytes }),
		columnOf("writes", rows, func(r *usageRow) int64 { return r.Writes }),
		columnOf("byte_hours", rows, func(r *usageRow) int64 { return r.ByteHours }),
		columnOf("schedulings", rows, func(r *usageRow) int64 { return r.Schedulings }),
		columnOf("reconciles", rows, func(r *usageRow) int64 { return r.Reconciles }),
	}
}
