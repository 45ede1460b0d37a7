package export

import (
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// column is one column of a table of Rows. Exactly one of its functions is set, which gives its type.
type column[Row any] struct {
	name string
	// An empty text is null.
	text   func(*Row) string
	number func(*Row) number
	time   func(*Row) time.Time
}

// number is a decimal, or null.
type number struct {
	decimal.NullDecimal
	// places is the least number of decimals that it is written with.
	places int32
}

func textColumn[Row any](name string, value func(*Row) string) column[Row] {
	return column[Row]{name: name, text: value}
}

func constantColumn[Row any](name, value string) column[Row] {
	return textColumn(name, func(*Row) string { return value })
}

func numberColumn[Row any](name string, value func(*Row) number) column[Row] {
	return column[Row]{name: name, number: value}
}

func timeColumn[Row any](name string, value func(*Row) model.Micros) column[Row] {
	return column[Row]{name: name, time: func(row *Row) time.Time { return value(row).Time() }}
}

func exact(value decimal.Decimal) number { return number{NullDecimal: decimal.NewNullDecimal(value)} }

func amount(value model.Money, currency model.Currency) number {
	return number{NullDecimal: decimal.NewNullDecimal(currency.Decimal(value)), places: currency.Decimals()}
}

func (n number) String() string {
	switch {
	case !n.Valid:
		return ""
	case n.places > 0:
		return n.Decimal.StringFixed(n.places)
	}
	return n.Decimal.String()
}
