package model

import (
	"maps"

	"github.com/shopspring/decimal"
)

// Bill is what a control plane costs. Its own amounts are split by weight, and Items come on top.
type Bill struct {
	PerHour  *decimal.Decimal          `json:"per_hour,omitempty"`
	PerMonth *decimal.Decimal          `json:"per_month,omitempty"`
	Months   map[Month]decimal.Decimal `json:"months,omitempty"`
	// Sampled says that the hours with requests stand for their whole month, so that none of a monthly bill is unmetered.
	Sampled bool `json:"sampled,omitempty"`
	// Items each go to the pool of one driver.
	Items map[Driver]BillItem `json:"items,omitempty"`
	// Match picks the rows of a billing export that belong to a self-managed control plane.
	Match []BillMatch `json:"match,omitempty"`
	// Invoices were imported. Config.Cluster fills them in, and a statement keeps them.
	Invoices map[Month]Invoice `json:"invoices,omitempty" config:"-"`
}

// BillItem is what one driver costs. A named month wins over the others, of which only one may be set.
type BillItem struct {
	PerHour  *decimal.Decimal `json:"per_hour,omitempty"`
	PerMonth *decimal.Decimal `json:"per_month,omitempty"`
	// PerGB is the price of a Gigabyte, for the drivers that count bytes.
	PerGB  *decimal.Decimal          `json:"per_gb,omitempty"`
	Months map[Month]decimal.Decimal `json:"months,omitempty"`
}

// Gigabyte is what AWS and Google bill as one.
const Gigabyte = 1 << 30

// BillSource is where a month's bill comes from.
type BillSource string

// The sources of a bill. Each wins over those after it.
const (
	// TypedBill is an amount under `months` or `per_month`.
	TypedBill BillSource = "typed"
	// ExportedBill was imported from the provider's export.
	ExportedBill BillSource = "export"
	// RatedBill is worked out from `per_hour` and `per_gb`.
	RatedBill BillSource = "rate"
)

// Accrues reports whether such a bill covers only the hours that have begun.
func (s BillSource) Accrues() bool { return s == RatedBill || s == ExportedBill }

// A list of bills has these too.
const (
	// PostedBill is that of a closed month's statement.
	PostedBill BillSource = "statement"
	// EstimatedBill is an earlier month's invoice, until this one's comes.
	EstimatedBill BillSource = "estimate"
)

// Amount is money for a month, in whole currency units. At most one of its numbers is set.
type Amount struct {
	Fixed, PerHour, PerGB *decimal.Decimal
	// Exported is set if Fixed is an export's sum up to Due.Through, and not a price for the whole month.
	Exported bool
}

// Equal compares the numbers.
func (a Amount) Equal(other Amount) bool {
	same := func(x, y *decimal.Decimal) bool { return x == y || x != nil && y != nil && x.Equal(*y) }
	return same(a.Fixed, other.Fixed) && same(a.PerHour, other.PerHour) && same(a.PerGB, other.PerGB)
}

// Due is what a Bill asks for one month.
type Due struct {
	// Source is empty if the month has no bill.
	Source BillSource
	// Rest is split by weight.
	Rest  Amount
	Items map[Driver]Amount
	// Through is how far an export reaches.
	Through Micros
}

// Equal compares the amounts.
func (d Due) Equal(other Due) bool {
	return d.Rest.Equal(other.Rest) && maps.EqualFunc(d.Items, other.Items, Amount.Equal)
}

func (i BillItem) amount(month Month) Amount {
	if named, found := i.Months[month]; found {
		return Amount{Fixed: &named}
	} else if i.PerMonth != nil {
		return Amount{Fixed: i.PerMonth}
	}
	return Amount{PerHour: i.PerHour, PerGB: i.PerGB}
}

// Due returns a month's amounts. A typed bill sets the whole export aside, and a typed item that item.
// Rates stand in for what the export does not have.
func (b Bill) Due(month Month) Due {
	due := Due{Rest: BillItem{PerHour: b.PerHour, PerMonth: b.PerMonth, Months: b.Months}.amount(month), Items: map[Driver]Amount{}}
	typed := due.Rest.Fixed != nil
	for driver, item := range b.Items {
		if amount := item.amount(month); amount != (Amount{}) {
			due.Items[driver], typed = amount, typed || amount.Fixed != nil && due.Rest.PerHour == nil
		}
	}
	switch invoice, imported := b.Invoices[month]; {
	case imported && !b.IsTyped(month):
		due.Source, due.Through = ExportedBill, invoice.Through
		if invoice.Rest != nil {
			due.Rest = Amount{Fixed: invoice.Rest, Exported: true}
		}
		for driver, cost := range invoice.Items {
			if due.Items[driver].Fixed == nil {
				due.Items[driver] = Amount{Fixed: &cost, Exported: true}
			}
		}
	case typed:
		due.Source = TypedBill
	case due.Rest.PerHour != nil || len(due.Items) > 0:
		due.Source = RatedBill
	}
	return due
}

// IsTyped reports whether a month has a typed amount, which sets its export aside.
func (b Bill) IsTyped(month Month) bool {
	_, named := b.Months[month]
	return named || b.PerMonth != nil
}

// Invoiced reports whether a month has a figure of its own, typed or imported, and not only a standing price.
func (b Bill) Invoiced(month Month) bool {
	_, found := b.Months[month]
	for _, item := range b.Items {
		_, named := item.Months[month]
		found = found || named
	}
	return found || b.Due(month).Source == ExportedBill
}

// Restated returns a closed month's bill with the figures that today's has for that very month.
func (b Bill) Restated(month Month, today Bill) Bill {
	if amount, named := today.Months[month]; named {
		b.Months = map[Month]decimal.Decimal{month: amount}
	} else if today.Due(month).Source == ExportedBill {
		b.Months, b.PerMonth, b.Invoices = nil, nil, map[Month]Invoice{month: today.Invoices[month]}
	}
	for driver, item := range today.Items {
		if amount, named := item.Months[month]; named {
			b.Items = laidOver(map[Driver]BillItem{driver: {Months: map[Month]decimal.Decimal{month: amount}}}, b.Items)
		}
	}
	return b
}
