package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

const readOnlyCode = 164

var (
	errCompound = errors.New("the driver cannot read a column's type")
	// The driver reads these types' blocks, and then fails on their values or garbles them.
	unscannableType = regexp.MustCompile(`(?s)(Tuple|Nested)\(.*Tuple\(|\bJSON\b`)
	compoundType    = regexp.MustCompile(`\b(Tuple|Nested|Map|Array)\(|\bJSON\b`)
)

// Select runs a user's query, which ClickHouse keeps from changing anything, and streams its result.
func (s *Store) Select(ctx context.Context, query string, result model.ResultWriter) (err error) {
	defer func() {
		if hasErrorCode(err, readOnlyCode) {
			err = errors.New("only queries that read are allowed: no writes, no SETTINGS, and no table functions that reach outside")
		} else if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
			err = errors.New(exception.Message)
		}
	}()
	ctx = withSettings(ctx, clickhouse.Settings{"readonly": 1})
	if err = s.selectRows(ctx, query, nil, result); !errors.Is(err, errCompound) {
		return err
	}
	wrapped, columns, wrapErr := s.withCompoundsAsJSON(ctx, query)
	if wrapErr != nil {
		return wrapErr
	}
	return s.selectRows(ctx, wrapped, columns, result)
}

// withCompoundsAsJSON has the server write out the values that are made of others.
func (s *Store) withCompoundsAsJSON(ctx context.Context, query string) (wrapped string, columns []model.ResultColumn, err error) {
	// The line feed ends a comment.
	inner := "(" + strings.TrimRight(query, "; \t\r\n") + "\n)"
	var described describedColumns
	if err := s.selectRows(ctx, "DESCRIBE "+inner, nil, &described); err != nil {
		return "", nil, err
	}
	selected := make([]string, len(described))
	for i, column := range described {
		if strings.HasPrefix(column.Type, "AggregateFunction(") {
			return "", nil, fmt.Errorf("the column %s is the state of an aggregation: select finalizeAggregation() of it", column.Name)
		}
		if selected[i] = quoteIdentifier(column.Name); compoundType.MatchString(column.Type) {
			selected[i] = "toJSONString(" + selected[i] + ")"
		}
	}
	return "SELECT " + strings.Join(selected, ", ") + " FROM " + inner, described, nil
}

// describedColumns gathers the result of DESCRIBE.
type describedColumns []model.ResultColumn

func (*describedColumns) Columns([]model.ResultColumn) error { return nil }

func (d *describedColumns) Row(values []any) error {
	*d = append(*d, model.ResultColumn{Name: fmt.Sprint(values[0]), Type: fmt.Sprint(values[1])})
	return nil
}

// selectRows returns errCompound before it has written anything. described is set for a query of withCompoundsAsJSON.
func (s *Store) selectRows(ctx context.Context, query string, described []model.ResultColumn, result model.ResultWriter) error {
	// Ending the query first keeps Close from reading a huge result that nobody wants.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := s.conn.Query(ctx, query)
	if err != nil && described == nil && strings.Contains(err.Error(), "unsupported column type") {
		return errCompound
	} else if err != nil {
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
		if described != nil {
			columns[i] = described[i]
		} else if unscannableType.MatchString(columns[i].Type) {
			return errCompound
		}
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
			if text, ok := values[i].(string); ok && described != nil && compoundType.MatchString(described[i].Type) {
				values[i] = json.RawMessage(text)
			}
			// The driver leaves a destination alone for a NULL.
			cell.SetZero()
		}
		return result.Row(values)
	})
}
