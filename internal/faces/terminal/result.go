package terminal

import (
	"errors"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/schema"
)

// maxResultRows bounds a table, which has to be held whole to be aligned. The other formats stream.
const maxResultRows = 1000

var errTableFull = errors.New("the table is full")

// Result prints the rows that query writes, as a table, tsv, csv or json.
func (p Printer) Result(format string, query func(model.ResultWriter) error) error {
	if format != "table" {
		stream := view.NewResult(p.Out, format)
		if p.Interactive() {
			stream.CSVText = Printable
		}
		return stream.Finish(query(stream))
	}
	var result resultTable
	if err := query(&result); errors.Is(err, errTableFull) {
		defer p.Warnf("a table shows the first %d rows: --format tsv, csv or json prints all", maxResultRows)
	} else if err != nil {
		return err
	}
	result.alignDecimals()
	return result.table.write(p.Out)
}

// resultTable gathers a query's result.
type resultTable struct {
	columns []model.ResultColumn
	table   grid
}

func (r *resultTable) Columns(columns []model.ResultColumn) error {
	numeric := regexp.MustCompile(`^((Nullable|LowCardinality)\()*(U?Int|Float|Decimal)`)
	r.columns = columns
	for _, column := range columns {
		r.table.columns = append(r.table.columns, gridColumn{title: column.Name, figure: numeric.MatchString(column.Type)})
	}
	return nil
}

func (r *resultTable) Row(values []any) error {
	if len(r.table.rows) == maxResultRows {
		return errTableFull
	}
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = view.ValueText(r.columns[i], value)
	}
	r.table.add(cells...)
	return nil
}

// alignDecimals gives the numbers in each column of the table the same number of decimals.
func (r *resultTable) alignDecimals() {
	for i, column := range r.columns {
		if !strings.Contains(column.Type, "Decimal") || !r.table.columns[i].figure {
			continue
		}
		numbers, places := map[int]decimal.Decimal{}, int32(0)
		for at, row := range r.table.rows {
			if number, err := decimal.NewFromString(row[i]); err == nil {
				numbers[at], places = number, max(places, -number.Exponent())
			}
		}
		for at, number := range numbers {
			r.table.rows[at][i] = number.StringFixed(places)
		}
	}
}

// NamedReports lists the queries that come with kubetoll.
func (p Printer) NamedReports() error {
	reports, err := schema.Reports()
	if err != nil {
		return err
	}
	table := grid{columns: []gridColumn{{title: "report", whole: true}, {title: "shows", whole: true}}}
	for _, report := range reports {
		table.add(report.Name, report.Summary)
	}
	return table.write(p.Out)
}
