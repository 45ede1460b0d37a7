package model

import (
	"cmp"

	"github.com/shopspring/decimal"
)

// LineKey names a line. Team is Unassigned for a namespace without an owner, and the bucket's own name for a
// bucket without one. Driver is Unmetered on the line for hours without data, and Idle if no pool had any usage.
type LineKey struct {
	Cluster    string `json:"cluster"`
	Month      Month  `json:"month"`
	Team       string `json:"team"`
	CostCenter string `json:"cost_center"`
	Namespace  string `json:"namespace"`
	Driver     Driver `json:"driver"`
}

// Compare orders keys field by field.
func (k LineKey) Compare(other LineKey) int {
	for _, pair := range [...][2]string{
		{k.Cluster, other.Cluster}, {string(k.Month), string(other.Month)}, {k.Team, other.Team}, {k.CostCenter, other.CostCenter}, {k.Namespace, other.Namespace},
	} {
		if pair[0] != pair[1] {
			return cmp.Compare(pair[0], pair[1])
		}
	}
	return cmp.Compare(k.Driver, other.Driver)
}

// The most decimals that a line's figures have.
const (
	QuantityDecimals  = 6
	UnitPriceDecimals = 24
)

// Line is the level at which money is rounded. Cost is Quantity × UnitPrice to within one minor unit.
type Line struct {
	LineKey
	// Quantity is in Driver.Unit. On an (idle) line it is the units that were paid for and not used.
	Quantity decimal.Decimal `json:"quantity"`
	// UnitPrice is in whole currency units.
	UnitPrice decimal.Decimal `json:"unit_price"`
	Cost      Money           `json:"cost"`
}

// Pricing is how a month's costs came about.
type Pricing string

// The ways to price.
const (
	// Unpriced months have neither a bill nor rates. Their lines have quantities, and cost nothing.
	Unpriced  Pricing = "none"
	SplitBill Pricing = "bill"
	RateCard  Pricing = "rates"
)

// ByteEvidence is response bytes by how they are known.
type ByteEvidence struct {
	Measured   int64 `json:"measured"`
	Calibrated int64 `json:"calibrated"`
	Modelled   int64 `json:"modelled"`
}

// Add adds other to e.
func (e *ByteEvidence) Add(other ByteEvidence) {
	e.Measured += other.Measured
	e.Calibrated += other.Calibrated
	e.Modelled += other.Modelled
}

// Total is all the bytes.
func (e ByteEvidence) Total() int64 { return e.Measured + e.Calibrated + e.Modelled }

// Rough reports whether most bytes are modelled.
func (e ByteEvidence) Rough() bool { return 2*e.Modelled > e.Total() }

// CPUEvidence is microseconds of CPU by how they are known.
type CPUEvidence struct {
	Calibrated int64 `json:"calibrated"`
	Modelled   int64 `json:"modelled"`
}

// Add adds other to e.
func (e *CPUEvidence) Add(other CPUEvidence) {
	e.Calibrated += other.Calibrated
	e.Modelled += other.Modelled
}

// Total is all the CPU.
func (e CPUEvidence) Total() int64 { return e.Calibrated + e.Modelled }

// PricedMonth is one cluster's month in money.
type PricedMonth struct {
	Cluster  string
	Month    Month
	Period   Interval
	Currency Currency
	Pricing  Pricing
	// Pools is also set where no bill is split, and then says how one would be.
	Pools Pools
	// Bill is what the control plane cost, if HasBill. The lines of a SplitBill month sum to it.
	// Those of a RateCard month sum to more or less, which is the over- or under-recovery.
	Bill    Money
	HasBill bool
	// Lines are sorted by key.
	Lines []Line
	// Hours is how many hours the bill covers, and UnmeteredHours how many of those hold no request.
	Hours, UnmeteredHours int
	// Gaps are the runs of unmetered hours, and Namespaces those with usage. Only a pricing for a statement lists them.
	Gaps        []Interval
	Namespaces  []string
	Evidence    ByteEvidence
	CPUEvidence CPUEvidence
	// NoReads is set if there were requests but no get, list or watch, which means that the log leaves reads out.
	NoReads bool
}

// Charged is the sum of the lines.
func (m *PricedMonth) Charged() Money {
	var sum Money
	for i := range m.Lines {
		sum += m.Lines[i].Cost
	}
	return sum
}
