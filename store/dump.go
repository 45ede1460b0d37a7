package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/schema"
)

// chunkBytes bounds the memory of a dump and of a restore, whose inserts should still be large.
const chunkBytes = 16 << 20

var createdTable = regexp.MustCompile(`^CREATE TABLE IF NOT EXISTS (\w+)`)

// SchemaVersion is the version that Open migrates to.
func SchemaVersion() (uint32, error) {
	migrations, err := schema.Migrations()
	if err != nil {
		return 0, err
	}
	return migrations[len(migrations)-1].Version, nil
}

// dataTables returns an empty chunk for each table that a backup holds, in the order of dumping.
//
// Others write meanwhile, so the order makes the dump one that a crash could have left. Votes come before
// the statements that they name, and checkpoints before the facts that they vouch for.
// Changes come after the facts, so no fact is held without being counted.
func (s *Store) dataTables(ctx context.Context) ([]model.Chunk, error) {
	migrations, err := schema.Migrations()
	if err != nil {
		return nil, err
	}
	// These describe this installation, or are rebuilt from the others.
	leftOut := []string{"ingest_progress", "refused_posts", "arrivals", "workers", "notifier_claims", "source_statuses", "source_leases", "unfinished_restores", "priced_months", "usage_rollups", "rollup_days"}
	var names []string
	for _, migration := range migrations {
		for _, statement := range migration.Statements {
			if match := createdTable.FindStringSubmatch(statement); match != nil && !slices.Contains(leftOut, match[1]) {
				names = append(names, match[1])
			}
		}
	}
	var (
		table  string
		column model.ChunkColumn
		tables []model.Chunk
	)
	err = s.eachRow(ctx, []any{&table, &column.Name, &column.Type}, func() error {
		if len(tables) == 0 || tables[len(tables)-1].Table != table {
			tables = append(tables, model.Chunk{Table: table})
		}
		last := &tables[len(tables)-1]
		last.Columns = append(last.Columns, column)
		return nil
	}, `SELECT table, name, type FROM system.columns
		WHERE database = currentDatabase() AND has(?, table) AND default_kind IN ('', 'DEFAULT') ORDER BY table, position`, names)
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	// expired_periods follows the facts, so that it covers any that were dropped meanwhile.
	rank := map[string]int{"source_checkpoints": -3, "exports": -2, "statement_votes": -1, "changes": 1, "expired_periods": 1, "runs": 2}
	slices.SortStableFunc(tables, func(a, b model.Chunk) int { return cmp.Compare(rank[a.Table], rank[b.Table]) })
	return tables, nil
}

// RowCounts returns how many rows each table of a backup has now.
func (s *Store) RowCounts(ctx context.Context) (map[string]int64, error) {
	tables, err := s.dataTables(ctx)
	if err != nil {
		return nil, err
	}
	counts := map[string]int64{}
	for _, table := range tables {
		var rows int64
		if err := s.conn.QueryRow(ctx, "SELECT toInt64(count()) FROM "+table.Table).Scan(&rows); err != nil {
			return nil, fmt.Errorf("count the rows of %s: %w", table.Table, err)
		}
		counts[table.Table] = rows
	}
	return counts, nil
}

// Dump visits all data in chunks, whose bytes it reuses. It is consistent while others write: a run of usage
// is included only if it was current from start to end, and any other slot is stale in the restored store.
func (s *Store) Dump(ctx context.Context, visit func(model.Chunk) error) error {
	ctx = Latest(ctx)
	tables, err := s.dataTables(ctx)
	if err != nil {
		return err
	}
	seals, err := s.sealProgress(ctx)
	if err != nil {
		return err
	}
	var run uint64
	current := map[uint64]bool{}
	if err := s.eachRow(ctx, []any{&run}, func() error { current[run] = true; return nil }, "SELECT run FROM current_runs"); err != nil {
		return fmt.Errorf("read runs: %w", err)
	}
	for _, table := range tables {
		source, key, keep := table.Table, "toUInt64(0)", func(uint64) bool { return true }
		if table.Table == "runs" {
			source, key, keep = "current_runs", "run", func(run uint64) bool { return current[run] }
		}
		if err := s.dumpTable(ctx, table, source, key, keep, visit); err != nil {
			return fmt.Errorf("back up %s: %w", table.Table, err)
		}
	}
	after, err := s.sealProgress(ctx)
	if err == nil && after != seals {
		// Its stale slots could not be recomputed.
		return errors.New("a month was sealed during the backup: run it again")
	}
	return err
}

func (s *Store) sealProgress(ctx context.Context) (steps uint64, err error) {
	if err := s.conn.QueryRow(ctx, "SELECT sum(step) FROM seals FINAL").Scan(&steps); err != nil {
		return 0, fmt.Errorf("read seals: %w", err)
	}
	return steps, nil
}

// dumpTable reads the rows of source whose key is kept. ClickHouse encodes them, which works for every type and over both protocols.
func (s *Store) dumpTable(ctx context.Context, chunk model.Chunk, source, key string, keep func(uint64) bool, visit func(model.Chunk) error) error {
	// A scrape, a summary or a statement is a thousand times the size of a request.
	blockRows := 64
	if slices.Contains([]string{"request_facts", "stage_facts", "span_facts", "usage", "payer_usage"}, chunk.Table) {
		blockRows = 8192
	}
	ctx = withSettings(ctx, clickhouse.Settings{"max_block_size": blockRows, "max_threads": 1, "select_sequential_consistency": 1})
	flush := func() error {
		if chunk.Rows == 0 {
			return nil
		}
		err := visit(chunk)
		chunk.Rows, chunk.Data = 0, chunk.Data[:0]
		return err
	}
	var (
		keyValue uint64
		row      string
	)
	err := s.eachRow(ctx, []any{&keyValue, &row}, func() error {
		if keep(keyValue) {
			chunk.Rows, chunk.Data = chunk.Rows+1, append(chunk.Data, row...)
		}
		if len(chunk.Data) < chunkBytes {
			return nil
		}
		return flush()
	}, "SELECT "+key+", formatRow('RowBinary', "+columnNames(chunk)+") FROM "+source)
	if err != nil {
		return err
	}
	return flush()
}

func columnNames(chunk model.Chunk) string {
	names := make([]string, len(chunk.Columns))
	for i, column := range chunk.Columns {
		names[i] = quoteIdentifier(column.Name)
	}
	return strings.Join(names, ", ")
}
