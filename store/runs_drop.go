package store

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// maxRunsPerDelete keeps a statement under ClickHouse's limit on query size.
	maxRunsPerDelete = 5000
	maxDeletesAtOnce = 12
)

// DropReplacedRuns deletes the usage of runs that no view shows, and the counts of minutes long past. A run that shows nowhere may be
// one that another process has yet to publish, so it goes only if it is in replaced or began before abandoned.
func (s *Store) DropReplacedRuns(ctx context.Context, replaced []model.RunID, abandoned model.Micros) error {
	return s.Fleet().DropHiddenRuns(ctx, 0, replaced, abandoned)
}

func (f fleet) DropHiddenRuns(ctx context.Context, since model.Micros, replaced []model.RunID, abandoned model.Micros) error {
	s := f.store
	var days []uint64
	err := s.conn.QueryRow(ctx, "SELECT groupUniqArray(toUInt64(toUInt16(toDate(start)))) FROM runs WHERE run >= ?", uint64(since)<<model.RunIDRandomBits).Scan(&days)
	if err != nil || len(days) == 0 {
		return err
	}
	known := make(map[model.RunID]bool, len(replaced))
	for _, id := range replaced {
		known[id] = true
	}
	isDead := func(id model.RunID) bool { return known[id] || id.Began() < abandoned }
	// The two usage tables are partitioned alike. Dead runs are found in payer_usage, so it goes last.
	if err := s.dropHiddenRuns(ctx, "payer_usage", "quarter", days, isDead, "usage", "payer_usage"); err != nil {
		return fmt.Errorf("drop replaced usage: %w", err)
	}
	if err := s.dropHiddenRuns(ctx, "runs", "start", days, isDead, "runs"); err != nil {
		return fmt.Errorf("drop replaced runs: %w", err)
	}
	if err := s.dropMinuteChanges(ctx, abandoned-minuteChangesWithin); err != nil {
		return fmt.Errorf("drop the counts of past minutes: %w", err)
	}
	return nil
}

func (s *Store) dropHiddenRuns(ctx context.Context, index, timeColumn string, days []uint64, isDead func(model.RunID) bool, tables ...string) error {
	var (
		partition string
		run       uint64
		dead      = map[string][]uint64{}
	)
	onDays := func(column string) string {
		return "toDate(" + column + ") IN (SELECT toDate(arrayJoin(" + numberArray(days) + ")))"
	}
	err := s.eachRow(ctx, []any{&partition, &run}, func() error {
		if isDead(model.RunID(run)) {
			dead[partition] = append(dead[partition], run)
		}
		return nil
	}, "SELECT DISTINCT _partition_id, run FROM "+index+" WHERE "+onDays(timeColumn)+" AND run NOT IN (SELECT run FROM current_runs WHERE "+onDays("start")+")")
	if err != nil {
		return err
	}
	ctx = awaitingMutations(ctx)
	// A mutation spends most of its time waiting to be scheduled.
	var deletes errgroup.Group
	deletes.SetLimit(maxDeletesAtOnce)
	for partition, runs := range dead {
		for chunk := range slices.Chunk(runs, maxRunsPerDelete) {
			deletes.Go(func() error {
				for _, table := range tables {
					if err := s.conn.Exec(ctx, "ALTER TABLE "+table+" DELETE IN PARTITION ID ? WHERE run IN ?", partition, chunk); err != nil {
						return err
					}
				}
				return nil
			})
		}
	}
	return deletes.Wait()
}

// dropMinuteChanges deletes by the whole hour, since each time rewrites the table.
func (s *Store) dropMinuteChanges(ctx context.Context, before model.Micros) error {
	return deleteRows(awaitingMutations(ctx), s.conn, "changes", "grain = 'minute' AND toInt64(start) < ?", int64(before.Floor(model.Hour)/model.Second))
}
