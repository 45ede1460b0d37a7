package billing

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Label is the value that a namespace's owner label has from an instant on. The first also holds for all earlier time.
type Label struct {
	From model.Micros
	// Key is the one of the owner labels that has the Value.
	Key, Value string
}

// owner is the team or teams that pay for something, and why they do.
type owner struct {
	reason string
	teams  []teamSlice
}

type teamSlice struct {
	// costCenter is empty for the team's own.
	team, costCenter string
	slice
}

type datedRule struct {
	*model.OwnerRule
	applies model.Interval
	owner   *owner
}

// owners finds the owner of a payer in one cluster at any time.
type owners struct {
	config *model.Config
	labels map[string][]Label
	// rules are in the order in which they are tried.
	rules []datedRule
	// candidates caches the rules that match a payer at some time.
	candidates map[model.Payer][]*datedRule
	soleOwners map[[2]string]*owner
	file       ownersFile
}

func newOwners(terms *Terms, zone *time.Location) *owners {
	o := &owners{config: terms.Config, labels: terms.Labels, candidates: map[model.Payer][]*datedRule{}, soleOwners: map[[2]string]*owner{}}
	var others []datedRule
	for i := range terms.Config.Owners.Rules {
		rule := datedRule{OwnerRule: &terms.Config.Owners.Rules[i], applies: model.Interval{From: math.MinInt64, To: math.MaxInt64}}
		if rule.From != "" {
			rule.applies.From = rule.From.Start(zone)
		}
		if rule.Until != "" {
			rule.applies.To = rule.Until.Start(zone)
		}
		if rule.Cluster != "" && !model.MatchGlob(rule.Cluster, terms.Cluster) {
			continue
		}
		rule.owner = &owner{reason: describeRule(i, rule.OwnerRule), teams: teamsOf(rule.OwnerRule)}
		if rule.Personal() {
			o.rules = append(o.rules, rule)
		} else {
			others = append(others, rule)
		}
	}
	o.rules, o.file = append(o.rules, others...), newOwnersFile(&terms.Config.Owners, terms.Cluster, zone)
	return o
}

func teamsOf(rule *model.OwnerRule) []teamSlice {
	if rule.Team != "" {
		return []teamSlice{{team: rule.Team, slice: wholeSlice()}}
	}
	var teams []teamSlice
	var percentages []*big.Int
	for _, team := range slices.Sorted(maps.Keys(rule.Split)) {
		if percent := rule.Split[team].Shift(16).BigInt(); percent.Sign() > 0 {
			teams, percentages = append(teams, teamSlice{team: team}), append(percentages, percent)
		}
	}
	for i, part := range slicesOf(percentages) {
		teams[i].slice = part
	}
	return teams
}

func describeRule(index int, rule *model.OwnerRule) string {
	var conditions []string
	for _, condition := range [][2]string{
		{"user", rule.User}, {"group", rule.Group}, {"namespace", rule.Namespace}, {"cluster", rule.Cluster},
		{"from", string(rule.From)}, {"until", string(rule.Until)},
	} {
		if condition[1] != "" {
			conditions = append(conditions, condition[0]+": "+condition[1])
		}
	}
	return fmt.Sprintf("owners.rules[%d] {%s}", index, strings.Join(conditions, ", "))
}

func (o *owners) personal() bool { return len(o.rules) > 0 && o.rules[0].Personal() }

func (o *owners) find(payer model.Payer, at model.Micros) *owner {
	candidates, known := o.candidates[payer]
	if !known {
		for i := range o.rules {
			if o.rules[i].Matches(payer) {
				candidates = append(candidates, &o.rules[i])
			}
		}
		candidates = append(candidates, o.file.rulesFor(payer.Namespace)...)
		o.candidates[payer] = candidates
	}
	for _, rule := range candidates {
		if rule.applies.Contains(at) {
			return rule.owner
		}
	}
	if model.IsBucket(payer.Namespace) {
		return o.sole(payer.Namespace, "no rule names this bucket")
	}
	if label := o.label(payer.Namespace, at); label.Value != "" {
		return o.sole(label.Value, "namespace label "+label.Key)
	}
	return o.sole(model.Unassigned, "no rule or label")
}

// label returns a namespace's owner label. A change applies from the start of its quarter-hour.
func (o *owners) label(namespace string, at model.Micros) (held Label) {
	for i, label := range o.labels[namespace] {
		if i > 0 && label.From.Floor(model.Quarter) > at {
			break
		}
		held = label
	}
	return held
}

func (o *owners) sole(team, reason string) *owner {
	key := [2]string{team, reason}
	if o.soleOwners[key] == nil {
		o.soleOwners[key] = &owner{reason: reason, teams: []teamSlice{{team: team, slice: wholeSlice()}}}
	}
	return o.soleOwners[key]
}

// cut makes a query keep apart all usage whose owners can differ.
func (o *owners) cut(query *model.UsageQuery) {
	query.ByNamespace, query.BySubject = true, query.BySubject || o.personal()
	for i := range o.rules {
		query.Cuts = append(query.Cuts, o.rules[i].applies.From, o.rules[i].applies.To)
	}
	query.Cuts = cutsInside(query.Period, append(query.Cuts, o.file.cuts...))
	query.NamespaceCuts = map[string][]model.Micros{}
	for namespace, labels := range o.labels {
		var changes []model.Micros
		for i := 1; i < len(labels); i++ {
			if labels[i].Value != labels[i-1].Value {
				changes = append(changes, labels[i].From.Floor(model.Quarter))
			}
		}
		if changes = cutsInside(query.Period, changes); len(changes) > 0 {
			query.NamespaceCuts[namespace] = changes
		}
	}
}

func cutsInside(period model.Interval, cuts []model.Micros) []model.Micros {
	cuts = slices.DeleteFunc(cuts, func(cut model.Micros) bool { return cut <= period.From || cut >= period.To })
	slices.Sort(cuts)
	return slices.Compact(cuts)
}
