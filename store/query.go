package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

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

// column is a column's name and a slice of its values.
type column struct {
	name   string
	values any
}

// columnOf makes a column from one field of each row.
func columnOf[Row, Value any](name string, rows []Row, field func(*Row) Value) column {
	values := make([]Value, len(rows))
	for i := range rows {
		values[i] = field(&rows[i])
	}
	return column{name: name, values: values}
}

// insert writes columns of equal length as one block.
func (s *Store) insert(ctx context.Context, table string, columns ...column) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("insert into %s: %w", table, err)
		}
	}()
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	batch, err := s.conn.PrepareBatch(ctx, "INSERT INTO "+table+" ("+strings.Join(names, ", ")+")")
	if err != nil {
		return err
	}
	for i, c := range columns {
		if err := batch.Column(i).Append(c.values); err != nil {
			return errors.Join(err, batch.Abort())
		}
	}
	return batch.Send()
}
