package store

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	chcolumn "github.com/ClickHouse/clickhouse-go/v2/lib/column"

	"github.com/kubetoll/kubetoll/internal/model"
)

const dictionaryType = "LowCardinality(String)"

// encoder is a column that writes itself in ClickHouse's Native format, and can be filled again.
type encoder interface {
	Type() proto.ColumnType
	Rows() int
	EncodeColumn(*proto.Buffer)
	Reset()
}

// insertBulk is insert for columns that are all encoders. Over HTTP it sends them as they are, where the
// driver would first ask for the table's types and then copy each column three times.
// After an error the columns may still be being read, and must not be used again.
func (s *Store) insertBulk(ctx context.Context, table string, columns []column) error {
	compressed := s.options.Compression != nil && s.options.Compression.Method != clickhouse.CompressionNone
	if s.options.Protocol != clickhouse.HTTP || compressed {
		return s.insert(ctx, table, columns...)
	}
	block := &blockReader{columns: columns}
	block.buffer.PutInt(len(columns))
	block.buffer.PutInt(columns[0].values.(encoder).Rows())
	if err := s.conn.InsertFormat(asNewRows(ctx), "Native", insertStatement(table, columns), block); err != nil {
		return fmt.Errorf("insert into %s: %w", table, err)
	}
	return nil
}

func insertStatement(table string, columns []column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return "INSERT INTO " + table + " (" + strings.Join(names, ", ") + ")"
}

func resetColumns(columns []column) {
	for _, c := range columns {
		c.values.(encoder).Reset()
	}
}

// blockReader encodes one column at a time.
type blockReader struct {
	columns []column
	buffer  proto.Buffer
	sent    int
}

func (b *blockReader) Read(into []byte) (int, error) {
	if b.sent == len(b.buffer.Buf) {
		if len(b.columns) == 0 {
			return 0, io.EOF
		}
		b.buffer.Reset()
		values := b.columns[0].values.(encoder)
		b.buffer.PutString(b.columns[0].name)
		if b.buffer.PutString(string(values.Type())); values.Type() == dictionaryType {
			(&proto.ColLowCardinalityRaw{}).EncodeState(&b.buffer)
		}
		values.EncodeColumn(&b.buffer)
		b.columns, b.sent = b.columns[1:], 0
	}
	n := copy(into, b.buffer.Buf[b.sent:])
	b.sent += n
	return n, nil
}

// fillEncoded hands the driver a column in its wire form.
func fillEncoded(target chcolumn.Interface, values encoder) error {
	var wire proto.Buffer
	values.EncodeColumn(&wire)
	return target.Decode(wire.Reader(), values.Rows())
}

// texts is a String column, kept in its wire form.
type texts struct {
	wire []byte
	rows int
}

func (t *texts) append(text string) {
	t.wire, t.rows = append(binary.AppendUvarint(t.wire, uint64(len(text))), text...), t.rows+1
}

func (t *texts) Type() proto.ColumnType         { return proto.ColumnTypeString }
func (t *texts) Rows() int                      { return t.rows }
func (t *texts) EncodeColumn(out *proto.Buffer) { out.PutRaw(t.wire) }
func (t *texts) Reset()                         { *t = texts{wire: t.wire[:0]} }

// dictionary is a LowCardinality(String) column. It takes numbered texts, so that a row costs no hashing.
type dictionary struct {
	// entries may repeat a text that came from two sources. ClickHouse merges them.
	entries []string
	keys    []uint32
	// keyOf holds one more than the key of each of source's texts, or zero.
	source *model.Texts
	keyOf  []uint32
}

func (d *dictionary) append(source *model.Texts, text model.Text) {
	if source != d.source || int(text) >= len(d.keyOf) || d.keyOf[text] == 0 {
		d.add(source, text)
	}
	d.keys = append(d.keys, d.keyOf[text]-1)
}

func (d *dictionary) add(source *model.Texts, text model.Text) {
	if source != d.source {
		d.source, d.keyOf = source, d.keyOf[:0]
	}
	d.keyOf = append(d.keyOf, make([]uint32, max(0, int(text)+1-len(d.keyOf)))...)
	d.entries = append(d.entries, source.At(text))
	d.keyOf[text] = uint32(len(d.entries))
}

func (d *dictionary) Type() proto.ColumnType { return dictionaryType }
func (d *dictionary) Rows() int              { return len(d.keys) }

func (d *dictionary) Reset() {
	clear(d.entries)
	*d = dictionary{entries: d.entries[:0], keys: d.keys[:0], keyOf: d.keyOf[:0]}
}

func (d *dictionary) EncodeColumn(out *proto.Buffer) {
	// The flags say that the entries come with the block.
	const ownEntries = 1<<9 | 1<<10
	width := proto.KeyUInt32
	if len(d.entries) <= 1<<16 {
		width = proto.KeyUInt16
	}
	out.PutInt64(ownEntries | int64(width))
	out.PutInt64(int64(len(d.entries)))
	for _, entry := range d.entries {
		out.Buf = append(binary.AppendUvarint(out.Buf, uint64(len(entry))), entry...)
	}
	out.PutInt64(int64(len(d.keys)))
	if width == proto.KeyUInt32 {
		proto.ColUInt32(d.keys).EncodeColumn(out)
		return
	}
	wire := out.Buf
	for _, key := range d.keys {
		wire = binary.LittleEndian.AppendUint16(wire, uint16(key))
	}
	out.Buf = wire
}
