package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubetoll/kubetoll/schema"
)

const createMigrationsTable = `CREATE TABLE IF NOT EXISTS schema_migrations
(version UInt32, name String, applied DateTime('UTC') DEFAULT now())
ENGINE = ReplacingMergeTree
ORDER BY version
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1`

const unknownTableCode = 60

// migrate applies the steps that the store lacks. A step is recorded only once it is whole.
func (s *Store) migrate(ctx context.Context) error {
	migrations, err := schema.Migrations()
	if err != nil {
		return err
	}
	applied, err := s.appliedMigrations(ctx)
	if hasErrorCode(err, unknownTableCode) {
		err = s.conn.Exec(ctx, createMigrationsTable)
	}
	if err != nil {
		return fmt.Errorf("read the schema version: %w", err)
	}
	if known := migrations[len(migrations)-1].Version; len(applied) > 0 && slices.Max(applied) > known {
		return fmt.Errorf("database %s has schema version %d, and this kubetoll knows up to %d: upgrade kubetoll; nothing was changed",
			s.database, slices.Max(applied), known)
	}
	for _, migration := range migrations {
		if slices.Contains(applied, migration.Version) {
			continue
		}
		if err := s.apply(ctx, migration); err != nil {
			return fmt.Errorf("migration %04d_%s: %w", migration.Version, migration.Name, err)
		}
	}
	return nil
}

func (s *Store) appliedMigrations(ctx context.Context) (versions []uint32, err error) {
	err = s.conn.QueryRow(ctx, "SELECT groupUniqArray(version) FROM schema_migrations").Scan(&versions)
	return versions, err
}

func (s *Store) apply(ctx context.Context, migration schema.Migration) error {
	for _, statement := range migration.Statements {
		if err := s.conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return s.conn.Exec(ctx, "INSERT INTO schema_migrations (version, name) VALUES (?, ?)", migration.Version, migration.Name)
}
