package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/schema"
)

// BeginRestore prepares for the chunks of the backup with this digest, which need no data yet. It refuses,
// and changes nothing, unless the store is empty or holds an interrupted restore of the same backup.
func (s *Store) BeginRestore(ctx context.Context, digest string, chunks []model.Chunk) error {
	if err := s.checkShapes(ctx, chunks); err != nil {
		return err
	}
	unfinished, err := s.unfinishedRestore(ctx)
	if err != nil {
		return err
	}
	if unfinished == digest {
		// Only usage and changes would count twice if loaded again. The other tables merge their copies, or are not summed.
		for _, table := range []string{"runs", "usage", "payer_usage", "changes"} {
			if err := s.conn.Exec(ctx, "TRUNCATE TABLE "+table); err != nil {
				return fmt.Errorf("undo the interrupted restore: %w", err)
			}
		}
		return nil
	}
	counts, err := s.RowCounts(ctx)
	if err != nil {
		return err
	}
	// Merely starting `serve` stores a configuration.
	maps.DeleteFunc(counts, func(table string, rows int64) bool { return rows == 0 || table == "configs" })
	if len(counts) > 0 {
		return fmt.Errorf("database %s is not empty (it has %s): restore into a new folder or database; nothing was changed",
			s.database, strings.Join(slices.Sorted(maps.Keys(counts)), ", "))
	}
	if err := s.endRestore(ctx); err != nil {
		return err
	}
	return s.insert(ctx, "unfinished_restores", cell("digest", digest))
}

func (s *Store) checkShapes(ctx context.Context, chunks []model.Chunk) error {
	tables, err := s.dataTables(ctx)
	if err != nil {
		return err
	}
	known := map[[2]string]bool{}
	for _, table := range tables {
		for _, column := range table.Columns {
			known[[2]string{table.Table, column.Name}] = true
		}
	}
	for _, chunk := range chunks {
		for _, column := range chunk.Columns {
			if !known[[2]string{chunk.Table, column.Name}] {
				return fmt.Errorf("the backup has column %.70q of table %.70q, which this kubetoll does not know; nothing was changed", column.Name, chunk.Table)
			}
		}
	}
	return nil
}

// Load inserts one of the chunks that BeginRestore was given. Columns that it lacks get their defaults.
func (s *Store) Load(ctx context.Context, chunk model.Chunk) error {
	structure := make([]string, len(chunk.Columns))
	for i, column := range chunk.Columns {
		structure[i] = quoteIdentifier(column.Name) + " " + column.Type
	}
	// An external table is the one way to send raw bytes over both protocols.
	carrier, err := ext.NewTable("chunk", ext.Column("data", "String"))
	if err == nil {
		err = carrier.Append(chunk.Data)
	}
	if err == nil {
		err = s.conn.Exec(clickhouse.Context(asNewRows(ctx), clickhouse.WithExternalTable(carrier)),
			"INSERT INTO "+quoteIdentifier(chunk.Table)+" ("+columnNames(chunk)+") SELECT * FROM format(RowBinary, ?, assumeNotNull((SELECT data FROM chunk)))",
			strings.Join(structure, ", "))
	}
	if err != nil {
		return fmt.Errorf("restore %s: %w", chunk.Table, err)
	}
	return nil
}

// FinishRestore applies the migrations that came after the backup to its rows, and marks the store as whole.
func (s *Store) FinishRestore(ctx context.Context, schemaVersion uint32) error {
	migrations, err := schema.Migrations()
	if err != nil {
		return err
	}
	for _, migration := range migrations {
		if migration.Version <= schemaVersion {
			continue
		}
		if err := s.apply(ctx, migration); err != nil {
			return fmt.Errorf("migration %04d_%s: %w", migration.Version, migration.Name, err)
		}
	}
	return s.endRestore(ctx)
}

func (s *Store) endRestore(ctx context.Context) error {
	return s.conn.Exec(ctx, "TRUNCATE TABLE unfinished_restores")
}

// CheckRestored refuses a store that an interrupted restore left incomplete.
func (s *Store) CheckRestored(ctx context.Context) error {
	unfinished, err := s.unfinishedRestore(ctx)
	if unfinished != "" {
		return errors.New("a restore into this store has not finished: run `kubetoll restore` again with the same file")
	}
	return err
}

func (s *Store) unfinishedRestore(ctx context.Context) (digest string, err error) {
	if err := s.conn.QueryRow(ctx, "SELECT max(digest) FROM unfinished_restores").Scan(&digest); err != nil {
		return "", fmt.Errorf("look for an unfinished restore: %w", err)
	}
	return digest, nil
}
