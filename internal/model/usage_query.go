package model

// UsageQuery asks the store for sums of one cluster's usage.
type UsageQuery struct {
	Cluster string
	Period  Interval
	// ByNamespace keeps the charged namespaces apart, and BySubject the people within them too.
	ByNamespace, BySubject bool
	// Cuts are the instants at which sums start anew, and NamespaceCuts are more of them for single namespaces.
	// All lie inside the period, on a quarter-hour, in rising order.
	Cuts          []Micros
	NamespaceCuts map[string][]Micros
	// By holds usage dimensions. Filter holds those, and the namespace.
	By     []Dimension
	Filter Filter
}

// UsageSum is one row of the answer to a UsageQuery.
type UsageSum struct {
	Payer
	// From is the last cut at or before the usage, or the period's start.
	From Micros
	// Values are in the order of the query's By.
	Values []string
	Quantities
}

// Activity is what a cluster's usage in a period says about the log behind it.
type Activity struct {
	// Quarters are the quarter-hours that hold a request, in rising order.
	Quarters    []Micros
	Evidence    ByteEvidence
	CPUEvidence CPUEvidence
	// CPUFit is of the hours that overlap the period. It is zero unless some CPU is calibrated.
	CPUFit CPUFit
	// Requests counts the logged ones in millionths, and RequestsWithoutCPU those in quarter-hours that have no CPU.
	Requests, RequestsWithoutCPU int64
	// Components holds those whose CPU was scraped.
	Components map[Component]ComponentCPU
	HasReads   bool
}

// UsageDay is a UTC day for which a cluster's usage has been computed.
type UsageDay struct {
	Start Micros
	// Hours runs from the first to the last hour that was computed from requests. It is zero if only storage was.
	Hours Interval
	// Digest changes whenever any of the day's usage is recomputed.
	Digest uint64
	// Facts is about how many its runs read.
	Facts uint64
}

// Ownership says which teams pay for a payer's usage over a stretch of time.
type Ownership struct {
	Payer
	From   Micros
	Shares []TeamShare
}

// TeamShare is a team's part of something, in parts of WholeShare.
type TeamShare struct {
	Team, CostCenter string
	Share            uint64
}

// WholeShare is 100%. It is a power of ten, so that percentages are exact.
const WholeShare = 1_000_000_000_000_000_000

// IsBucket reports whether a name is one of those for what no namespace owns.
func IsBucket(name string) bool {
	switch name {
	case Platform, Unassigned, Unlogged, Unmetered, Idle, Anonymous:
		return true
	}
	return false
}

// ChargesStamp says what the stored lines of a cluster's month were priced from.
type ChargesStamp struct {
	Cluster string
	Month   Month
	// Inputs is a digest. It is zero for a month that no longer exists.
	Inputs uint64
	// Attribution is the AttributionVersion of the process that priced it.
	Attribution uint32
}

// Charges are what the SQL views show of a cluster's month.
type Charges struct {
	ChargesStamp
	// PricedAt orders the versions of a month.
	PricedAt   Micros
	Currency   Currency
	Closed     bool
	Lines      []Line
	Ownerships []Ownership
	// Abstract is what a report by account needs of a closed month, or nil.
	Abstract []byte
}
