package store

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/kubetoll/kubetoll/internal/ground/retry"
	"github.com/kubetoll/kubetoll/schema"
)

// Each server of a cluster keeps its own list, so one that was down or is new catches up by itself.
const createMigrationsTable = `CREATE TABLE IF NOT EXISTS schema_migrations
(version UInt32, name String, layout String, applied DateTime('UTC') DEFAULT now())
ENGINE = ReplacingMergeTree
ORDER BY version
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1`

const (
	unknownTableCode = 60
	// replicaLagsCode answers an ALTER on a replica that has yet to apply another's.
	replicaLagsCode = 517
)

// migrate applies the steps that the store lacks. A step is recorded only once it is whole.
func (s *Store) migrate(ctx context.Context) error {
	migrations, err := schema.Migrations()
	if err != nil {
		return err
	}
	if s.layout.Replicated {
		// A new replica is created with today's columns, so the servers that already have tables must get them first.
		err := s.eachServer(ctx, func(conn driver.Conn) error {
			if pending, err := s.pendingMigrations(ctx, conn, migrations); err != nil || len(pending) == len(migrations) {
				return err
			}
			return s.migrateOn(ctx, conn, migrations)
		})
		if err != nil {
			return err
		}
	}
	return s.eachServer(ctx, func(conn driver.Conn) error { return s.migrateOn(ctx, conn, migrations) })
}

func (s *Store) migrateOn(ctx context.Context, conn driver.Conn, migrations []schema.Migration) error {
	for {
		// Asking anew before each step keeps a slow process from redoing steps that others have finished.
		pending, err := s.pendingMigrations(ctx, conn, migrations)
		if err != nil || len(pending) == 0 {
			return err
		}
		if err := s.applyOn(ctx, conn, pending[0]); err != nil {
			return fmt.Errorf("migration %04d_%s: %w", pending[0].Version, pending[0].Name, err)
		}
	}
}

func (s *Store) pendingMigrations(ctx context.Context, conn driver.Conn, migrations []schema.Migration) ([]schema.Migration, error) {
	var applied []uint32
	var layout string
	err := conn.QueryRow(ctx, "SELECT groupUniqArray(version), any(layout) FROM schema_migrations").Scan(&applied, &layout)
	if hasErrorCode(err, unknownTableCode) {
		err = conn.Exec(ctx, createMigrationsTable)
	}
	if err != nil {
		return nil, fmt.Errorf("read the schema version: %w", err)
	}
	if known := migrations[len(migrations)-1].Version; len(applied) > 0 && slices.Max(applied) > known {
		return nil, fmt.Errorf("database %s has schema version %d, and this kubetoll knows up to %d: upgrade kubetoll; nothing was changed",
			s.database, slices.Max(applied), known)
	}
	if len(applied) > 0 && layout != s.layoutParameters() {
		return nil, fmt.Errorf("database %s was made with the DSN parameters %q, not %q: to change that, back it up and restore it into a new database",
			s.database, layout, s.layoutParameters())
	}
	return slices.DeleteFunc(slices.Clone(migrations), func(m schema.Migration) bool { return slices.Contains(applied, m.Version) }), nil
}

func (s *Store) layoutParameters() string {
	if s.layout.Cluster == "" {
		return ""
	}
	return fmt.Sprintf("cluster=%s&replicated=%t", s.layout.Cluster, s.layout.Replicated)
}

// apply runs a migration on every server, whether or not it has run before.
func (s *Store) apply(ctx context.Context, migration schema.Migration) error {
	return s.eachServer(ctx, func(conn driver.Conn) error { return s.applyOn(ctx, conn, migration) })
}

func (s *Store) applyOn(ctx context.Context, conn driver.Conn, migration schema.Migration) error {
	for _, written := range migration.Statements {
		for _, statement := range s.layout.Statements(written) {
			if err := applyStatement(ctx, conn, statement); err != nil {
				return err
			}
		}
	}
	return conn.Exec(ctx, "INSERT INTO schema_migrations (version, name, layout) VALUES (?, ?, ?)",
		migration.Version, migration.Name, s.layoutParameters())
}

func applyStatement(ctx context.Context, conn driver.Conn, statement string) error {
	return retry.Policy{First: 100 * time.Millisecond, Longest: 3 * time.Second, Attempts: 30}.Do(ctx, func() error {
		done, err := isApplied(ctx, conn, statement)
		if err == nil && !done {
			err = conn.Exec(ctx, statement)
		}
		if err != nil && !hasErrorCode(err, replicaLagsCode) {
			return retry.Final(err)
		}
		return err
	})
}

// isApplied spares a replicated table an ALTER that would change nothing, since even that goes through Keeper.
func isApplied(ctx context.Context, conn driver.Conn, statement string) (exists bool, err error) {
	if set := regexp.MustCompile(`^ALTER TABLE (\w+) MODIFY SETTING (.+)`).FindStringSubmatch(statement); set != nil {
		err = conn.QueryRow(ctx, `SELECT toBool(count() > 0) FROM system.tables
			WHERE database = currentDatabase() AND name = ? AND position(engine_full, ?) > 0`, set[1], set[2]).Scan(&exists)
		return exists, err
	}
	if recoded := regexp.MustCompile(`^ALTER TABLE (\w+) MODIFY COLUMN (\w+) (CODEC.+)`).FindStringSubmatch(statement); recoded != nil {
		// The server shows Delta with its width.
		err = conn.QueryRow(ctx, `SELECT toBool(count() > 0) FROM system.columns WHERE database = currentDatabase() AND table = ? AND name = ?
			AND replaceOne(compression_codec, 'Delta(8)', 'Delta') = ?`, recoded[1], recoded[2], recoded[3]).Scan(&exists)
		return exists, err
	}
	added := regexp.MustCompile("^ALTER TABLE (\\w+) ADD COLUMN IF NOT EXISTS `?([\\w.]+)").FindStringSubmatch(statement)
	if added == nil {
		return false, nil
	}
	err = conn.QueryRow(ctx, `SELECT toBool(count() > 0) FROM system.columns
		WHERE database = currentDatabase() AND table = ? AND startsWith(name || '.', ?)`, added[1], added[2]+".").Scan(&exists)
	return exists, err
}
