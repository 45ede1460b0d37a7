package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// Dimension is something that a report can group or filter by.
type Dimension string

// The dimensions. Those from DimComponent on are finer than a line.
const (
	DimCluster         Dimension = "cluster"
	DimMonth           Dimension = "month"
	DimParent          Dimension = "parent"
	DimTeam            Dimension = "team"
	DimCostCenter      Dimension = "cost_center"
	DimNamespace       Dimension = "namespace"
	DimDriver          Dimension = "driver"
	DimComponent       Dimension = "component"
	DimCaller          Dimension = "caller"
	DimUser            Dimension = "user"
	DimClient          Dimension = "client"
	DimVerb            Dimension = "verb"
	DimResource        Dimension = "resource"
	DimTargetNamespace Dimension = "target_namespace"
	DimCause           Dimension = "cause"
	DimEvidence        Dimension = "evidence"
	// DimDay reads 2026-11-30, and DimHour 2026-11-30T14:00:00+01:00, both in the configured time zone.
	DimDay  Dimension = "day"
	DimHour Dimension = "hour"
)

// Dimensions lists every dimension.
func Dimensions() []Dimension {
	return append(append([]Dimension{DimCluster, DimMonth, DimParent, DimTeam, DimCostCenter, DimNamespace, DimDriver},
		UsageDimensions()...), DimDay, DimHour)
}

// UsageDimensions lists those that describe the requests behind a line. Each is a column of stored usage.
func UsageDimensions() []Dimension {
	return []Dimension{DimComponent, DimCaller, DimUser, DimClient, DimVerb, DimResource, DimTargetNamespace, DimCause, DimEvidence}
}

// ParseDimension refuses an unknown name, naming the known ones.
func ParseDimension(name string) (Dimension, error) {
	var names []string
	for _, dimension := range Dimensions() {
		names = append(names, string(dimension))
	}
	if !slices.Contains(names, name) {
		return "", fmt.Errorf("unknown dimension %.70q: use %s", name, strings.Join(names, ", "))
	}
	return Dimension(name), nil
}

// Filter keeps what has one of the listed values, in each dimension that it names. An empty list keeps nothing.
// Days and hours cannot be filtered: give a period.
type Filter map[Dimension][]string

// Keeps reports whether a value of one dimension passes.
func (f Filter) Keeps(dimension Dimension, value string) bool {
	values, filtered := f[dimension]
	return !filtered || slices.Contains(values, value)
}

// With returns a copy that keeps just one value of a dimension.
func (f Filter) With(dimension Dimension, value string) Filter {
	narrowed := Filter{}
	maps.Copy(narrowed, f)
	narrowed[dimension] = []string{value}
	return narrowed
}

// ReportQuery asks for costs. A filter or a period shows its part of the whole month's bill.
type ReportQuery struct {
	// Month, if set, takes the place of Period. LastMonth, if also set, makes it the first of several.
	Month, LastMonth Month
	// Period is widened to whole quarter-hours. A bound that is zero is open: it reaches to the end of the first or
	// last month that has data.
	Period Interval
	By     []Dimension
	Filter Filter
	// Bill, if set, is split over the usage of the period and clusters, in place of bills, rates and statements.
	Bill *Money
	// Outlook asks for each row's forecast and last month's cost. It applies to a Month that is still running,
	// unless the query gives a Bill or groups by time.
	Outlook bool
	// Compare, if set, gives each row its cost in another period, unless the query groups by time.
	Compare *Comparison
	// Posted gives each row what the period's statements posted for it.
	Posted bool
	// Handovers asks for the changes of owner in the period.
	Handovers bool
	// Gaps adds notes on what the stored usage lacks, which takes more reads.
	Gaps bool
	// AskedAt, if set, lets the answer rest on what was read for another question since then.
	AskedAt time.Time `json:"-"`
}

// Months is zero if the query has a Period.
func (q *ReportQuery) Months() Months { return Months{q.Month, cmp.Or(q.LastMonth, q.Month)} }

// SetMonths asks for whole months. Zero leaves the time to Period.
func (q *ReportQuery) SetMonths(months Months) {
	if q.Month, q.LastMonth = months.First, months.Last; months.First == months.Last {
		q.LastMonth = ""
	}
}

// Comparison is the Months, or else the Period, that a query is compared with. Zero means as much time, just before.
type Comparison struct {
	Months Months
	Period Interval
}

// IsNamed reports whether there is a comparison, and it names its own time.
func (c *Comparison) IsNamed() bool { return c != nil && *c != Comparison{} }

// IsTime reports whether a dimension is the month, day or hour.
func (d Dimension) IsTime() bool { return d == DimMonth || d == DimDay || d == DimHour }

// ReportRow is the cost of one combination of the dimensions' values.
type ReportRow struct {
	// Values are in the order of the query's By. Cost without usage has its bucket's name in each usage dimension.
	Values []string
	// Quantities holds only the row's own driver if the query groups or filters by driver.
	Quantities
	Cost Money
	// Share is the row's part of the total, from 0 to 1. Without a bill, it is what that part would be.
	Share float64
	// Forecast is the cost at the month's end, if its remaining hours are like the metered ones.
	// Previous is the cost in the report's Before, and AtPreviousPrices what this period's usage would have cost then.
	Forecast, Previous, AtPreviousPrices Money
	// Posted is the part of Cost that statements hold, with the Corrections and Adjustments that they also book.
	Posted, Corrections, Adjustments Money
}

// Unmetered reports whether the row is for hours without data.
func (r *ReportRow) Unmetered() bool { return slices.Contains(r.Values, Unmetered) }

// Merge adds another row's figures.
func (r *ReportRow) Merge(other *ReportRow) {
	r.Add(other.Quantities)
	r.Cost, r.Share = r.Cost+other.Cost, r.Share+other.Share
	r.Forecast, r.Previous = r.Forecast+other.Forecast, r.Previous+other.Previous
	r.AtPreviousPrices, r.Posted = r.AtPreviousPrices+other.AtPreviousPrices, r.Posted+other.Posted
	r.Corrections, r.Adjustments = r.Corrections+other.Corrections, r.Adjustments+other.Adjustments
}

// Unposted is the part of Cost that no statement holds yet.
func (r *ReportRow) Unposted() Money { return r.Cost + r.Corrections + r.Adjustments - r.Posted }

// UsageChange is the change since the period compared with, at that period's prices.
func (r *ReportRow) UsageChange() Money { return r.AtPreviousPrices - r.Previous }

// MeteredShares returns a copy of rows whose shares leave out the hours without data, which early in a month would
// dwarf every caller. It also returns the largest share.
func MeteredShares(rows []ReportRow) (_ []ReportRow, largest float64) {
	rows = slices.Clone(rows)
	var metered float64
	for i := range rows {
		if rows[i].Unmetered() {
			rows[i].Share = 0
		}
		metered += rows[i].Share
	}
	for i := range rows {
		if metered > 0 {
			rows[i].Share /= metered
		}
		largest = max(largest, rows[i].Share)
	}
	return rows, largest
}

// Report answers a ReportQuery.
type Report struct {
	By []Dimension
	// Rows are sorted by cost, highest first, and sum to Total.
	Rows     []ReportRow
	Total    ReportRow
	Currency Currency
	// Period is what the report covers, or zero if it found no month.
	Period Interval
	// Priced is false if no bill or rate card applies. Every cost is then zero.
	Priced bool
	// HasForecast and HasPrevious say whether the rows' Forecast and Previous are set.
	HasForecast, HasPrevious bool
	// Before is the period of Previous. Compared is set if the query asked for it, and then so is AtPreviousPrices.
	Before   Interval
	Compared bool
	// HasPosted is set if the query asked what was posted, and covers the whole of a closed month.
	HasPosted bool
	// Estimated is set if a month's invoice has not come, so that an earlier one stands in for it.
	Estimated bool
	// CalibratedCPU is the part of the clusters' CPU that rests on a measured total, from 0 to 1.
	CalibratedCPU float64
	// Handovers are set if the query asked for them, the oldest first.
	Handovers []Handover
	// Months and Notes describe whole clusters, whatever the filter.
	Months []ReportMonth
	Notes  []string
}

// PostedDiffers reports whether any row was posted as other than its cost.
func (r *Report) PostedDiffers() bool {
	return r.HasPosted && slices.ContainsFunc(r.Rows, func(row ReportRow) bool { return row.Posted != row.Cost })
}

// Change is how much more than Previous a row costs, or is forecast to.
func (r *Report) Change(row *ReportRow) Money {
	if r.HasForecast {
		return row.Forecast - row.Previous
	}
	return row.Cost - row.Previous
}

// ReportMonth is a cluster's month that a report drew on.
type ReportMonth struct {
	PricedMonth
	// Closed is set if the lines are those of a statement. A report by account may have them summed by driver.
	Closed bool
	// Drifted is set if a closed month's usage has changed since, which a later statement corrects.
	Drifted bool
	// Running is set if the part of the month that the report covers has begun and not ended.
	Running bool
	// WholeBill is Bill or, while the month runs, what that will be at its end.
	WholeBill Money
	// WholeItems is the same for Pools.Items.
	WholeItems PerDriver
	// EstimatedFrom is the month whose invoice stands in for this one's, or empty.
	EstimatedFrom Month
	// Used spans the quarter-hours that hold requests, or is zero.
	Used Interval
	// MissingLabel is owners.label if no namespace is known to have it.
	MissingLabel string
	// FutureHours is how many of the unmetered hours are yet to come.
	FutureHours int
}

// UnitPrice returns what one unit of a driver costs in whole currency units, or zero.
func (m *PricedMonth) UnitPrice(driver Driver) decimal.Decimal {
	for i := range m.Lines {
		if m.Lines[i].Driver == driver {
			return m.Lines[i].UnitPrice
		}
	}
	return decimal.Zero
}

// EvidenceOf sums rows whose last dimension is DimEvidence.
func EvidenceOf(rows []ReportRow) (bytes ByteEvidence, cpu CPUEvidence) {
	for _, row := range rows {
		switch Evidence(row.Values[len(row.Values)-1]) {
		case Measured:
			bytes.Measured += row.Bytes
		case Calibrated:
			bytes.Calibrated, cpu.Calibrated = bytes.Calibrated+row.Bytes, cpu.Calibrated+row.CPUMicros
		case Modelled:
			bytes.Modelled, cpu.Modelled = bytes.Modelled+row.Bytes, cpu.Modelled+row.CPUMicros
		}
	}
	return bytes, cpu
}
