package export

import (
	"encoding/csv"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// byteOrderMark makes Excel read the file as UTF-8.
const byteOrderMark = "\ufeff"

func writeCSV[Row any](w io.Writer, columns []column[Row], rows []Row) error {
	if _, err := io.WriteString(w, byteOrderMark); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	record := make([]string, len(columns))
	for i, c := range columns {
		record[i] = c.name
	}
	if err := out.Write(record); err != nil {
		return err
	}
	for r := range rows {
		for i, c := range columns {
			switch {
			case c.text != nil:
				record[i] = CSVText(c.text(&rows[r]))
			case c.number != nil:
				record[i] = c.number(&rows[r]).String()
			default:
				record[i] = c.time(&rows[r]).Format(time.RFC3339)
			}
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// CSVText puts an apostrophe before a text that a spreadsheet might run as a formula.
func CSVText(text string) string {
	first, _ := utf8.DecodeRuneInString(text)
	// Some spreadsheets trim spaces first, and East Asian ones also act on the full-width signs.
	visible, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, unicode.IsSpace))
	if unicode.IsControl(first) || strings.ContainsRune("=+-@＝＋－＠", visible) {
		return "'" + text
	}
	return text
}
