package model

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// FindingKind names a wasteful or suspect way to use the API.
type FindingKind string

// By default, findings look at the newest day, which holds the nightly jobs. In a busy cluster most callers
// are judged by less, so that the answer is quick.
const (
	DefaultFindingsWindow   = Day
	DefaultFindingsRequests = 120_000
	// QuickFindingsRequests is how many a page can have judged while its reader waits.
	QuickFindingsRequests = 1_000_000
)

// FindingsQuery asks for findings.
type FindingsQuery struct {
	// Cluster is empty for all.
	Cluster string
	// Period bounds the requests to look at. A bound that is zero is open.
	Period Interval
	// Window, unless zero, keeps only that much of each cluster's newest data in the period.
	Window Micros
	// Requests, unless zero, has most callers judged by the newest quarter-hours that hold so many, or by half an hour.
	// Those who did much more before are still judged by the whole window.
	Requests int64
	// Reach, unless zero, lengthens Window until it holds so many requests. A period that holds fewer is judged
	// whole, whatever Window and Requests say.
	Reach int64
	// Bill, if set, is each cluster's monthly bill, in place of the configured one.
	Bill *Money
}

// Finding is one thing that one caller should change.
type Finding struct {
	Kind    FindingKind
	Cluster string
	// User is who authenticated, and Impersonated is whom it acted as. Caller is the one of them that pays. All are stable names.
	User, Impersonated, Caller string
	// LoggedUser and LoggedImpersonated are those of its newest request.
	LoggedUser, LoggedImpersonated string
	Component, Client              string
	// Namespace is the one charged, and Teams are those that pay for the caller there.
	Namespace string
	Teams     []string
	// TeamParts is the part of the cost that each of several Teams pays, from 0 to 1.
	TeamParts map[string]float64
	// Verb and Resource are empty if the finding is about all that the caller does.
	Verb, Resource       string
	Title, Evidence, Fix string
	// Noisy marks load that a FlowSchema can contain.
	Noisy bool
	// Requests and Bytes were observed in the window. Each page of a list is a request, and Lists counts it whole.
	Requests, Lists, Bytes int64
	// Cost is for a month at the window's rate, and Saving is the part of it that the fix should remove.
	Cost, Saving Money
	// Currency is that of the cluster's month, which may have been closed in another than today's.
	Currency Currency
	// LogBytes is the audit log that the fix should remove in a month. LogSaving is the part of Saving that this
	// takes off the provider's invoice. The rest of a split bill only moves to other teams.
	LogBytes  int64
	LogSaving Money
	// Share and SavingShare are the same as parts of the cluster's bill, from 0 to 1. They need no bill.
	Share, SavingShare float64
	// Priced is false if the cluster has neither a bill nor rates.
	Priced bool
	// FirstSeen and LastSeen are the times of its first and last requests that are known.
	FirstSeen, LastSeen Micros
	// Muted is the reason for which the configuration accepts it, if it does.
	Muted string
}

// Findings answers a FindingsQuery.
type Findings struct {
	// Rows are sorted by cost, then by share, highest first.
	Rows []Finding
	// Muted are left out of Rows.
	Muted []Finding
	// Currency is the one that all rows share, or else the configured one.
	Currency Currency
	// Windows says what was looked at. It is empty if there were no requests.
	Windows []Extent
	// Shortened is set if the query's Requests or Reach had most callers judged by part of the time.
	Shortened bool
}

// Keep returns a copy with the findings of some kinds, or of all for none, whose team, namespace and user pass a filter.
func (found Findings) Keep(kinds []FindingKind, filter Filter) Findings {
	dropped := func(f Finding) bool { return !f.Passes(filter) || len(kinds) > 0 && !slices.Contains(kinds, f.Kind) }
	found.Rows, found.Muted = slices.DeleteFunc(slices.Clone(found.Rows), dropped), slices.DeleteFunc(slices.Clone(found.Muted), dropped)
	for _, rows := range [][]Finding{found.Rows, found.Muted} {
		for i := range rows {
			rows[i].KeepPartOf(filter)
		}
	}
	return found
}

// Passes reports whether a filter keeps the finding's team, namespace and user.
func (f *Finding) Passes(filter Filter) bool {
	// A name may be typed in any spelling that a rule would match.
	keeps := func(dimension Dimension, own string, others ...string) bool {
		names := strings.Join(append(others, own), "\n")
		return filter.Keeps(dimension, own) || slices.ContainsFunc(filter[dimension], func(typed string) bool { return MatchUser(typed, names) })
	}
	return keeps(DimUser, f.User, f.names()...) && keeps(DimCaller, f.Caller) && filter.KeepsATeam(f.Teams) && filter.Keeps(DimNamespace, f.Namespace)
}

func (f *Finding) names() []string {
	return slices.DeleteFunc([]string{f.User, f.Impersonated, f.LoggedUser, f.LoggedImpersonated}, func(name string) bool { return name == "" })
}

// KeepsATeam reports whether the filter names no team, or one of these.
func (f Filter) KeepsATeam(teams []string) bool {
	_, byTeam := f[DimTeam]
	return !byTeam || slices.ContainsFunc(teams, func(team string) bool { return f.Keeps(DimTeam, team) })
}

// KeepPartOf cuts a shared finding's amounts down to what the teams that a filter keeps pay.
func (f *Finding) KeepPartOf(filter Filter) {
	kept, part := map[string]float64{}, 0.0
	for _, team := range f.Teams {
		if own, pays := f.TeamParts[team]; pays && filter.Keeps(DimTeam, team) {
			kept[team], part = own, part+own
		}
	}
	if len(kept) == len(f.TeamParts) {
		return
	}
	for team := range kept {
		kept[team] /= cmp.Or(part, 1)
	}
	f.TeamParts, f.Share, f.SavingShare = kept, f.Share*part, f.SavingShare*part
	f.LogBytes, f.LogSaving = int64(float64(f.LogBytes)*part), Money(math.Round(float64(f.LogSaving)*part))
	f.Cost, f.Saving = Money(math.Round(float64(f.Cost)*part)), Money(math.Round(float64(f.Saving)*part))
}
