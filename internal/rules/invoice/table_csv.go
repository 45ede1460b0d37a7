package invoice

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
)

const (
	// A row, or a header of thousands of tags, is at most this long. So a stray quote cannot fill the memory.
	maxRowBytes = 4 << 20
	// maxTitleRows is how far down a header is looked for.
	maxTitleRows = 30
)

var errLongRow = fmt.Errorf("the row is longer than %d MiB: a quote may be left open", maxRowBytes>>20)

type csvTable struct {
	reader *csv.Reader
	text   *rowLimit
	// above counts the lines down to the header, and line is where the last row began below it.
	above, line, width int
}

// withCSV takes the first line that is a header under some separator.
func withCSV(source io.Reader, use func(table, *layout) error) error {
	text := &rowLimit{Reader: plaintext.Reader(source), left: maxRowBytes}
	lines := bufio.NewReaderSize(text, 64<<10)
	var nearest []string
	for number := 1; number <= maxTitleRows; number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, errLongRow) {
			return fmt.Errorf("%w: %w", ErrNotExport, err)
		} else if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if number == 1 && bytes.HasPrefix(line, []byte("{")) {
			return fmt.Errorf("%w: it is JSON; give the CSV or Parquet files", ErrNotExport)
		} else if bytes.IndexByte(bytes.TrimRight(line, "\r\n"), '\r') >= 0 {
			return fmt.Errorf("%w: its lines end in a bare carriage return; save it as CSV UTF-8", ErrNotExport)
		}
		for _, separator := range ",;\t|" {
			header, _ := newCSVReader(bytes.NewReader(line), separator).Read() // A line that is no CSV is no header.
			if columns := layoutOf(header); columns != nil {
				if err := columns.check(); err != nil {
					return err
				}
				return use(&csvTable{reader: newCSVReader(lines, separator), text: text, above: number, width: len(header)}, columns)
			} else if len(header) > len(nearest) {
				nearest = header
			}
		}
	}
	return unknownColumns(nearest)
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord, reader.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return reader
}

func (t *csvTable) next() ([]string, error) {
	filled := func(cell string) bool { return strings.TrimSpace(cell) != "" }
	for {
		t.text.left = maxRowBytes
		cells, err := t.reader.Read()
		if damage, ok := errors.AsType[*csv.ParseError](err); ok {
			t.line = damage.StartLine
			return nil, damage.Err
		} else if err != nil {
			t.line++
			return nil, err
		}
		switch t.line, _ = t.reader.FieldPos(0); {
		case !slices.ContainsFunc(cells, filled):
		case len(cells) < t.width || slices.ContainsFunc(cells[t.width:], filled):
			return nil, fmt.Errorf("the row has %d cells, and the header %d", len(cells), t.width)
		default:
			return cells, nil
		}
	}
}

func (t *csvTable) place() string { return fmt.Sprintf("line %d", t.above+t.line) }

// rowLimit fails once so many bytes are read.
type rowLimit struct {
	io.Reader
	left int
}

func (r *rowLimit) Read(into []byte) (int, error) {
	if r.left <= 0 {
		return 0, errLongRow
	}
	n, err := r.Reader.Read(into)
	r.left -= n
	return n, err
}
