package main

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// maxTableRows bounds a table, which has to be held whole to be aligned. The other formats stream.
const maxTableRows = 1000

var (
	errTableFull = errors.New("the table is full")
	numericType  = regexp.MustCompile(`^((Nullable|LowCardinality)\()*(U?Int|Float|Decimal)`)
	dateType     = regexp.MustCompile(`\bDate(32)?\b`)
)

// resultPrinter prints a query's result in one of the sql command's formats.
type resultPrinter struct {
	app     *app
	format  string
	out     *bufio.Writer
	csv     *csv.Writer
	table   grid
	columns []model.ResultColumn
	// dates marks the columns whose times are whole days.
	dates []bool
	rows  int
}

func newResultPrinter(a *app, format string) *resultPrinter {
	out := bufio.NewWriterSize(a.stdout, 64<<10)
	return &resultPrinter{app: a, format: format, out: out, csv: csv.NewWriter(out)}
}

func (r *resultPrinter) Columns(columns []model.ResultColumn) (err error) {
	r.columns = columns
	var names []string
	for _, column := range columns {
		names, r.dates = append(names, csvText(r.app.stdout, column.Name)), append(r.dates, dateType.MatchString(column.Type))
		r.table.columns = append(r.table.columns, gridColumn{title: column.Name, figure: numericType.MatchString(column.Type)})
	}
	switch r.format {
	case "csv":
		err = r.csv.Write(names)
	case "json":
		_, err = r.out.WriteString(`{"rows": [`)
	}
	return err
}

func (r *resultPrinter) Row(values []any) (err error) {
	r.rows++
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = r.cell(i, describeValue(value, r.dates[i]))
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
	case "tsv":
		_, err = r.out.WriteString(strings.Join(cells, "\t") + "\n")
	default:
		if r.rows > maxTableRows {
			return errTableFull
		}
		r.table.add(cells...)
	}
	return err
}

func (r *resultPrinter) cell(column int, value sqlValue) string {
	switch {
	case r.format == "json":
		return jsonString(r.columns[column].Name) + ": " + value.json()
	case r.format == "tsv" && value.kind == nullValue:
		return `\N`
	case r.format == "tsv":
		return tsvText(value.text)
	case r.format == "csv" && value.kind == textValue:
		return csvText(r.app.stdout, value.text)
	}
	return value.text
}

// finish ends the output. After a failure, JSON stays unclosed, so that a cut result cannot pass for a whole one.
func (r *resultPrinter) finish(failure error) error {
	full := errors.Is(failure, errTableFull)
	switch {
	case failure != nil && !full:
	case r.format == "table":
		r.alignDecimals()
		if failure = r.table.write(r.app.stdout); full {
			r.app.warnf("a table shows the first %d rows: --format tsv, csv or json prints all", maxTableRows)
		}
	case r.format == "json" && r.rows > 0:
		_, failure = r.out.WriteString("\n]}\n")
	case r.format == "json":
		_, failure = r.out.WriteString("]}\n")
	}
	r.csv.Flush()
	if err := r.out.Flush(); failure == nil {
		return err
	}
	return failure
}

// alignDecimals gives the numbers in each column of the table the same number of decimals.
func (r *resultPrinter) alignDecimals() {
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

type valueKind int

const (
	nullValue valueKind = iota
	textValue
	// quotedNumber is one that a JSON reader would round or refuse: a decimal, an infinity or NaN.
	quotedNumber
	// jsonValue is a number, a boolean, or an array, tuple or map written as JSON.
	jsonValue
)

type sqlValue struct {
	kind valueKind
	text string
}

func (v sqlValue) json() string {
	switch v.kind {
	case nullValue:
		return "null"
	case jsonValue:
		return v.text
	}
	return jsonString(v.text)
}

func describeValue(value any, isDate bool) sqlValue {
	reflected := reflect.ValueOf(value)
	if value == nil || reflected.Kind() == reflect.Pointer && reflected.IsNil() {
		return sqlValue{kind: nullValue}
	}
	switch v := value.(type) {
	case string:
		return sqlValue{textValue, v}
	case decimal.Decimal:
		return sqlValue{quotedNumber, v.String()}
	case big.Int:
		return sqlValue{jsonValue, v.String()}
	case time.Time:
		if isDate {
			return sqlValue{textValue, v.Format(time.DateOnly)}
		}
		return sqlValue{textValue, v.Format(time.DateTime + ".999999999")}
	case interface{ Any() any }:
		return describeValue(v.Any(), isDate)
	}
	if text, ok := value.(fmt.Stringer); ok && reflected.Kind() != reflect.Pointer {
		return sqlValue{textValue, text.String()}
	}
	return describeByKind(reflected, isDate)
}

func describeByKind(value reflect.Value, isDate bool) sqlValue {
	element := func(v reflect.Value) sqlValue { return describeValue(v.Interface(), isDate) }
	switch value.Kind() {
	case reflect.Pointer:
		return element(value.Elem())
	case reflect.Float32, reflect.Float64:
		text := strconv.FormatFloat(value.Float(), 'f', -1, value.Type().Bits())
		if math.IsNaN(value.Float()) || math.IsInf(value.Float(), 0) {
			return sqlValue{quotedNumber, text}
		}
		return sqlValue{jsonValue, text}
	case reflect.Slice, reflect.Array:
		items := make([]string, value.Len())
		for i := range items {
			items[i] = element(value.Index(i)).json()
		}
		return sqlValue{jsonValue, "[" + strings.Join(items, ",") + "]"}
	case reflect.Map:
		var members []string
		for key, item := range value.Seq2() {
			members = append(members, jsonString(element(key).text)+":"+element(item).json())
		}
		slices.Sort(members)
		return sqlValue{jsonValue, "{" + strings.Join(members, ",") + "}"}
	case reflect.Struct:
		return sqlValue{textValue, fmt.Sprint(value.Interface())}
	}
	return sqlValue{jsonValue, fmt.Sprint(value.Interface())}
}
