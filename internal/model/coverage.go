package model

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// Coverage compares the requests that are stored with those that the apiserver says it audited.
type Coverage struct {
	Cluster string `json:"cluster"`
	// Hours has each UTC hour of the period that lies between the cluster's first data and its last.
	Hours []HourCoverage `json:"hours"`
	// Held counts all stored requests. Expected, Missing and DroppedEvents are known only for ComparedHours.
	Held          int64 `json:"held"`
	Expected      int64 `json:"expected"`
	Missing       int64 `json:"missing"`
	DroppedEvents int64 `json:"dropped_events"`
	ComparedHours int   `json:"compared_hours"`
	SilentHours   int   `json:"silent_hours"`
}

// HourCoverage is one hour's comparison.
type HourCoverage struct {
	Hour time.Time `json:"hour"`
	Held int64     `json:"held"`
	// Compared is set if scrapes cover some of the hour. The figures below it are zero otherwise.
	Compared bool `json:"compared"`
	// Events is the rise of apiserver_audit_event_total, which counts up to three stages of a request.
	Events int64 `json:"events"`
	// Expected is the requests behind those events, and Missing how many of them are certainly not held.
	Expected int64 `json:"expected"`
	Missing  int64 `json:"missing"`
	// DroppedEvents is the rise of apiserver_audit_error_total.
	DroppedEvents int64 `json:"dropped_events"`
}

// Silent reports whether nothing is held for the hour.
func (h HourCoverage) Silent() bool { return h.Held == 0 }

// Percent is the part of the expected requests that is held, or nil if nothing could be compared.
func (c Coverage) Percent() *float64 {
	if c.Expected == 0 {
		return nil
	}
	return new(100 * float64(c.Expected-c.Missing) / float64(c.Expected))
}

// Warnings describes each kind of gap in a sentence. It is empty when nothing is known to be missing.
func (c Coverage) Warnings() []string {
	var warnings []string
	add := func(affected func(HourCoverage) bool, format string, args ...any) {
		warning := "cluster " + c.Cluster + ": " + fmt.Sprintf(format, args...)
		for _, hour := range c.Hours {
			if affected(hour) {
				warning += ", first in the hour from " + hour.Hour.UTC().Format("2006-01-02 15:04 UTC")
				break
			}
		}
		warnings = append(warnings, warning)
	}
	if c.Missing > 0 {
		add(func(h HourCoverage) bool { return h.Missing > 0 }, "%s of the %s requests that the apiserver audited (%s) are missing",
			humanize.Comma(c.Missing), humanize.Comma(c.Expected), Measure{100 - *c.Percent(), InPercent})
	}
	if c.DroppedEvents > 0 {
		add(func(h HourCoverage) bool { return h.DroppedEvents > 0 }, "the apiserver failed to deliver %s audit events",
			humanize.Comma(c.DroppedEvents))
	}
	if c.SilentHours > 0 {
		add(HourCoverage.Silent, "no requests arrived in %d of %d hours", c.SilentHours, len(c.Hours))
	}
	return warnings
}

// AuditCounters is the first and last reading of one apiserver process's audit counters within one hour.
type AuditCounters struct {
	ProcessStart Micros
	First, Last  AuditCount
}

// AuditCount is one reading of the audit counters. Requests is zero if apiserver_audit_level_total is not scraped.
type AuditCount struct {
	At                       Micros
	Events, Requests, Errors float64
}
