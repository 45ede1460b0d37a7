package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
	chcolumn "github.com/ClickHouse/clickhouse-go/v2/lib/column"
)

// column is a column's name and its values: a slice, or a *dictionary.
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
	for i, target := range batch.Columns() {
		if err := fill(target, columns[i].values); err != nil {
			return errors.Join(err, batch.Abort())
		}
	}
	return batch.Send()
}

func fill(target chcolumn.Interface, values any) error {
	if texts, isText := values.([]string); isText && target.Type() == "LowCardinality(String)" {
		d := newDictionary(len(texts))
		for _, text := range texts {
			d.append(text)
		}
		values = d
	}
	if d, isDictionary := values.(*dictionary); isDictionary {
		return d.fill(target)
	}
	_, err := target.Append(values)
	return err
}

// dictionary builds a LowCardinality(String) column. The driver's own way uses reflection and two
// map lookups for each row, which costs more than all the rest of an insert.
type dictionary struct {
	texts    proto.ColStr
	keys     proto.ColUInt32
	known    map[string]uint32
	lastText string
	lastKey  uint32
}

func newDictionary(rows int) *dictionary {
	d := &dictionary{keys: make(proto.ColUInt32, 0, rows), known: map[string]uint32{"": 0}}
	d.texts.Append("")
	return d
}

func (d *dictionary) append(text string) { d.keys = append(d.keys, d.keyOf(text)) }

func (d *dictionary) keyOf(text string) uint32 {
	if text == d.lastText {
		return d.lastKey
	}
	key, known := d.known[text]
	if !known {
		key = uint32(d.texts.Rows())
		d.known[text] = key
		d.texts.Append(text)
	}
	d.lastText, d.lastKey = text, key
	return key
}

// fill hands the column over in its wire form, which the driver sends on unchanged.
func (d *dictionary) fill(target chcolumn.Interface) error {
	wire := proto.Buffer{Buf: make([]byte, 0, len(d.texts.Buf)+4*len(d.texts.Pos)+4*len(d.keys)+32)}
	proto.ColLowCardinalityRaw{Index: &d.texts, Key: proto.KeyUInt32, Keys32: d.keys}.EncodeColumn(&wire)
	return target.Decode(wire.Reader(), len(d.keys))
}
