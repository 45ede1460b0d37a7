package spreadsheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
)

// readText takes the separator under which there is a header.
func readText(path string, isHeader func(Row) bool) ([]Row, error) {
	content, err := plaintext.ReadFile(path, maxMiB)
	if err != nil {
		return nil, err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))
	if !utf8.ValidString(text) || bytes.IndexByte(content, 0) >= 0 {
		return nil, fmt.Errorf("%s is not UTF-8 text: save it as CSV UTF-8, or as .xlsx", path)
	}
	for _, separator := range ",;\t|" {
		if rows, err := split(text, separator, isHeader); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		} else if rows != nil {
			return rows, nil
		}
	}
	return nil, ErrNoHeader
}

func split(text string, separator rune, isHeader func(Row) bool) (rows []Row, _ error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	for titles := 0; titles < maxTitleRows; {
		// A title may hold any quotes. Below the header, a stray one would swallow rows.
		reader.LazyQuotes = rows == nil
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		switch row := newRow(line, record); {
		case row.Filled() == 0:
		case rows == nil && !isHeader(row):
			titles++
		case rows != nil && Row{Cells: row.Cells[min(len(rows[0].Cells), len(row.Cells)):]}.Filled() > 0:
			return nil, fmt.Errorf("row %d has more cells than the header: put quotes around a value that holds %q", line, separator)
		default:
			rows = append(rows, row)
		}
	}
	return rows, nil
}
