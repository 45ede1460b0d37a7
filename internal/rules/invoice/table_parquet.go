package invoice

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/shopspring/decimal"
)

// listSeparator joins the values of a repeated column in one cell.
const listSeparator = "\x1f"

// parquetTable reads only the layout's columns, a page of each at a time.
type parquetTable struct {
	groups  []parquet.RowGroup
	columns []*parquetColumn
	cells   []string
	// left counts the rows of the open group.
	row, left int64
}

func withParquet(content io.ReaderAt, size int64, use func(table, *layout) error) (err error) {
	// The library panics on some damaged pages.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the Parquet file is damaged: %v", cause)
		}
	}()
	file, err := parquet.OpenFile(content, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(1<<20))
	if err != nil {
		return fmt.Errorf("the Parquet file is cut off, damaged or in a pipe: %w", err)
	}
	paths := file.Schema().Columns()
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = strings.Join(slices.DeleteFunc(slices.Clone(path), isWrapper), ".")
	}
	columns := layoutOf(names)
	if columns == nil {
		return unknownColumns(names)
	} else if err := columns.check(); err != nil {
		return err
	}
	t := &parquetTable{groups: file.RowGroups(), cells: make([]string, len(names))}
	for _, index := range columns.used() {
		leaf, _ := file.Schema().Lookup(paths[index]...)
		t.columns = append(t.columns, &parquetColumn{index: index, text: textOf(leaf.Node.Type()), repeated: leaf.MaxRepetitionLevel > 0})
	}
	defer t.closeGroup()
	return use(t, columns)
}

// isWrapper tells the levels that writers put inside lists and maps.
func isWrapper(name string) bool {
	return slices.Contains([]string{"list", "element", "item", "array", "bag", "array_element", "key_value", "map"}, name)
}

func (t *parquetTable) next() (_ []string, err error) {
	for t.left == 0 {
		if t.closeGroup(); len(t.groups) == 0 {
			return nil, io.EOF
		}
		chunks := t.groups[0].ColumnChunks()
		for _, c := range t.columns {
			c.reader, c.values = parquet.NewColumnChunkValueReader(chunks[c.index]), nil
		}
		t.left, t.groups = t.groups[0].NumRows(), t.groups[1:]
	}
	t.row, t.left = t.row+1, t.left-1
	for _, c := range t.columns {
		if t.cells[c.index], err = c.cell(); err != nil {
			return nil, err
		}
	}
	return t.cells, nil
}

func (t *parquetTable) place() string { return fmt.Sprintf("row %d", t.row) }

func (t *parquetTable) closeGroup() {
	for _, c := range t.columns {
		if c.reader != nil {
			c.reader.Close()
			c.reader = nil
		}
	}
}

type parquetColumn struct {
	index    int
	repeated bool
	text     func([]byte, parquet.Value) []byte

	reader parquet.ColumnChunkValueReader
	buffer [256]parquet.Value
	values []parquet.Value
	built  []byte
	// last saves an allocation wherever a row repeats the one before.
	last string
}

// more reports whether there is a value to take.
func (c *parquetColumn) more() (bool, error) {
	if len(c.values) == 0 {
		n, err := c.reader.ReadValues(c.buffer[:])
		if c.values = c.buffer[:n]; n == 0 && !errors.Is(err, io.EOF) {
			return false, err
		}
	}
	return len(c.values) > 0, nil
}

func (c *parquetColumn) cell() (string, error) {
	c.built = c.built[:0]
	for first := true; first || c.repeated; first = false {
		if more, err := c.more(); err != nil {
			return "", err
		} else if !more && first {
			return "", errors.New("a column ends before its rows do")
		} else if !more || !first && c.values[0].RepetitionLevel() == 0 {
			break
		}
		if !first {
			c.built = append(c.built, listSeparator...)
		}
		if !c.values[0].IsNull() {
			c.built = c.text(c.built, c.values[0])
		}
		c.values = c.values[1:]
	}
	if c.last != string(c.built) {
		c.last = string(c.built)
	}
	return c.last, nil
}

// textOf returns what appends a column's values as CSV has them.
func textOf(column parquet.Type) func([]byte, parquet.Value) []byte {
	asTime := func(instant func(parquet.Value) time.Time) func([]byte, parquet.Value) []byte {
		return func(text []byte, v parquet.Value) []byte { return instant(v).UTC().AppendFormat(text, time.RFC3339) }
	}
	if logical := column.LogicalType(); logical != nil {
		switch kind := logical.Value.(type) {
		case *format.TimestampType:
			perSecond := int64(time.Second / kind.Unit.Value.Duration())
			return asTime(func(v parquet.Value) time.Time { return time.Unix(v.Int64()/perSecond, 0) })
		case *format.DateType:
			return asTime(func(v parquet.Value) time.Time { return time.Unix(0, 0).UTC().AddDate(0, 0, int(v.Int32())) })
		case *format.DecimalType:
			return func(text []byte, v parquet.Value) []byte {
				return append(text, decimal.NewFromBigInt(unscaled(v), -kind.Scale).String()...)
			}
		}
	}
	switch column.Kind() {
	case parquet.Int96:
		// Nanoseconds, then a Julian day.
		const julianEpoch = 2440588
		return asTime(func(v parquet.Value) time.Time {
			parts := v.Int96()
			return time.Unix((int64(parts[2])-julianEpoch)*86400, int64(parts[1])<<32|int64(parts[0]))
		})
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return func(text []byte, v parquet.Value) []byte { return append(text, v.ByteArray()...) }
	case parquet.Double:
		return func(text []byte, v parquet.Value) []byte { return strconv.AppendFloat(text, v.Double(), 'g', -1, 64) }
	}
	return func(text []byte, v parquet.Value) []byte { return append(text, v.String()...) }
}

// unscaled reads a decimal's digits, which bytes hold in two's complement.
func unscaled(v parquet.Value) *big.Int {
	switch v.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(v.Int32()))
	case parquet.Int64:
		return big.NewInt(v.Int64())
	}
	raw := v.ByteArray()
	number := new(big.Int).SetBytes(raw)
	if len(raw) > 0 && raw[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return number
}
