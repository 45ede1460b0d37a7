package model

import "github.com/shopspring/decimal"

// BillImport is what reading billing exports found.
type BillImport struct {
	Files int
	Rows  int64
	// Currency is that of the bills.
	Currency Currency
	Changes  []BillChange
	LeftOut  []LeftOutCost
	Notes    []string
}

// BillOutcome is what an import does with a cluster's month.
type BillOutcome string

// The outcomes.
const (
	BillAdded     BillOutcome = "new"
	BillReplaced  BillOutcome = "replaced"
	BillUnchanged BillOutcome = "unchanged"
	// BillKept means that the stored bill stays, since its export covers more of the month.
	BillKept BillOutcome = "kept"
	// BillRemoved means that a newer export of its account no longer has the cluster.
	BillRemoved BillOutcome = "removed"
)

// BillChange is one bill of an import.
type BillChange struct {
	Bill ImportedBill
	// Before is the stored bill, or nil.
	Before  *ImportedBill
	Outcome BillOutcome
	// Closed is set if the month has a statement, and Typed if an amount in the configuration wins over the export.
	Closed, Typed bool
}

// Removal is the change that takes the bill back.
func (b *ImportedBill) Removal() BillChange {
	return BillChange{Bill: ImportedBill{Cluster: b.Cluster, Month: b.Month, Currency: b.Currency, Forgotten: true}, Before: b, Outcome: BillRemoved}
}

// LeftOutCost looks like a control plane's, and is in no bill.
type LeftOutCost struct {
	Month    Month
	What     string
	Amount   decimal.Decimal
	Currency Currency
	Reason   string
}

// ListedBill is a cluster's bill for a month, as reports split it, and where it came from.
type ListedBill struct {
	ClusterMonth
	Currency Currency
	// Source is empty if the month has no bill.
	Source BillSource
	Amount Money
	Items  PerDriver
	Closed bool
	// EstimatedFrom is the month whose bill stands in for one that has not come, or empty.
	EstimatedFrom Month
	// Imported is the month's export, whether or not it applies, or nil.
	Imported *ImportedBill
}
