package store

import (
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/schema"
)

func openStore(t *testing.T, dsn string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// eachProtocol runs a test on an empty store over the native protocol and over HTTP.
func eachProtocol(t *testing.T, test func(*testing.T, *Store)) {
	t.Run("native", func(t *testing.T) { test(t, deduplicating(t, openStore(t, testbed.ClickHouse(t)))) })
	t.Run("http", func(t *testing.T) { test(t, deduplicating(t, openStore(t, testbed.ClickHouseHTTP(t)))) })
}

// deduplicating makes every table drop an insert that equals an earlier one, as replicated tables do.
func deduplicating(t *testing.T, s *Store) *Store {
	tables := textOf(t, s, "SELECT arrayStringConcat(groupArray(name), ' ') FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree'")
	for table := range strings.FieldsSeq(tables) {
		mustExec(t, s, "ALTER TABLE "+table+" MODIFY SETTING non_replicated_deduplication_window = 100")
	}
	return s
}

// textOf runs a query that gives one string.
func textOf(t *testing.T, s *Store, query string) (text string) {
	t.Helper()
	if err := s.conn.QueryRow(t.Context(), query).Scan(&text); err != nil {
		t.Fatal(err)
	}
	return text
}

func mustExec(t *testing.T, s *Store, statement string) {
	t.Helper()
	if err := s.conn.Exec(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
}

const schemaText = `SELECT replaceAll(arrayStringConcat(arraySort(groupArray(create_table_query)), '\n'), currentDatabase(), '')
	FROM system.tables WHERE database = currentDatabase()`

func TestProcessesMayMigrateAtOnce(t *testing.T) {
	want := textOf(t, openStore(t, testbed.ClickHouse(t)), schemaText)
	dsn := testbed.ClickHouse(t)
	var workers errgroup.Group
	for range 6 {
		workers.Go(func() error {
			s, err := Open(t.Context(), dsn)
			if err != nil {
				return err
			}
			return s.Close()
		})
	}
	if err := workers.Wait(); err != nil {
		t.Fatal(err)
	}
	if got := textOf(t, openStore(t, dsn), schemaText); got != want {
		t.Errorf("the schema differs from that of one process:\n%s", got)
	}
}

func TestAMigrationCutShortIsFinished(t *testing.T) {
	want := textOf(t, openStore(t, testbed.ClickHouse(t)), schemaText)
	migrations, err := schema.Migrations()
	if err != nil {
		t.Fatal(err)
	}
	options, _, err := parseDSN(testbed.ClickHouse(t))
	if err != nil {
		t.Fatal(err)
	}
	conn, err := connect(t.Context(), *options, options.Addr...)
	if err != nil {
		t.Fatal(err)
	}
	s := &Store{conn: conn}
	defer s.Close()
	for _, statement := range append([]string{createMigrationsTable}, migrations[0].Statements[:2]...) {
		mustExec(t, s, statement)
	}
	if err := s.migrate(t.Context()); err != nil {
		t.Fatal(err)
	}
	// As if every step had been cut short just before it was recorded.
	mustExec(t, s, "TRUNCATE TABLE schema_migrations")
	if err := s.migrate(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := textOf(t, s, schemaText); got != want {
		t.Errorf("the schema differs from a fresh one:\n%s", got)
	}
}

func TestAStoreFromANewerReleaseIsRefusedUntouched(t *testing.T) {
	dsn := testbed.ClickHouse(t)
	s := openStore(t, dsn)
	for _, statement := range []string{
		"TRUNCATE TABLE schema_migrations", "INSERT INTO schema_migrations (version) VALUES (9000)", "DROP VIEW requests",
	} {
		mustExec(t, s, statement)
	}
	before := textOf(t, s, schemaText)
	if _, err := Open(t.Context(), dsn); err == nil || !strings.Contains(err.Error(), "schema version 9000") {
		t.Errorf("got %v, want a refusal that names the version", err)
	}
	if textOf(t, s, schemaText) != before {
		t.Error("the store was changed")
	}
}

func TestErrorsHideThePassword(t *testing.T) {
	for _, dsn := range []string{
		"clickhouse://user:hunter2@[bad", "clickhouse://user:hunter2@" + testbed.FreeAddr(t), "http://user:hunter2@" + testbed.FreeAddr(t),
	} {
		if _, err := Open(t.Context(), dsn); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error without the password", err)
		}
	}
}
