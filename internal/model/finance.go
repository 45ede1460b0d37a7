package model

import (
	"fmt"
	"slices"
)

// Finance is the `finance` section of the configuration.
type Finance struct {
	// CreditAccount receives the journal's credits, against CreditCostCenter.
	CreditAccount    string `json:"credit_account,omitempty"`
	CreditCostCenter string `json:"credit_cost_center,omitempty"`
	// DebitAccount is debited for teams that have no account of their own.
	DebitAccount string `json:"debit_account,omitempty"`
	// Issuer names the platform team in FOCUS files.
	Issuer string `json:"issuer,omitempty"`
	// FiscalYearStart is the month in which years and their quarters begin. Zero means January.
	FiscalYearStart MonthOfYear `json:"fiscal_year_start,omitempty"`
	// FiscalYearNamedBy is NamedByStart or, if empty, NamedByEnd.
	FiscalYearNamedBy string `json:"fiscal_year_named_by,omitempty"`
	// CloseAfterDays makes `serve` close a month that many days after its end. Nil turns that off.
	CloseAfterDays *int `json:"close_after_days,omitempty"`
	// ExportDir makes `serve` export each closed month there, once in each of ExportFormats.
	ExportDir     string         `json:"export_dir,omitempty" config:"path"`
	ExportFormats []ExportFormat `json:"export_formats,omitempty"`
	// SealAfterDays is how long a closed month keeps its requests. Nil means 90.
	SealAfterDays *int `json:"seal_after_days,omitempty"`
}

const (
	defaultSealAfterDays = 90
	maxDays              = 36500
)

// Check blames the first key whose value is out of range.
func (f *Finance) Check() error {
	outOfRange := func(days *int) bool { return days != nil && (*days < 0 || *days > maxDays) }
	switch {
	case outOfRange(f.CloseAfterDays):
		return &KeyError{Key: "close_after_days", Problem: fmt.Sprintf("%d is not between 0 and %d", *f.CloseAfterDays, maxDays)}
	case outOfRange(f.SealAfterDays):
		return &KeyError{Key: "seal_after_days", Problem: fmt.Sprintf("%d is not between 0 and %d", *f.SealAfterDays, maxDays)}
	case !slices.Contains([]string{"", NamedByStart, NamedByEnd}, f.FiscalYearNamedBy):
		return &KeyError{Key: "fiscal_year_named_by", Problem: fmt.Sprintf("%.70q is not start or end", f.FiscalYearNamedBy)}
	case len(f.ExportFormats) > 0 && f.ExportDir == "":
		return &KeyError{Key: "export_formats", Problem: "it has no effect without export_dir"}
	}
	return nil
}

// Retention is how long a month keeps its requests after it is closed.
func (f *Finance) Retention() Micros {
	if f.SealAfterDays == nil {
		return defaultSealAfterDays * Day
	}
	return Micros(*f.SealAfterDays) * Day
}

// ExportFormat is a kind of file for finance.
type ExportFormat string

// The formats of `export`.
const (
	CSV     ExportFormat = "csv"
	Journal ExportFormat = "journal"
	XLSX    ExportFormat = "xlsx"
	FOCUS   ExportFormat = "focus"
	Parquet ExportFormat = "parquet"
)

// ExportFormats lists every format.
func ExportFormats() []ExportFormat { return []ExportFormat{CSV, Journal, XLSX, FOCUS, Parquet} }

// ParseExportFormat refuses an unknown format, naming the known ones.
func ParseExportFormat(name string) (ExportFormat, error) {
	if !slices.Contains(ExportFormats(), ExportFormat(name)) {
		return "", fmt.Errorf("export format %.40q: use csv, journal, xlsx, focus or parquet", name)
	}
	return ExportFormat(name), nil
}
