package model

import "fmt"

// Statement is what one cluster's month is posted as. Its JSON form is stored, and never changes once it is closed.
type Statement struct {
	Cluster string `json:"cluster"`
	Basis
	// Position counts the cluster's statements in the order of closing, from 1. Previous is the digest of the one before.
	Position uint32 `json:"position"`
	Previous string `json:"previous,omitempty"`
	// ClosedAt is zero while the statement is provisional.
	ClosedAt Micros `json:"closed_at"`
	// Coverage leaves out the single hours.
	Coverage Coverage `json:"coverage"`
	// Forced lists the objections that --force overrode.
	Forced []string `json:"forced,omitempty"`
	// Notes say what the figures cannot know.
	Notes []string `json:"notes,omitempty"`
	// Revisions are the earlier months that were priced again. Any difference is in the correction lines.
	Revisions []Basis `json:"revisions,omitempty"`
	// Adjustments are the IDs of those that the statement books.
	Adjustments []string `json:"adjustments,omitempty"`
	// Total is the sum of the lines.
	Total Money `json:"total"`
	// Lines are the charges by key, then the corrections by month and key, then the adjustments.
	// A list of statements leaves them out.
	Lines []StatementLine `json:"-"`
	// Digest is the SHA-256 of the stored statement.
	Digest string `json:"-"`
}

// ID names the statement in exports.
func (s *Statement) ID() string { return string(s.Month) + "-" + s.Cluster }

// Closed reports whether the statement is final.
func (s *Statement) Closed() bool { return s.ClosedAt != 0 }

// Status is "closed" or "provisional".
func (s *Statement) Status() string {
	if s.Closed() {
		return "closed"
	}
	return "provisional"
}

// Recovery is how much more than the bill a rate card charged. It is negative for an under-recovery.
func (s *Statement) Recovery() (over Money, known bool) {
	return s.Sum(ChargeLine) - s.Bill, s.Pricing == RateCard && s.HasBill
}

// EvidenceMix says how the response sizes are known.
func (s *Statement) EvidenceMix() string {
	if s.Evidence.Total() == 0 {
		return "none"
	}
	percent := func(bytes int64) float64 { return 100 * float64(bytes) / float64(s.Evidence.Total()) }
	return fmt.Sprintf("%.1f%% measured, %.1f%% calibrated, %.1f%% modelled",
		percent(s.Evidence.Measured), percent(s.Evidence.Calibrated), percent(s.Evidence.Modelled))
}

// CoverageSummary says how much of the month has data, and how complete that is.
func (s *Statement) CoverageSummary() string {
	hours := fmt.Sprintf("%d of %d hours have data", s.Hours-s.UnmeteredHours, s.Hours)
	held := s.Coverage.Percent()
	if held == nil {
		return hours + "; no apiserver metrics to compare the count of requests with"
	}
	return fmt.Sprintf("%s; %.2f%% of the audited requests are held (hours compared: %d)", hours, *held, s.Coverage.ComparedHours)
}

// BasisOf returns what a line was priced from: for a correction, the revision of the month that it amends.
func (s *Statement) BasisOf(line *StatementLine) *Basis {
	for i := range s.Revisions {
		if s.Revisions[i].Month == line.Amends {
			return &s.Revisions[i]
		}
	}
	return &s.Basis
}

// Add appends lines, and keeps the total true.
func (s *Statement) Add(lines ...StatementLine) {
	for _, line := range lines {
		s.Lines, s.Total = append(s.Lines, line), s.Total+line.Cost
	}
}

// Sum adds up the lines of one kind.
func (s *Statement) Sum(kind LineKind) Money {
	var sum Money
	for i := range s.Lines {
		if s.Lines[i].Kind == kind {
			sum += s.Lines[i].Cost
		}
	}
	return sum
}

// Basis is what a month was priced from. The fields that PricedMonth also has mean the same.
type Basis struct {
	Month          Month        `json:"month"`
	Period         Interval     `json:"period"`
	Config         Config       `json:"config"`
	Pricing        Pricing      `json:"pricing"`
	Bill           Money        `json:"bill"`
	HasBill        bool         `json:"has_bill"`
	Hours          int          `json:"hours"`
	UnmeteredHours int          `json:"unmetered_hours"`
	Evidence       ByteEvidence `json:"evidence"`
	NoReads        bool         `json:"no_reads"`
	// Statements from before the measured method have neither of these: see UsedPools.
	Pools       Pools       `json:"pools,omitzero"`
	CPUEvidence CPUEvidence `json:"cpu_evidence,omitzero"`
	// UsageMark changes whenever the month's usage or namespace labels may have.
	UsageMark uint64 `json:"usage_mark,string"`
	// Amendment is the Recorded time of the amendment that Config came from, or zero.
	Amendment Micros `json:"amendment,omitempty"`
}

// UsedPools returns the pools that the month was priced with.
func (b *Basis) UsedPools() Pools {
	if b.Pools.Method == "" {
		return b.Config.FixedPools("")
	}
	return b.Pools
}

// Method is what exports and the statements view record: "measured", "fixed" or "rates".
func (b *Basis) Method() string {
	if b.Pricing == RateCard {
		return string(RateCard)
	}
	return string(b.UsedPools().Method)
}

// LineKind is why a line is on a statement.
type LineKind string

// The kinds of line. The values are stored.
const (
	ChargeLine     LineKind = "charge"
	CorrectionLine LineKind = "correction"
	AdjustmentLine LineKind = "adjustment"
)

// StatementLine is a posted line. Its Month is always the statement's. A correction holds
// differences in Quantity and Cost, and the amended month's new UnitPrice.
type StatementLine struct {
	Line
	Kind    LineKind `json:"kind"`
	Account string   `json:"account,omitempty"`
	// Amends is the month that a correction amends.
	Amends Month `json:"amends,omitempty"`
	// Reason is empty for a charge.
	Reason string `json:"reason,omitempty"`
}

// Adjusted is the namespace and the driver of an adjustment's lines.
const Adjusted = "(adjustment)"

// Adjustment moves money from one team's bill to another's, in a cluster's next statement.
type Adjustment struct {
	ID       string
	Cluster  string
	Recorded Micros
	// From pays Amount less, and To pays it more.
	From, To string
	Amount   Money
	Currency Currency
	Reason   string
	// Cancelled is when it was withdrawn, or zero. No statement books it from then on.
	Cancelled Micros
}

// Amendment puts a closed month under a new configuration. The latest one applies.
type Amendment struct {
	Month    Month
	Recorded Micros
	Config   Config
}

// SealStep is how far the sealing of a month has come. The values are stored.
type SealStep uint8

// The steps of sealing.
const (
	// Unsealed months take facts.
	Unsealed SealStep = iota
	// Barred months take no more facts. Those that they hold may still await recomputation.
	Barred
	// Sealed months are never recomputed, so their facts may go.
	Sealed
	// Expired is Sealed for any stretch of time, closed or not, that has outlived `retention_days`.
	Expired
)

// ClosedMonth is the little that ingest and recomputation need to know of a statement.
type ClosedMonth struct {
	Cluster string
	Month   Month
	Period  Interval
	// AmendedAt is zero without an amendment.
	ClosedAt, AmendedAt Micros
	// Rules are those of the latest amendment, or else of the statement.
	Rules Rules
	Seal  SealStep
}

// ListedStatement is a closed statement without its lines.
type ListedStatement struct {
	Statement
	// Sealed is set once its month's requests are dropped.
	Sealed bool
}

// BookedAdjustment is a transfer and the month of the statement that booked it, which is empty while it waits.
type BookedAdjustment struct {
	Adjustment
	Month Month
}
