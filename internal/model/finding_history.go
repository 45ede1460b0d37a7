package model

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ID stays the same for as long as a caller keeps the habit.
func (f *Finding) ID() string {
	sum := sha256.Sum256([]byte(strings.Join([]string{f.Cluster, string(f.Kind), f.User, f.Impersonated, f.Namespace, f.Verb, f.Resource}, "\x00")))
	return fmt.Sprintf("%x", sum[:6])
}

// FindingRecord is a finding from when it was first seen until it was fixed, with the figures of its last sighting.
// One that comes back gets a new record.
type FindingRecord struct {
	Finding
	// Fixed says that it ended at LastSeen, which saves Saving a month.
	Fixed bool
}

// HistoryQuery asks for the findings on record.
type HistoryQuery struct {
	// Cluster is empty for all.
	Cluster string
	// Period keeps those that were seen in it, or were open then. A bound that is zero is open.
	Period Interval
	// Filter may name teams, namespaces and users.
	Filter Filter
}

// FindingHistory answers a HistoryQuery.
type FindingHistory struct {
	// Rows has the open findings first, the dearest leading, and then the fixed ones, the latest leading.
	Rows []FindingRecord
}

// FindingSettings is the `findings` section.
type FindingSettings struct {
	Mute []Mute `json:"mute,omitempty"`
}

// Mute accepts the findings that meet all its conditions. In Cluster, User, Namespace and Resource, * stands for any text.
type Mute struct {
	ID        string      `json:"id,omitempty"`
	Kind      FindingKind `json:"kind,omitempty"`
	Cluster   string      `json:"cluster,omitempty"`
	User      string      `json:"user,omitempty"`
	Namespace string      `json:"namespace,omitempty"`
	Resource  string      `json:"resource,omitempty"`
	// Until is the first day on which it no longer applies.
	Until  Date   `json:"until,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// FindingKinds lists the kinds that package advise detects.
func FindingKinds() []FindingKind {
	return []FindingKind{
		"list-polling", "cluster-wide-list", "wasteful-scan", "hot-get", "error-loop", "watch-restarts", "write-churn",
		"json-client", "deprecated-api", "forged-user-agent", "thundering-herd", LoadJumpFinding,
	}
}

// LoadJumpFinding is an event, and no habit that could be fixed.
const LoadJumpFinding FindingKind = "load-jump"

// Check finds a mute that cannot work.
func (m *Mute) Check() error {
	switch {
	case m.Reason == "":
		return &KeyError{"reason", "say why the finding is accepted: it is shown beside it"}
	case *m == Mute{Until: m.Until, Reason: m.Reason}:
		return &KeyError{"id", "this would mute every finding: give an id, kind, cluster, user, namespace or resource"}
	case m.Kind != "" && !slices.Contains(FindingKinds(), m.Kind):
		return &KeyError{"kind", fmt.Sprintf("%.70q is none of %v", m.Kind, FindingKinds())}
	}
	return nil
}

// MuteReason is why a finding is muted at a time, or empty if it is not.
func (c *Config) MuteReason(f *Finding, now Micros) string {
	matches := func(glob, name string) bool { return glob == "" || MatchGlob(glob, name) }
	for _, m := range c.Findings.Mute {
		if (m.Kind == "" || m.Kind == f.Kind) && matches(m.Cluster, f.Cluster) && matches(m.Namespace, f.Namespace) && matches(m.Resource, f.Resource) &&
			(m.User == "" || MatchUser(m.User, strings.Join(f.names(), "\n"))) && (m.ID == "" || strings.EqualFold(m.ID, f.ID())) {
			// A configuration with a bad zone is refused when it is read.
			if zone, _ := c.Location(); m.Until == "" || now < m.Until.Start(cmp.Or(zone, time.UTC)) {
				return m.Reason
			}
		}
	}
	return ""
}
