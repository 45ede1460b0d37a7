package view

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
)

// Result streams the result of a user's query as tsv, csv or json. It is a model.ResultWriter.
type Result struct {
	// CSVText is applied to each text in CSV, if it is set.
	CSVText func(string) string

	format  string
	out     *bufio.Writer
	csv     *csv.Writer
	columns []model.ResultColumn
	rows    int
}

// NewResult starts a result, which Finish ends.
func NewResult(w io.Writer, format string) *Result {
	out := bufio.NewWriterSize(w, 64<<10)
	return &Result{format: format, out: out, csv: csv.NewWriter(out)}
}

// Columns writes what comes before the rows.
func (r *Result) Columns(columns []model.ResultColumn) (err error) {
	r.columns = columns
	switch r.format {
	case "csv":
		err = r.csv.Write(listOf(columns, func(column model.ResultColumn) string { return r.csvText(column.Name) }))
	case "json":
		_, err = r.out.WriteString(`{"rows": [`)
	}
	return err
}

// Row writes one row.
func (r *Result) Row(values []any) (err error) {
	r.rows++
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = r.cell(i, describeValue(value, isDate(r.columns[i])))
	}
	switch r.format {
	case "csv":
		err = r.csv.Write(cells)
	case "json":
		separator := ""
		if r.rows > 1 {
			separator = ","
		}
		_, err = r.out.WriteString(separator + "\n  {" + strings.Join(cells, ", ") + "}")
	default:
		_, err = r.out.WriteString(strings.Join(cells, "\t") + "\n")
	}
	return err
}

func (r *Result) cell(column int, value sqlValue) string {
	switch {
	case r.format == "json":
		return jsonString(r.columns[column].Name) + ": " + value.json()
	case r.format == "tsv" && value.kind == nullValue:
		return `\N`
	case r.format == "tsv":
		return tsvText(value.text)
	case value.kind == textValue:
		return r.csvText(value.text)
	}
	return value.text
}

func (r *Result) csvText(text string) string {
	if r.CSVText != nil {
		text = r.CSVText(text)
	}
	return export.CSVText(text)
}

// Finish ends the output. After a failure, JSON stays unclosed, so that a cut result cannot pass for a whole one.
func (r *Result) Finish(failure error) error {
	switch {
	case failure != nil || r.format != "json":
	case r.rows > 0:
		_, failure = r.out.WriteString("\n]}\n")
	default:
		_, failure = r.out.WriteString("]}\n")
	}
	r.csv.Flush()
	return cmp.Or(failure, r.out.Flush())
}

// tsvText escapes as ClickHouse's TabSeparated format reads, and leaves nothing that a terminal would act on.
func tsvText(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		if at := strings.IndexRune("\\\t\n\r", c); at >= 0 {
			out.Write([]byte{'\\', `\tnr`[at]})
		} else if isUnprintable(c) || c == utf8.RuneError && size == 1 {
			for _, b := range []byte(text[:size]) {
				fmt.Fprintf(&out, `\x%02X`, b)
			}
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}
