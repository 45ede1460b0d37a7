package store

import (
	"context"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/internal/ground/retry"
)

// cell is a column of one row.
func cell[Value any](name string, value Value) column { return column{name, []Value{value}} }

// The errors by which a replica says that it is behind, or busy with another quorum insert.
const (
	previousQuorumPendingCode = 286
	replicaNotInQuorumCode    = 289
	maxQuorumAttempts         = 20
)

// inOrder runs a statement so that each read sees every insert that was completed before it. One server
// does so anyway and ignores these settings. Replicated tables need all three, and ClickHouse Cloud the last.
func inOrder(ctx context.Context, run func(context.Context) error) error {
	ordered := withSettings(ctx, clickhouse.Settings{
		"insert_quorum": "auto", "insert_quorum_parallel": 0, "select_sequential_consistency": 1,
	})
	return rivalry().Do(ctx, func() error {
		err := run(ordered)
		if hasErrorCode(err, previousQuorumPendingCode) || hasErrorCode(err, replicaNotInQuorumCode) {
			return err
		}
		return retry.Final(err)
	})
}

// rivalry is how a writer waits for another that is in its way.
func rivalry() retry.Policy {
	return retry.Policy{First: 50 * time.Millisecond, Longest: 2 * time.Second, Attempts: maxQuorumAttempts}
}

func (s *Store) insertInOrder(ctx context.Context, table string, columns ...column) error {
	return shareInsert(ctx, table, columns, func(columns []column) error {
		return inOrder(ctx, func(ctx context.Context) error { return s.insert(ctx, table, columns...) })
	})
}

// Latest returns a context whose reads, on ClickHouse Cloud, wait for what other replicas have written.
func Latest(ctx context.Context) context.Context {
	return withSettings(ctx, clickhouse.Settings{"select_sequential_consistency": 1})
}
