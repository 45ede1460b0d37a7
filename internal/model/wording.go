package model

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/shopspring/decimal"
)

// The faces write figures with these, so that a page and a table agree.

// Grouped is Format with thousands separators.
func (c Currency) Grouped(amount Money) string {
	if amount < 0 {
		return "-" + c.Grouped(-amount)
	}
	text := humanize.Comma(c.Decimal(amount).IntPart())
	if _, fraction, found := strings.Cut(c.Format(amount), "."); found {
		text += "." + fraction
	}
	return text
}

// ShareText writes a part of a whole, given from 0 to 1.
func ShareText(share float64) string {
	if share > 0 && share < 0.0005 {
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// ScoreText rounds down, so that 100 means that no objective is breached.
func ScoreText(score float64) string { return strconv.Itoa(int(score + 1e-9)) }

// Text writes an amount of the driver's unit. A count goes without the unit's name.
func (s DriverSpec) Text(amount decimal.Decimal) string {
	switch quantity := amount.InexactFloat64(); {
	case quantity == 0:
		return "-"
	case s.Measure == InBytes:
		return Measure{math.Ceil(quantity), InBytes}.String() + s.Suffix
	case s.Measure != InCount:
		return Measure{quantity, s.Measure}.String() + s.Suffix
	case quantity >= 10:
		return humanize.Commaf(math.Round(quantity))
	case quantity < 0.1:
		return "<0.1"
	default:
		return humanize.Ftoa(math.Round(quantity*10) / 10)
	}
}

// Text writes one driver's quantity.
func (q Quantities) Text(driver Driver) string { return driver.Spec().Text(q.Of(driver)) }

// MethodText says how a statement's bill was divided.
func (b *Basis) MethodText() string {
	if b.Pricing == RateCard {
		return b.Method()
	}
	return b.Method() + ": " + b.UsedPools().WeightsText()
}

// CalibrationText says how CPU is known, given the part of it that is calibrated.
func CalibrationText(part float64) string {
	switch part {
	case 0:
		return string(Modelled)
	case 1:
		return string(Calibrated)
	}
	return ShareText(part) + " " + string(Calibrated)
}

// PricePer writes a unit price to four figures, for an amount that keeps it readable.
func (s DriverSpec) PricePer(price decimal.Decimal) (amount, unit string) {
	switch unit = strings.TrimSuffix(s.Unit, "s"); {
	case s.Measure == InBytes:
		price, unit = price.Shift(9), "GB"+s.Suffix
	case price.LessThan(decimal.New(1, -4)):
		price, unit = price.Shift(6), "million"
	}
	wholeDigits := int32(price.NumDigits()) + price.Exponent()
	return price.Round(max(0, 4-wholeDigits)).String(), unit
}
