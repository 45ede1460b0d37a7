package logfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/kubetoll/kubetoll/ingest/audit"
)

const (
	// maxTitleLines is how many lines may stand above a table's header.
	maxTitleLines = 20
	// maxColumns is a spreadsheet's.
	maxColumns = 16384
)

// table is the layout of a CSV or TSV file.
type table struct {
	comma     rune
	hasHeader bool
	// The header, or else the rows, start after so many bytes and lines.
	skipBytes, skipLines int
}

var (
	// quotedJSON is the start of a cell that holds an object, which may be indented.
	quotedJSON = regexp.MustCompile(`(^|[,;\t|]) *"\{\s*(""|$)`)
	// headerLine has words where a row would have a time, an ID or JSON.
	headerLine = regexp.MustCompile(`^[\s",;|]*[\pL@_]([^\d{:]|\d{1,2}(\D|$)|\{\})*$`)
)

// sniffTable looks for a header with columns that hold events, or else for an event with doubled quotes.
func sniffTable(head []byte) (t table, ok bool) {
	// aboveEvent is where the table starts if an event turns up.
	var aboveEvent table
	for whole := range bytes.Lines(head) {
		line := bytes.TrimSpace(bytes.TrimPrefix(whole, []byte(byteOrderMark)))
		if startsJSON(line) || hasPrefix(line, "[") || t.skipLines >= maxTitleLines {
			break
		}
		if m := quotedJSON.FindSubmatch(line); m != nil {
			aboveEvent.comma, _ = utf8.DecodeRuneInString(string(m[1]) + ",")
			return aboveEvent, true
		}
		if bytes.Count(line, []byte("{")) > bytes.Count(line, []byte("{}")) { // Splunk ends a list's name in {}.
			break
		}
		if t.hasHeader = true; headerLine.Match(line) {
			aboveEvent = t
		}
		if t.comma = sniffHeader(line); t.comma != 0 {
			return t, true
		}
		t.skipBytes, t.skipLines = t.skipBytes+len(whole), t.skipLines+1
	}
	return table{}, false
}

// sniffHeader returns the separator of a header whose columns hold events, or zero.
func sniffHeader(line []byte) (comma rune) {
	most := 0
	for _, candidate := range ",;\t|" {
		names, _ := newCSVReader(bytes.NewReader(line), candidate).Read() // No names, no header.
		holdsEvents := headerRecord(names).has("@message", "message", "log", "log_s", "line", "_raw", "event.original") || spreadsEvents(names)
		if holdsEvents && len(names) > most {
			comma, most = candidate, len(names)
		}
	}
	return comma
}

// spreadsEvents reports whether a header's columns are the fields of an event, or of GKE's entry.
func spreadsEvents(names []string) bool {
	columns := headerRecord(names)
	_, hasID := columns.prefixOf("auditID")
	return len(names) > 1 && (hasID || gkeColumns(columns) != nil)
}

func headerRecord(names []string) (columns record) {
	for _, name := range names {
		columns = append(columns, field{[]byte(columnName(name)), []byte("0")})
	}
	return columns
}

// columnName drops the Azure portal's note on a time column, and the spaces that a spreadsheet's user adds.
func columnName(name string) string {
	name = strings.TrimSuffix(strings.Trim(name[:min(len(name), 256)], byteOrderMark+" \t\""), " [UTC]")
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
		p.file.line, p.file.hasHeader = func() int { return line }, t.hasHeader
	}
	s.depth++
	var columns []string
	for p.err == nil {
		limited.used = 0
		cells, err := reader.Read()
		if p.stop(limited.refused); t.hasHeader && columns == nil {
			for _, name := range cells[:min(len(cells), maxColumns)] {
				columns = append(columns, columnName(name))
			}
			// A column of lines may hold those of other logs too.
			s.mixed = s.mixed || !spreadsEvents(columns)
		} else if len(cells) > 0 {
			line, _ = reader.FieldPos(0)
			line += t.skipLines
			p.row(columns, cells, s)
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
	// Exports that were joined repeat their header.
	isHeader := true
	for i, cell := range cells[:min(len(cells), maxColumns)] {
		name := "column"
		if i < len(columns) {
			name = columns[i]
		} else if i == 0 && fits([]byte(cell), "dddd-dd-dd") {
			name = "timestamp"
		}
		// Kibana fills the columns of other records with a dash.
		if cell = strings.TrimSpace(cell); cell != "" && cell != "-" {
			isHeader = isHeader && columnName(cell) == name
			row.setText(name, cell)
		}
	}
	if isHeader {
		return
	}
	// Columns with an event's own names could pass for a sound event, whatever a spreadsheet has done to them.
	if text := row.object(); !p.reshapedEvent(recordOf(text), s) {
		p.unit(text, s)
	}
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
