// Package store reads and writes ClickHouse.
package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

const (
	defaultDatabase = "kubetoll"
	// A recomputation streams a whole hour through one query.
	defaultReadTimeout = 30 * time.Minute
)

// Store is a connection pool to one database. It is safe for concurrent use.
type Store struct {
	conn     driver.Conn
	database string
}

// Open connects by a clickhouse-go DSN, creates the database if it is missing, and migrates it.
func Open(ctx context.Context, dsn string) (*Store, error) {
	options, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	conn, err := connect(ctx, options)
	if isUnknownDatabase(err) {
		if err = createDatabase(ctx, *options); err == nil {
			conn, err = connect(ctx, options)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("connect to ClickHouse at %s: %w", strings.Join(options.Addr, ", "), err)
	}
	s := &Store{conn: conn, database: options.Auth.Database}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return s, nil
}

// Ping reports whether ClickHouse answers.
func (s *Store) Ping(ctx context.Context) error { return s.conn.Ping(ctx) }

// Close closes the connections.
func (s *Store) Close() error { return s.conn.Close() }

func parseDSN(dsn string) (*clickhouse.Options, error) {
	options, err := clickhouse.ParseDSN(dsn)
	if _, quotesPassword := errors.AsType[*url.Error](err); quotesPassword {
		err = errors.New("it is not a URL")
	}
	if err != nil {
		return nil, fmt.Errorf("the ClickHouse DSN should read like clickhouse://user:password@host:9000/kubetoll: %w", err)
	}
	if options.Auth.Database == "" {
		options.Auth.Database = defaultDatabase
	}
	if options.ReadTimeout == 0 {
		options.ReadTimeout = defaultReadTimeout
	}
	if options.MaxOpenConns == 0 {
		options.MaxOpenConns = 32
	}
	if options.Settings == nil {
		options.Settings = clickhouse.Settings{}
	}
	// An insert that returns is on disk.
	options.Settings["async_insert"] = 0
	// Dropping copies within an insert would treble its cost, and reading drops them anyway.
	options.Settings["optimize_on_insert"] = 0
	// One import may span years.
	options.Settings["max_partitions_per_insert_block"] = 0
	// Copies of a request share a partition.
	options.Settings["do_not_merge_across_partitions_select_final"] = 1
	return options, nil
}

func connect(ctx context.Context, options *clickhouse.Options) (driver.Conn, error) {
	conn, err := clickhouse.Open(options)
	if err != nil {
		return nil, err
	}
	if err := conn.Ping(ctx); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func createDatabase(ctx context.Context, options clickhouse.Options) error {
	name := options.Auth.Database
	options.Auth.Database = "system"
	conn, err := connect(ctx, &options)
	if err != nil {
		return err
	}
	err = conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+quoteIdentifier(name))
	return errors.Join(err, conn.Close())
}

func isUnknownDatabase(err error) bool { return hasErrorCode(err, 81) }

// hasErrorCode reports whether err is a ClickHouse exception with the given code.
func hasErrorCode(err error, code int32) bool {
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return exception.Code == code
	}
	return err != nil && strings.Contains(err.Error(), fmt.Sprintf("Code: %d.", code))
}

func quoteIdentifier(name string) string {
	return "`" + strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(name) + "`"
}
