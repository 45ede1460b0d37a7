// Package closing decides what a cluster's next statement must book: which earlier months have
// changed, by how much, and which transfers are still due. It does no I/O.
package closing

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Books are what one cluster has posted and what waits to be. A statement drawn up from them
// is valid at NextPosition alone, which is why nothing can be booked twice.
type Books struct {
	Cluster string
	// Statements are in the order of closing. Their lines need not be loaded.
	Statements  []model.Statement
	Amendments  map[model.Month]model.Amendment
	Adjustments []model.Adjustment
	// Precedents are the other clusters' statements. They matter only while this one has none.
	Precedents []model.Statement
}

// Find returns a month's statement, or nil if the month is open.
func (b *Books) Find(month model.Month) *model.Statement {
	for i := range b.Statements {
		if b.Statements[i].Month == month {
			return &b.Statements[i]
		}
	}
	return nil
}

// Months lists the closed months, oldest first.
func (b *Books) Months() []model.Month {
	months := make([]model.Month, len(b.Statements))
	for i := range b.Statements {
		months[i] = b.Statements[i].Month
	}
	slices.Sort(months)
	return months
}

// NextPosition returns the next statement's place in the ledger, and the digest of the one before it.
func (b *Books) NextPosition() (position uint32, previous string) {
	if len(b.Statements) == 0 {
		return 1, ""
	}
	last := &b.Statements[len(b.Statements)-1]
	return last.Position + 1, last.Digest
}

// Period returns an open month's bounds, which meet those of its closed neighbours.
func (b *Books) Period(month model.Month, zone *time.Location) model.Interval {
	return month.Between(b.Find(month.Add(-1)), b.Find(month.Add(1)), zone)
}

// Freeze returns the part of a configuration that a statement keeps, with the method that applies.
func (b *Books) Freeze(config *model.Config) model.Config {
	frozen, own := *config, config.Cluster(b.Cluster)
	frozen.Bills, frozen.Invoices, own.Bill.Match = model.BillSettings{}, nil, nil
	frozen.Clusters = map[string]model.Cluster{b.Cluster: {Bill: own.Bill, Rates: own.Rates, Weights: own.Weights}}
	frozen.Notify, frozen.Alerts, frozen.Findings = nil, model.AlertSettings{}, model.FindingSettings{}
	frozen.Owners = config.Owners.In(b.Cluster)
	frozen.Method = config.MethodFor(b.Cluster, slices.Concat(b.Precedents, b.Statements))
	return frozen
}

// Posting returns the statements that hold lines for a closed month: its own, and those that corrected it.
func (b *Books) Posting(month model.Month) []*model.Statement {
	var statements []*model.Statement
	for i := range b.Statements {
		if basisIn(&b.Statements[i], month) != nil {
			statements = append(statements, &b.Statements[i])
		}
	}
	return statements
}

// LastBasis returns what a closed month was last priced from.
func (b *Books) LastBasis(month model.Month) model.Basis {
	posting := b.Posting(month)
	return *basisIn(posting[len(posting)-1], month)
}

func basisIn(statement *model.Statement, month model.Month) *model.Basis {
	if statement.Month == month {
		return &statement.Basis
	}
	for i := range statement.Revisions {
		if statement.Revisions[i].Month == month {
			return &statement.Revisions[i]
		}
	}
	return nil
}

// Revise returns what a closed month should now be priced from. Of today's configuration, only the month's
// own invoice counts. The usage mark is still the old one.
func (b *Books) Revise(month model.Month, today *model.Config) model.Basis {
	basis := b.LastBasis(month)
	if amendment := b.Amendments[month]; amendment.Recorded > basis.Amendment {
		basis.Config, basis.Amendment = amendment.Config, amendment.Recorded
		// What was measured stays, since the scrapes go when the month is sealed.
		if basis.Config.Method != model.MeasuredMethod || basis.Pools.Method != model.MeasuredMethod {
			basis.Pools = model.Pools{}
		}
	}
	terms := basis.Config.Clusters[b.Cluster]
	if bill := today.Cluster(b.Cluster).Bill; bill.Invoiced(month) && today.Currency.Code() == basis.Config.Currency.Code() {
		terms.Bill = terms.Bill.Restated(month, bill)
		basis.Config.Clusters = map[string]model.Cluster{b.Cluster: terms}
	}
	return basis
}

// Change says how a revised basis differs from the one last posted. It is empty if the month needs no new pricing.
func (b *Books) Change(revised *model.Basis) string {
	last := b.LastBasis(revised.Month)
	var reasons []string
	if revised.Amendment != last.Amendment {
		reasons = append(reasons, "amended configuration")
	} else if revised.UsageMark != last.UsageMark {
		reasons = append(reasons, "late data")
	}
	if b.restated(&last, revised) {
		reasons = append(reasons, "corrected invoice")
	}
	return strings.Join(reasons, ", ")
}

// restated reports whether a month's own figures differ from what was posted.
func (b *Books) restated(last, revised *model.Basis) bool {
	bill := revised.Config.Cluster(b.Cluster).Bill
	was, due := last.Config.Cluster(b.Cluster).Bill.Due(last.Month), bill.Due(last.Month)
	if len(was.Items)+len(due.Items) == 0 && last.HasBill {
		// An invoice may just confirm what a rate came to.
		was.Rest = model.Amount{Fixed: new(last.Config.Currency.Decimal(last.Bill))}
	}
	return bill.Invoiced(last.Month) && !due.Equal(was)
}

// Amend returns the amendment that puts a closed month under today's configuration. The month keeps
// its time zone, and its bill if today's has none for it.
func (b *Books) Amend(month model.Month, today *model.Config, now model.Micros) (model.Amendment, error) {
	last, config := b.LastBasis(month).Config, b.Freeze(today)
	if config.Currency.Code() != last.Currency.Code() {
		return model.Amendment{}, fmt.Errorf("%s of cluster %s was closed in %s, so it cannot be amended in %s",
			month, b.Cluster, last.Currency.Code(), config.Currency.Code())
	}
	config.Timezone = last.Timezone
	if !Priced(config.Clusters[b.Cluster], month) {
		terms := last.Clusters[b.Cluster]
		terms.Weights = config.Clusters[b.Cluster].Weights
		config.Clusters[b.Cluster] = terms
	}
	// Another host's clock may be ahead of ours.
	return model.Amendment{Month: month, Recorded: max(now, b.Amendments[month].Recorded+1), Config: config}, nil
}

// Priced reports whether a cluster has a bill or a rate card for a month.
func Priced(terms model.Cluster, month model.Month) bool {
	return terms.Bill.Due(month).Source != "" || len(terms.Rates) > 0
}

// BookedIn returns the statement that booked an adjustment, or nil.
func (b *Books) BookedIn(id string) *model.Statement {
	for i := range b.Statements {
		if slices.Contains(b.Statements[i].Adjustments, id) {
			return &b.Statements[i]
		}
	}
	return nil
}

// Identify gives a new adjustment its ID, and reports whether an equal one already waits to be booked.
// Equal ones get one ID until it is booked or cancelled, so a command that is run twice records one transfer.
func (b *Books) Identify(a *model.Adjustment) (waiting bool) {
	for repeat := 0; ; repeat++ {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d %s %q %d", b.Cluster, a.From, a.To, a.Amount, a.Currency.Code(), a.Reason, repeat))
		a.ID = hex.EncodeToString(sum[:8])
		at := slices.IndexFunc(b.Adjustments, func(other model.Adjustment) bool { return other.ID == a.ID })
		if b.BookedIn(a.ID) == nil && (at < 0 || b.Adjustments[at].Cancelled == 0) {
			return at >= 0
		}
	}
}
