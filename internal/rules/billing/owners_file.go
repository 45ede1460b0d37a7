package billing

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ownersFile turns the rows of owners.file into one cluster's rules. It does so for each namespace that has usage,
// since the file may name all those of a fleet.
type ownersFile struct {
	*model.Owners
	cluster string
	// patterns are the file's, the one that spells out most first.
	patterns []string
	// days are the starts of those that its rows name, and cuts the same as a list.
	days  map[model.Date]model.Micros
	cuts  []model.Micros
	rules map[string][]*datedRule
}

func newOwnersFile(settings *model.Owners, cluster string, zone *time.Location) ownersFile {
	f := ownersFile{Owners: settings, cluster: cluster, days: map[model.Date]model.Micros{}, rules: map[string][]*datedRule{}}
	for namespace, rows := range f.Rows {
		if strings.ContainsAny(namespace, "*?") {
			f.patterns = append(f.patterns, namespace)
		}
		for i := range rows {
			for _, day := range [2]model.Date{rows[i].From, rows[i].Until} {
				if day != "" && f.days[day] == 0 && f.covers(&rows[i]) {
					f.days[day] = day.Start(zone)
					f.cuts = append(f.cuts, f.days[day])
				}
			}
		}
	}
	slices.SortFunc(f.patterns, narrowerFirst)
	return f
}

func (f *ownersFile) covers(row *model.OwnerRow) bool {
	return row.Cluster == "" || model.MatchGlob(row.Cluster, f.cluster)
}

// narrowerFirst orders patterns by how much they spell out, so that sorting the file changes nothing.
func narrowerFirst(a, b string) int {
	spelt := func(pattern string) int {
		return 2*len(pattern) - 3*strings.Count(pattern, "*") - strings.Count(pattern, "?")
	}
	return cmp.Or(spelt(cmp.Or(b, "*"))-spelt(cmp.Or(a, "*")), cmp.Compare(a, b))
}

// rulesFor lists those that match a namespace at some time, in the order in which they are tried.
func (f *ownersFile) rulesFor(namespace string) []*datedRule {
	rules := slices.Clip(f.rulesOf(namespace))
	for _, pattern := range f.patterns {
		if !model.IsBucket(namespace) && model.MatchGlob(pattern, namespace) {
			rules = append(rules, f.rulesOf(pattern)...)
		}
	}
	return rules
}

// rulesOf joins the rows of a name or pattern that share their cluster and first day. The latest to begin comes first.
func (f *ownersFile) rulesOf(name string) []*datedRule {
	rules, made := f.rules[name]
	if made || f.Rows[name] == nil {
		return rules
	}
	order := func(a, b model.OwnerRow) int {
		return cmp.Or(narrowerFirst(a.Cluster, b.Cluster), cmp.Compare(b.From, a.From))
	}
	rows := slices.DeleteFunc(slices.Clone(f.Rows[name]), func(row model.OwnerRow) bool { return !f.covers(&row) })
	slices.SortFunc(rows, func(a, b model.OwnerRow) int { return cmp.Or(order(a, b), cmp.Compare(a.Team, b.Team), a.Row-b.Row) })
	for len(rows) > 0 {
		end := 1
		for end < len(rows) && order(rows[0], rows[end]) == 0 {
			end++
		}
		rules, rows = append(rules, f.ruleOf(rows[:end])), rows[end:]
	}
	f.rules[name] = rules
	return rules
}

func (f *ownersFile) ruleOf(rows []model.OwnerRow) *datedRule {
	rule := &datedRule{
		applies: model.Interval{From: cmp.Or(f.days[rows[0].From], math.MinInt64), To: cmp.Or(f.days[rows[0].Until], math.MaxInt64)},
		owner:   &owner{teams: make([]teamSlice, len(rows))},
	}
	percentages, numbers := make([]*big.Int, len(rows)), make([]string, len(rows))
	for i, row := range rows {
		if percentages[i], numbers[i] = big.NewInt(1), fmt.Sprint(row.Row); row.Percent != nil {
			percentages[i] = row.Percent.Shift(16).BigInt()
		}
	}
	for i, part := range slicesOf(percentages) {
		rule.owner.teams[i] = teamSlice{rows[i].Team, rows[i].CostCenter, part}
	}
	rule.owner.reason = filepath.Base(f.File) + ", row " + strings.Join(numbers, " and ")
	return rule
}
