package logfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/ingest/audit"
)

// maxTitleLines is how many lines may stand above a table's header.
const maxTitleLines = 20

// table is the layout of a CSV or TSV file.
type table struct {
	comma rune
	// columns is nil if there is no header.
	columns []string
	// The rows start after so many bytes and lines.
	skipBytes, skipLines int
}

// sniffTable looks for a header with a column that holds events, or else for an event with doubled quotes.
func sniffTable(head []byte) (t table, ok bool) {
	for line := range bytes.Lines(head) {
		t.skipBytes, t.skipLines = t.skipBytes+len(line), t.skipLines+1
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte(byteOrderMark)))
		if at := bytes.Index(line, []byte(`"{""`)); at >= 0 && !startsJSON(line) {
			t = table{comma: ','}
			if before := bytes.TrimRight(line[:at], " "); len(before) > 0 && strings.ContainsRune(";\t|", rune(before[len(before)-1])) {
				t.comma = rune(before[len(before)-1])
			}
			return t, true
		}
		if t.skipLines > maxTitleLines || bytes.IndexByte(line, '{') >= 0 || hasPrefix(line, "[") {
			break
		}
		if t.comma, t.columns = sniffHeader(line); t.columns != nil {
			return t, true
		}
	}
	return table{}, false
}

func sniffHeader(line []byte) (comma rune, columns []string) {
	for _, candidate := range ",;\t|" {
		names, _ := newCSVReader(bytes.NewReader(line), candidate).Read() // No names, no header.
		for i := range names {
			names[i] = columnName(names[i])
		}
		holdsEvents := slices.ContainsFunc(names, func(name string) bool {
			return field{key: []byte(name)}.isAny("@message", "message", "log", "log_s", "line", "_raw", "AuditId", "protoPayload.methodName")
		})
		if holdsEvents && len(names) > len(columns) {
			comma, columns = candidate, names
		}
	}
	return comma, columns
}

// columnName drops the Azure portal's note on a time column, and the spaces that a spreadsheet's user adds.
func columnName(name string) string {
	name = strings.TrimSuffix(strings.TrimSpace(name[:min(len(name), 256)]), " [UTC]")
	if strings.HasSuffix(name, " [Local Time]") {
		return name
	}
	return strings.ReplaceAll(name, " ", "")
}

func newCSVReader(source io.Reader, comma rune) *csv.Reader {
	reader := csv.NewReader(source)
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = comma, -1, true
	reader.TrimLeadingSpace, reader.ReuseRecord = comma != '\t', true
	return reader
}

// table reads each row as a record whose fields are the columns, and returns the stream's error.
func (p *Parser) table(text io.Reader, t table, s scope) error {
	if _, err := io.CopyN(io.Discard, text, int64(t.skipBytes)); err != nil {
		return err
	}
	// encoding/csv holds a row whole, however long.
	limited := &rowLimit{source: text, reserve: p.Options.Reserve}
	reader := newCSVReader(limited, t.comma)
	line := t.skipLines
	if s.depth == 0 {
		p.file.line = func() int { return line }
	}
	s.depth++
	for p.err == nil {
		limited.used = 0
		cells, err := reader.Read()
		if p.stop(limited.refused); len(cells) > 0 {
			line, _ = reader.FieldPos(0)
			line += t.skipLines
			p.row(t.columns, cells, s)
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p *Parser) row(columns, cells []string, s scope) {
	var row builder
	for i, cell := range cells[:min(len(cells), maxFields)] {
		name := "column"
		if i < len(columns) {
			name = columns[i]
		} else if i == 0 && fits([]byte(cell), "dddd-dd-dd") {
			name = "timestamp"
		}
		// Exports that were joined repeat their header.
		if cell = strings.TrimSpace(cell); len(cell) > len(name)+len(" [Local Time]") || columnName(cell) != name {
			row.setText(name, cell)
		}
	}
	if len(row.text) == 0 {
		return
	}
	p.unit(row.object(), s)
}

// rowLimit fails once a row is longer than any event.
type rowLimit struct {
	source         io.Reader
	used, reserved int
	reserve        func(int) error
	refused        error
}

func (r *rowLimit) Read(buffer []byte) (int, error) {
	const step = 1 << 20
	if r.used > audit.MaxEventBytes {
		return 0, audit.ErrTooLarge
	}
	if r.reserve != nil && r.used > r.reserved+step {
		if r.reserved, r.refused = r.reserved+step, r.reserve(step); r.refused != nil {
			return 0, r.refused
		}
	}
	n, err := r.source.Read(buffer)
	r.used += n
	return n, err
}
