package model

import (
	"strings"

	"github.com/shopspring/decimal"
)

// Explanation shows how the cost of a team, namespace or user came about.
type Explanation struct {
	// Report holds the subject's costs by caller, verb and resource. Its Total is the amount explained.
	Report
	// Users holds the name that a caller of the rows is logged under, if there is just one.
	Users map[string]string
	// Subject keeps the cost that is explained.
	Subject Filter
	Owners  []OwnerMatch
	Pools   []PoolShare
	// Evidence is how the subject's own bytes are known.
	Evidence ByteEvidence
	CPU      CPUUse
	// Range is where the true cost lies nine times in ten, given how the quantities are known.
	Range CostRange
	// Booked are the subject's corrections and adjustments on the statements of the period's closed months.
	Booked []Booking
	// Change is nil if the period before has no priced usage.
	Change *CostChange
}

// Posted is the amount explained, with what is booked beside it.
func (e *Explanation) Posted() Money {
	posted := e.Total.Cost
	for _, booking := range e.Booked {
		posted += booking.Cost
	}
	return posted
}

// Booking sums the lines that one statement books for one reason.
type Booking struct {
	Cluster       string
	Month, Amends Month
	Kind          LineKind
	Reason        string
	Cost          Money
}

// OwnerMatch says why a team pays for a namespace over some time.
type OwnerMatch struct {
	Cluster, Namespace, Team string
	Period                   Interval
	Percent                  decimal.Decimal
	// Reason names the rule, label or policy.
	Reason string
}

// PoolShare is the subject's part of one pool of one cluster's month.
type PoolShare struct {
	Cluster string
	Month   Month
	Driver  Driver
	// PoolQuantity and PoolCost are everyone's, in the period.
	PoolQuantity decimal.Decimal
	PoolCost     Money
	UnitPrice    decimal.Decimal
	// FixedPrice is set if the price comes from a rate card or max_unit_price, and so not from others' usage.
	FixedPrice bool
	Quantity   decimal.Decimal
	Cost       Money
	Range      CostRange
}

// CostRange has the bounds of a cost that rests on estimates. They are equal if it rests on counts.
type CostRange struct{ Low, High Money }

// CPUUse sets a subject's CPU beside that of the apiservers and etcd as a whole.
type CPUUse struct {
	Own CPUEvidence
	// All is everyone's microseconds, with those that no request explains.
	All int64
	Fit CPUFit
	// Calls are the subject's kinds of call that used CPU, the heaviest first.
	Calls []CallUse
}

// CallUse is the usage of one verb on one resource.
type CallUse struct {
	Verb, Resource string
	Quantities
}

// CostChange splits the change from the period before by its causes, which sum to it.
type CostChange struct {
	Before   Interval
	Previous Money
	// OwnUsage and OthersUsage are the effects of quantities. Bill is the effect of the pools' amounts or fixed prices.
	// Owner is the effect of usage that came to the subject, or left it, by a change of owner.
	Owner, OwnUsage, OthersUsage, Bill Money
	// AtPreviousPrices is what this period's usage would have cost then.
	AtPreviousPrices Money
	// Grew and Shrank are the callers whose usage changed most at those prices, the largest change first.
	Grew, Shrank []CallerChange
	Pools        []PoolChange
}

// PoolChange is one driver over all clusters: the subject's quantity and mean price before, and what has moved the price.
type PoolChange struct {
	Driver              Driver
	Quantity, UnitPrice decimal.Decimal
	// BillChange and LoadChange are by what part the pool's amount and everyone's usage grew, as for whole months.
	BillChange, LoadChange float64
}

// CallerChange is one caller's cost in two periods.
type CallerChange struct {
	User                             string
	Previous, Cost, AtPreviousPrices Money
}

// UsageChange is the change at the earlier period's prices.
func (c CallerChange) UsageChange() Money { return c.AtPreviousPrices - c.Previous }

// SubjectDimensions are what can be explained, in the order in which a bare name is tried.
func SubjectDimensions() []Dimension { return []Dimension{DimTeam, DimNamespace, DimUser, DimCaller} }

// Subject words whose cost a filter keeps, such as "team shop, cluster prod".
func (f Filter) Subject() string {
	var parts []string
	for _, dimension := range append(SubjectDimensions(), DimCluster) {
		if names := f[dimension]; len(names) > 0 {
			parts = append(parts, string(dimension)+" "+strings.Join(names, " and "))
		}
	}
	return strings.Join(parts, ", ")
}
