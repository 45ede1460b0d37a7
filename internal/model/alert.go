package model

import (
	"context"
	"time"
)

// Alert is something that people are told of, from when it began until it ended. Its JSON form is stored.
type Alert struct {
	// Key names the condition, which may come back in a later alert.
	Key  string    `json:"key"`
	Kind AlertKind `json:"kind"`
	// Teams are those whose own targets get it. With Private, no other target does.
	Teams   []string `json:"teams,omitempty"`
	Private bool     `json:"private,omitempty"`
	Cluster string   `json:"cluster,omitempty"`
	Month   Month    `json:"month,omitempty"`
	Caller  string   `json:"caller,omitempty"`
	Start   News     `json:"start"`
	// End has no time while the alert lasts, and no text if its end is no news.
	End News `json:"end,omitzero"`
	// Owed has an entry for each target that is to hear of it.
	Owed map[string]Delivery `json:"owed,omitempty"`
	// Version grows with each change.
	Version uint64 `json:"version"`
}

// News is the start or the end of an alert.
type News struct {
	At Micros `json:"at"`
	// State is a word for programs, such as "over" or "fixed".
	State string `json:"state,omitempty"`
	Text  string `json:"text,omitempty"`
}

// Open reports whether the alert still lasts.
func (a *Alert) Open() bool { return a.End.At == 0 }

// Delivery says when one target accepted an alert's start and its end.
type Delivery struct {
	Start Receipt `json:"start,omitzero"`
	End   Receipt `json:"end,omitzero"`
}

// Receipt is zero until a post has been accepted. Several alerts may share a post.
type Receipt struct {
	At   Micros `json:"at"`
	Post string `json:"post,omitempty"`
}

// TargetTrial is how a test message to one target went.
type TargetTrial struct {
	Address Address
	Team    string
	Err     error
}

// PayerLoad is one payer's load in one of several stretches of time.
type PayerLoad struct {
	Cluster string
	Payer
	// Caller and Call are set if they were asked for.
	Caller, Call string
	// Stretch is the index of the stretch.
	Stretch int
	Load
}

// Watching is a store's queries for `top`, the findings' history and alerts. Where a list of clusters is nil, it stands for all.
type Watching interface {
	// NewestRequest returns the time of the last request before an instant, or zero.
	NewestRequest(ctx context.Context, clusters []string, before Micros) (Micros, error)
	// CallLoads returns what each caller asked in a period, by steps of a length.
	CallLoads(ctx context.Context, clusters []string, period Interval, step Micros) ([]CallLoad, error)
	// PayerLoads sums usage over stretches of whole quarter-hours that do not overlap. Given a cluster, it keeps callers and calls apart.
	PayerLoads(ctx context.Context, cluster string, stretches []Interval) ([]PayerLoad, error)
	// LastVitals returns, for each cluster that was scraped in a period, the scrapes that begin and end the windows of
	// some lengths up to its last.
	LastVitals(ctx context.Context, period Interval, windows []Micros) (map[string][]Scrape, error)
	// LastHeard returns the end of each cluster's last minute with requests in a period, or of its hour if no more is known.
	LastHeard(ctx context.Context, period Interval) (map[string]Micros, error)
	// Streaming lists those of the clusters whose facts came in at least so many different minutes of the last two days.
	Streaming(ctx context.Context, clusters []string, minutes int) ([]string, error)
	// PricedMark changes whenever a month is priced anew.
	PricedMark(ctx context.Context, month Month) (int64, error)
	// ClosingMark changes whenever a month is closed.
	ClosingMark(ctx context.Context) (int64, error)

	// FindingRecords returns the findings of a cluster, or of all, that were open at some time in a period.
	FindingRecords(ctx context.Context, cluster string, period Interval) ([]FindingRecord, error)
	// SaveReview stores the records that changed when a cluster's requests were judged up to a time.
	SaveReview(ctx context.Context, cluster string, through Micros, changed []FindingRecord) error
	// Reviews says how far each cluster has been judged.
	Reviews(ctx context.Context) (map[string]Micros, error)

	// Alerts returns those that are open, or ended since a time.
	Alerts(ctx context.Context, since Micros) ([]Alert, error)
	SaveAlerts(ctx context.Context, alerts []Alert) error
	// ClaimLease stores that a process wants the lease on notifying, or with wanted false that it no longer does.
	ClaimLease(ctx context.Context, process uint64, wanted bool) error
	// LeaseClaims lists the processes that have said of late that they want it. It sees every claim completed before it.
	LeaseClaims(ctx context.Context, within time.Duration) ([]uint64, error)
}
