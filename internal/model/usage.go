package model

import "slices"

// The buckets for what no namespace owns.
const (
	Platform   = "(platform)"
	Unassigned = "(unassigned)"
	Unlogged   = "(unlogged)"
	Unmetered  = "(unmetered)"
	Idle       = "(idle)"
	Anonymous  = "(anonymous)"
)

// OneRequest is a whole request in Quantities.Requests. Shared requests are split in millionths.
const OneRequest = 1_000_000

// Evidence is how a figure of bytes or CPU is known. CPU is never measured for a single request.
type Evidence string

// The kinds of evidence, best first.
const (
	Measured   Evidence = "measured"
	Calibrated Evidence = "calibrated"
	Modelled   Evidence = "modelled"
)

// Payer is what owner rules are matched against.
type Payer struct {
	// Namespace is the namespace charged, or a bucket.
	Namespace string
	// Subject is set for a person or other external identity, whose own rules come before the namespace's.
	// It holds the logged name, the stable one and the cloud's, each ended by a line feed. The first release stored the bare logged name.
	Subject string
	// Groups are the subject's, sorted and joined by line feeds.
	Groups string
}

// Usage is what one caller used for one payer in one UTC quarter-hour.
type Usage struct {
	Quarter Micros
	Payer
	Component, User, Client string
	Verb, Resource          string
	TargetNamespace, Cause  string
	Evidence                Evidence
	// Caller is the stable name of whoever pays. Empty means User.
	Caller string
	Quantities
}

// Rules are the settings that decide who pays. Usage is recomputed when they change.
type Rules struct {
	// Shared and Proxies hold globs over user names, or over groups after "group:".
	Shared, Proxies []string
	// Callers are tried in order, before the built-in names.
	Callers []CallerName
}

// Equal reports whether both give the same usage.
func (r Rules) Equal(other Rules) bool {
	return slices.Equal(r.Shared, other.Shared) && slices.Equal(r.Proxies, other.Proxies) && slices.Equal(r.Callers, other.Callers)
}

// Summary is what one run passes on to later ones. Only package attribute reads its bytes.
type Summary struct {
	Interval
	Data []byte
}
