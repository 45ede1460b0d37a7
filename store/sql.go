package store

import (
	"context"
	"errors"
	"reflect"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

const readOnlyCode = 164

// Select runs a user's query, which ClickHouse keeps from changing anything, and streams its result.
func (s *Store) Select(ctx context.Context, query string, result model.ResultWriter) (err error) {
	defer func() {
		if hasErrorCode(err, readOnlyCode) {
			err = errors.New("only queries that read are allowed: no writes, no SETTINGS, and no table functions that reach outside")
		} else if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
			err = errors.New(exception.Message)
		}
	}()
	// Ending the query first keeps Close from reading a huge result that nobody wants.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := s.conn.Query(withSettings(ctx, clickhouse.Settings{"readonly": 1}), query)
	if err != nil {
		return err
	}
	defer func() {
		cancel()
		// Any failure has shown in rows.Err.
		_ = rows.Close()
	}()
	types := rows.ColumnTypes()
	columns, into, values := make([]model.ResultColumn, len(types)), make([]any, len(types)), make([]any, len(types))
	for i, column := range types {
		columns[i] = model.ResultColumn{Name: column.Name(), Type: column.DatabaseTypeName()}
		if column.ScanType() == nil {
			into[i] = new(any)
		} else {
			into[i] = reflect.New(column.ScanType()).Interface()
		}
	}
	if err := result.Columns(columns); err != nil {
		return err
	}
	return visitRows(rows, into, func() error {
		for i := range into {
			cell := reflect.ValueOf(into[i]).Elem()
			values[i] = cell.Interface()
			// The driver leaves a destination alone for a NULL.
			cell.SetZero()
		}
		return result.Row(values)
	})
}
