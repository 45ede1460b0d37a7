package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// BillSettings is the `bills` section of the configuration.
type BillSettings struct {
	// ExchangeRates say what one unit of each other currency is in the configured one.
	ExchangeRates map[Currency]decimal.Decimal `json:"exchange_rates,omitempty"`
}

// Check blames a rate of zero.
func (s *BillSettings) Check() error {
	for _, currency := range slices.Sorted(maps.Keys(s.ExchangeRates)) {
		if s.ExchangeRates[currency].IsZero() {
			return &KeyError{Key: "exchange_rates", Problem: "the rate of " + currency.Code() + " must be above 0"}
		}
	}
	return nil
}

// BillMatch picks the rows of an export that meet all its conditions. Values are globs.
type BillMatch struct {
	ResourceID string `json:"resource_id,omitempty"`
	Account    string `json:"account,omitempty"`
	// Meter is AWS's usage type, Google's SKU or Azure's meter.
	Meter string            `json:"meter,omitempty"`
	Tags  map[string]string `json:"tags,omitempty"`
	// Driver gives the rows to one pool. Without it, each goes by what it is for.
	Driver Driver `json:"driver,omitempty"`
}

// Check refuses a rule that would take every row.
func (m *BillMatch) Check() error {
	if strings.Trim(m.ResourceID+m.Account+m.Meter, "*") == "" && len(m.Tags) == 0 {
		return &KeyError{Key: "resource_id", Problem: "a rule needs a resource_id, tags, an account or a meter"}
	}
	return nil
}

// Invoice is what an export says that a cluster's month cost, rounded, in the configured currency.
type Invoice struct {
	// Rest is split by weight. It is nil if the export had no such rows.
	Rest  *decimal.Decimal `json:"rest,omitempty"`
	Items PerDriver        `json:"items,omitempty"`
	// Through is the end of the latest usage that the export has for the month.
	Through Micros `json:"through,omitempty"`
}

// Total is the sum of the parts.
func (i Invoice) Total() (total decimal.Decimal) {
	if i.Rest != nil {
		total = *i.Rest
	}
	return decimal.Sum(total, slices.Collect(maps.Values(i.Items))...)
}

// StopsShort reports whether the export was made before its month had been billed to the end.
func (i Invoice) StopsShort(month Month) bool {
	return i.Through != 0 && i.Through < month.Interval(time.UTC).To
}

// LastDay is the last that the export has usage for.
func (i Invoice) LastDay() Date { return DateOf(i.Through-1, time.UTC) }

// String gives all that pricing reads.
func (i Invoice) String() string { return fmt.Sprint(i.Rest, i.Items, i.Through) }

// CostKind is what a row of an export is for. The values are stored.
type CostKind string

// The kinds of cost.
const (
	FeeCost     CostKind = "fee"
	TierCost    CostKind = "tier"
	SupportCost CostKind = "extended support"
	LogCost     CostKind = "audit logs"
	MachineCost CostKind = "machines"
	DiskCost    CostKind = "disks"
	DiskIOCost  CostKind = "disk operations"
	TrafficCost CostKind = "traffic"
)

// CostKinds lists them in the order in which they are shown.
func CostKinds() []CostKind {
	return []CostKind{FeeCost, TierCost, SupportCost, LogCost, MachineCost, DiskCost, DiskIOCost, TrafficCost}
}

// ImportedBill is an Invoice and where it came from. Its JSON form is stored.
type ImportedBill struct {
	Cluster  string   `json:"cluster"`
	Month    Month    `json:"month"`
	Currency Currency `json:"currency"`
	Invoice
	// Kinds add up to the invoice's total. Credits is the part of that total that credits, discounts and refunds make up.
	Kinds   map[CostKind]decimal.Decimal `json:"kinds"`
	Credits decimal.Decimal              `json:"credits,omitzero"`
	// ExchangeRates are those that were applied.
	ExchangeRates map[Currency]decimal.Decimal `json:"exchange_rates,omitempty"`
	Rows          int64                        `json:"rows"`
	// From is the start of the earliest usage that the export has for the month.
	From Micros `json:"from,omitempty"`
	// ResourceID is the managed cluster that the rows named, and Account is where they were billed. Either may be empty.
	ResourceID string `json:"resource_id,omitempty"`
	Account    string `json:"account,omitempty"`
	// Format names the kind of export, and Files are the first few that held rows of this bill.
	Format   string   `json:"format"`
	Files    []string `json:"files"`
	Imported Micros   `json:"imported"`
	// Forgotten takes an earlier import back.
	Forgotten bool `json:"forgotten,omitempty"`
}

// Key is what a later import replaces.
func (b *ImportedBill) Key() ClusterMonth { return ClusterMonth{Cluster: b.Cluster, Month: b.Month} }

// WithInvoices returns the configuration with the imported bills that are in its currency.
func (c Config) WithInvoices(bills []ImportedBill) *Config {
	c.Invoices = nil
	for i := range bills {
		bill := &bills[i]
		if bill.Currency.Code() != c.Currency.Code() {
			continue
		}
		if c.Invoices == nil {
			c.Invoices = map[string]map[Month]Invoice{}
		}
		if c.Invoices[bill.Cluster] == nil {
			c.Invoices[bill.Cluster] = map[Month]Invoice{}
		}
		c.Invoices[bill.Cluster][bill.Month] = bill.Invoice
	}
	return &c
}
