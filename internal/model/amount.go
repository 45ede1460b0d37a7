package model

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"
)

// ErrAmbiguous marks an amount or a date that people read in two ways.
var ErrAmbiguous = errors.New("is ambiguous")

// Percent is the Unit of 70%.
const Percent = "%"

// TypedAmount is a number as people type it: 1,873.20, 1.873,20 €, USD 1 873.20 or 70%.
type TypedAmount struct {
	decimal.Decimal
	// Unit is the code or sign that stood beside it, or empty.
	Unit string
}

const unitPattern = `([A-Za-z]{0,3}\p{Sc}|[A-Za-z]{3}|%)?`

var (
	amountParts = regexp.MustCompile(`^([-+]?) ?` + unitPattern + ` ?([-+]?[\d.,](?:[-+\d.,' eE]*[\d.])?) ?` + unitPattern + `$`)
	// India groups by two, above the first three digits.
	pointAfterGroups = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:[,' ]\d{2,3})*[,' ]\d{3}(?:\.\d+)?$`)
	commaAfterGroups = regexp.MustCompile(`^[-+]?(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?$`)
	thousandsOrNot   = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`)
)

// ParseAmount refuses what has two meanings, as 1,873 has. A point alone is always the decimal point.
func ParseAmount(text string) (TypedAmount, error) { return parseAmount(text, true) }

func parseAmount(text string, hasFraction bool) (TypedAmount, error) {
	typed := strings.NewReplacer("\u2019", "'", "\u2212", "-").Replace(strings.Join(strings.Fields(text), " "))
	number, unit := typed, ""
	if parts := amountParts.FindStringSubmatch(typed); parts != nil && (parts[2] == "" || parts[4] == "") {
		number, unit = parts[1]+parts[3], parts[2]+parts[4]
	}
	switch {
	case decimalPattern.MatchString(number):
	case hasFraction && thousandsOrNot.MatchString(number):
		return TypedAmount{}, fmt.Errorf("%.70q %w, since a comma marks thousands or decimals: write %s or %s",
			text, ErrAmbiguous, strings.ReplaceAll(number, ",", ""), strings.ReplaceAll(number, ",", "."))
	case pointAfterGroups.MatchString(number):
		number = strings.NewReplacer(",", "", "'", "", " ", "").Replace(number)
	case commaAfterGroups.MatchString(number):
		number = strings.NewReplacer(".", "", "'", "", " ", "", ",", ".").Replace(number)
	}
	value, err := ParseDecimal(number)
	if err != nil {
		return TypedAmount{}, fmt.Errorf("%.70q is not a number: write it like 1873.20", text)
	}
	return TypedAmount{value, unit}, nil
}

// CheckUnit refuses an amount whose code or sign is not the currency's.
func (c Currency) CheckUnit(unit string) error {
	names := []string{"", c.Code()}
	if iso, err := currency.ParseISO(c.Code()); err == nil {
		names = append(names, fmt.Sprint(currency.Symbol(iso)), fmt.Sprint(currency.NarrowSymbol(iso)))
	}
	for _, name := range names {
		if strings.EqualFold(name, unit) {
			return nil
		}
	}
	if unit == Percent {
		return fmt.Errorf("expected an amount in %s, and not a percentage", c.Code())
	}
	return fmt.Errorf("the amount is in %s, and the configured currency is %s", unit, c.Code())
}
