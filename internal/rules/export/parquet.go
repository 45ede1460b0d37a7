package export

import (
	"fmt"
	"io"
	"math/big"

	"github.com/parquet-go/parquet-go"
)

const (
	decimalDigits = 38
	decimalBytes  = 16
)

// writeParquet writes every column as optional. The library orders them by name.
func writeParquet[Row any](w io.Writer, name string, columns []column[Row], rows []Row, options ...parquet.WriterOption) error {
	fields := parquet.Group{}
	for _, c := range columns {
		fields[c.name] = parquet.Optional(c.parquetType())
	}
	schema := parquet.NewSchema(name, fields)
	places := make([]int, len(columns))
	for i, c := range columns {
		leaf, _ := schema.Lookup(c.name)
		places[i] = leaf.ColumnIndex
	}
	out := parquet.NewWriter(w, append(options, schema, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1))...)
	record := make(parquet.Row, len(columns))
	for r := range rows {
		for i, c := range columns {
			value, err := c.parquetValue(&rows[r])
			if err != nil {
				return err
			}
			defined := 1
			if value.IsNull() {
				defined = 0
			}
			record[places[i]] = value.Level(0, defined, places[i])
		}
		if _, err := out.WriteRows([]parquet.Row{record}); err != nil {
			return err
		}
	}
	return out.Close()
}

func (c column[Row]) parquetType() parquet.Node {
	switch {
	case c.text != nil:
		// The library's default for text is an encoding that older readers lack.
		return parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
	case c.number != nil:
		return parquet.Decimal(focusDecimals, decimalDigits, parquet.FixedLenByteArrayType(decimalBytes))
	}
	return parquet.Timestamp(parquet.Microsecond)
}

func (c column[Row]) parquetValue(row *Row) (parquet.Value, error) {
	switch {
	case c.time != nil:
		return parquet.Int64Value(c.time(row).UnixMicro()), nil
	case c.text != nil:
		if text := c.text(row); text != "" {
			return parquet.ByteArrayValue([]byte(text)), nil
		}
	default:
		if n := c.number(row); n.Valid {
			scaled := n.Decimal.Shift(focusDecimals).BigInt()
			if scaled.BitLen() >= 8*decimalBytes-1 {
				return parquet.Value{}, fmt.Errorf("%s of %s is too large for Parquet", c.name, n)
			}
			// Two's complement.
			scaled.Mod(scaled, new(big.Int).Lsh(big.NewInt(1), 8*decimalBytes))
			return parquet.FixedLenByteArrayValue(scaled.FillBytes(make([]byte, decimalBytes))), nil
		}
	}
	return parquet.NullValue(), nil
}
