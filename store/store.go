// Package store reads and writes ClickHouse.
package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/template"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/kubetoll/kubetoll/schema"
)

// Store is a connection pool to one database. It is safe for concurrent use.
type Store struct {
	conn       driver.Conn
	database   string
	options    clickhouse.Options
	layout     schema.Layout
	queries    *template.Template
	idleWriter idleWriter
}

// Open connects by a clickhouse-go DSN, creates the database if it is missing, and migrates it.
func Open(ctx context.Context, dsn string) (*Store, error) {
	options, layout, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	queries, err := parseQueries()
	if err != nil {
		return nil, err
	}
	addresses := options.Addr
	if layout.Cluster != "" && !layout.Replicated {
		// The whole tables live on the first server alone.
		addresses = addresses[:1]
	}
	conn, err := connect(ctx, *options, addresses...)
	if err != nil {
		return nil, err
	}
	s := &Store{conn: conn, database: options.Auth.Database, options: *options, layout: layout, queries: queries}
	if err = s.checkCluster(ctx); err == nil {
		err = s.migrate(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return s, nil
}

// Ping reports whether ClickHouse answers.
func (s *Store) Ping(ctx context.Context) error { return s.conn.Ping(ctx) }

// Close closes the connections.
func (s *Store) Close() error { return s.conn.Close() }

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
