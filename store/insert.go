package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
	chcolumn "github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/google/uuid"

	"github.com/kubetoll/kubetoll/internal/model"
)

// column is a column's name and its values: a slice, or an encoder.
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
	batch, err := s.conn.PrepareBatch(asNewRows(ctx), insertStatement(table, columns))
	if err != nil {
		return err
	}
	for i, target := range batch.Columns() {
		if err := fill(target, columns[i].values); err != nil {
			return errors.Join(err, batch.Abort())
		}
	}
	return batch.Send()
}

// fill spares the driver's own way with LowCardinality, which uses reflection and two map lookups for each row.
func fill(target chcolumn.Interface, values any) error {
	if column, isEncoder := values.(encoder); isEncoder {
		return fillEncoded(target, column)
	}
	texts, isText := values.([]string)
	if !isText || target.Type() != dictionaryType {
		_, err := target.Append(values)
		return err
	}
	var (
		column  dictionary
		numbers model.Texts
	)
	for _, text := range texts {
		column.append(&numbers, numbers.Of(text))
	}
	return fillEncoded(target, &column)
}

// asNewRows keeps a table that drops repeated inserts, as replicated ones do, from taking one for the repeat of an equal one.
func asNewRows(ctx context.Context) context.Context {
	return withSettings(ctx, clickhouse.Settings{"insert_deduplication_token": uuid.NewString()})
}
