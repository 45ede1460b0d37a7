package store

import (
	"bufio"
	"encoding/binary"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/kubetoll/kubetoll/internal/ground/lookup"
)

// textColumn is a block's String column. It takes short rows straight from the buffer under the block's
// reader, where ColStr makes several calls for each.
type textColumn struct {
	proto.ColStr
	source *bufio.Reader
}

func (c *textColumn) DecodeColumn(r *proto.Reader, rows int) error {
	c.Reset()
	for len(c.Pos) < rows {
		buffered, _ := c.source.Peek(c.source.Buffered())
		rest := buffered
		for len(c.Pos) < rows {
			length, size := binary.Uvarint(rest)
			if size <= 0 || length > uint64(len(rest)-size) {
				break
			}
			c.AppendBytes(rest[size : size+int(length)])
			rest = rest[size+int(length):]
		}
		if _, err := c.source.Discard(len(buffered) - len(rest)); err != nil || len(c.Pos) == rows {
			return err
		}
		// This row reaches past the buffer.
		text, err := r.StrRaw()
		if err != nil {
			return err
		}
		c.AppendBytes(text)
	}
	return nil
}

// cutter gives a column's rows as parts of one string, so that a row costs no allocation.
type cutter struct {
	all    string
	places []proto.Position
}

func (c *textColumn) cutter() cutter { return cutter{string(c.Buf), c.Pos} }

func (c *cutter) row(i int) string { return c.all[c.places[i].Start:c.places[i].End] }

// dictionaryColumn is a block's LowCardinality(String) column.
type dictionaryColumn struct {
	texts textColumn
	raw   proto.ColLowCardinalityRaw
}

func (c *dictionaryColumn) result() proto.ColResult {
	c.raw.Index = &c.texts
	return &c.raw
}

func (c *dictionaryColumn) key(row int) int {
	switch c.raw.Key {
	case proto.KeyUInt8:
		return int(c.raw.Keys8[row])
	case proto.KeyUInt16:
		return int(c.raw.Keys16[row])
	case proto.KeyUInt32:
		return int(c.raw.Keys32[row])
	default:
		return int(c.raw.Keys64[row])
	}
}

// prints returns the Print of each text, by key.
func (c *dictionaryColumn) prints(reused []lookup.Print, printer lookup.Printer) []lookup.Print {
	reused = reused[:0]
	for key := range c.texts.Rows() {
		reused = append(reused, printer.Of(c.texts.RowBytes(key)))
	}
	return reused
}
