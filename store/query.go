package store

import (
	"context"
	"errors"
	"maps"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

type settingsKey struct{}

// withSettings adds to a context's settings, where the driver would replace them.
func withSettings(ctx context.Context, more clickhouse.Settings) context.Context {
	settings := clickhouse.Settings{}
	if earlier, exist := ctx.Value(settingsKey{}).(clickhouse.Settings); exist {
		maps.Copy(settings, earlier)
	}
	maps.Copy(settings, more)
	return clickhouse.Context(context.WithValue(ctx, settingsKey{}, settings), clickhouse.WithSettings(settings))
}

// eachRow runs a query, scans each row into the same destinations and calls visit after each.
func (s *Store) eachRow(ctx context.Context, into []any, visit func() error, query string, args ...any) error {
	rows, err := s.conn.Query(ctx, query, args...)
	if err != nil {
		return err
	}
	return errors.Join(visitRows(rows, into, visit), rows.Close())
}

func visitRows(rows driver.Rows, into []any, visit func() error) error {
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}
