package advise

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Seen is what a cluster's data holds for settings to match.
type Seen struct {
	Cluster string
	// Payers are those of all its usage, whose last day is Until.
	Payers []model.Payer
	Until  model.Date
	// Callers are those of the last day that has requests.
	Callers []SeenCaller
	// Labels are each namespace's newest.
	Labels map[string]map[string]string
}

// Unmatched warns of the settings that have matched nothing, and of names that the data spells in another case.
// It says nothing of a cluster or a time that has no data yet.
func Unmatched(settings *model.Config, seen []Seen) (warnings []model.KeyError) {
	if len(seen) == 0 {
		return nil
	}
	warn := func(key, problem string) {
		if problem != "" {
			warnings = append(warnings, model.KeyError{Key: key, Problem: problem})
		}
	}
	for _, name := range config.ClusterNames(settings) {
		warn(name.Key, unmatchedCluster(settings, name, seen))
	}
	for i := range settings.Owners.Rules {
		warn(fmt.Sprintf("owners.rules[%d]", i), unmatchedRule(&settings.Owners.Rules[i], seen))
	}
	users := usersOf(seen)
	for i, pattern := range settings.Shared {
		warn(fmt.Sprintf("shared[%d]", i), unmatchedCaller(pattern, users, config.SharedPresets()))
	}
	for i, pattern := range settings.Proxies {
		warn(fmt.Sprintf("proxies[%d]", i), unmatchedCaller(pattern, users, config.ProxyPresets()))
	}
	for i, pattern := range settings.Callers {
		warn(fmt.Sprintf("callers[%d].match", i), unmatchedCaller(pattern.Match, users, nil))
	}
	return append(warnings, unmatchedTeams(settings, seen)...)
}

func unmatchedCluster(settings *model.Config, name config.Spelling, seen []Seen) string {
	var other string
	for _, s := range seen {
		if name.Name == "" || model.MatchGlob(name.Name, s.Cluster) {
			return ""
		}
		if model.MatchGlob(strings.ToLower(name.Name), strings.ToLower(s.Cluster)) {
			other = s.Cluster
		}
	}
	if other != "" {
		return fmt.Sprintf("%q does not apply to the cluster %q, which differs in letter case", name.Name, other)
	}
	for configured := range settings.Clusters {
		if model.MatchGlob(name.Name, configured) || model.MatchGlob(configured, name.Name) {
			return ""
		}
	}
	return fmt.Sprintf("%q matches no cluster: `kubetoll report --by cluster` lists them", name.Name)
}

func unmatchedRule(rule *model.OwnerRule, seen []Seen) string {
	// Some buckets have a cost and no usage, and each may well be empty.
	if !rule.Personal() && (rule.Namespace == "" || model.IsBucket(rule.Namespace)) {
		return ""
	}
	seen = slices.DeleteFunc(slices.Clone(seen), func(s Seen) bool {
		return rule.Cluster != "" && !model.MatchGlob(rule.Cluster, s.Cluster) || rule.From > s.Until
	})
	if len(seen) == 0 || slices.ContainsFunc(seen, func(s Seen) bool { return slices.ContainsFunc(s.Payers, rule.Matches) }) {
		return ""
	}
	const problem = "it has matched nothing"
	if !rule.Personal() {
		return fmt.Sprintf("%s: no namespace like %q has usage", problem, rule.Namespace)
	}
	pattern := rule.User
	if pattern == "" {
		pattern = "group:" + rule.Group
	}
	users := usersOf(seen)
	if at := slices.IndexFunc(users, func(u seenUser) bool { return u.matches(pattern) && u.Kind == model.PersonCaller }); at >= 0 {
		return fmt.Sprintf("%s, though %s has called: see to its other conditions, and to proxies if that user is impersonated", problem, users[at].Name)
	}
	if at := slices.IndexFunc(users, func(u seenUser) bool { return u.matches(pattern) }); at >= 0 {
		return fmt.Sprintf("%s: user and group rules are for people, and %s is charged as a %s caller", problem, users[at].Name, users[at].Kind)
	}
	return problem + ": " + hintFor(pattern, users)
}

func unmatchedCaller(pattern string, users []seenUser, presets config.Presets) string {
	// A preset covers what may not be installed. Nodes and the core components are not among the users.
	if len(users) == 0 || presets.Holds(pattern) || strings.HasPrefix(pattern, "system:node:") || strings.HasPrefix(pattern, "system:kube-") ||
		slices.ContainsFunc(users, func(u seenUser) bool { return u.matches(pattern) }) {
		return ""
	}
	hint := hintFor(pattern, users)
	if presets[pattern] != nil {
		hint = "for the preset, write preset:" + pattern
	}
	return fmt.Sprintf("%q matches no caller in the last day of requests: %s", pattern, hint)
}

// hintFor names a user or group that a pattern would match but for letter case or a prefix.
func hintFor(pattern string, users []seenUser) string {
	glob, overGroups := strings.CutPrefix(pattern, "group:")
	glob = strings.ToLower(glob)
	for _, user := range users {
		names := strings.Split(user.Names, "\n")
		if overGroups {
			names = user.groups
		}
		for _, name := range names {
			for _, prefix := range []string{"", "*:", "*#", "*/"} {
				if name != "" && model.MatchGlob(prefix+glob, strings.ToLower(name)) {
					return fmt.Sprintf("the log has %q", name)
				}
			}
		}
	}
	if overGroups {
		return "the column groups of the view requests shows what the log has"
	}
	return "`kubetoll report --by caller` lists the names"
}

type seenUser struct {
	*model.CallerClass
	groups []string
}

func (u seenUser) matches(pattern string) bool { return model.MatchCaller(pattern, u.Names, u.groups) }

func usersOf(seen []Seen) (users []seenUser) {
	for _, s := range seen {
		for i := range s.Callers {
			caller := &s.Callers[i]
			if users = append(users, seenUser{&caller.Own, caller.Groups}); caller.Impersonated != "" {
				users = append(users, seenUser{&caller.As, caller.ImpersonatedGroups})
			}
		}
	}
	return users
}

// unmatchedTeams compares the owner label, and the teams that it names, with the settings and with each other.
func unmatchedTeams(settings *model.Config, seen []Seen) (warnings []model.KeyError) {
	keys, teams := map[string]bool{}, map[string]bool{}
	wanted := strings.Split(settings.Owners.Label, ",")
	for _, s := range seen {
		for _, labels := range s.Labels {
			for key, value := range labels {
				if keys[key] = true; slices.Contains(wanted, key) {
					teams[value] = true
				}
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if at := slices.IndexFunc(wanted, func(label string) bool { return strings.EqualFold(label, key) }); at >= 0 && !slices.Contains(wanted, key) {
			warnings = append(warnings, model.KeyError{Key: "owners.label", Problem: fmt.Sprintf("%q does not read the label %q, which differs in letter case", wanted[at], key)})
		}
	}
	var names []config.Spelling
	for _, team := range slices.Sorted(maps.Keys(teams)) {
		names = append(names, config.Spelling{Name: team, Key: "owners.label"})
	}
	labelled := func(name config.Spelling) bool { return teams[name.Name] }
	names = append(names, slices.DeleteFunc(config.TeamNames(settings), labelled)...)
	notified := slices.DeleteFunc(config.NotifiedTeams(settings), labelled)
	for _, target := range notified {
		if !model.IsBucket(target.Name) && !slices.ContainsFunc(names, func(name config.Spelling) bool { return strings.EqualFold(name.Name, target.Name) }) {
			warnings = append(warnings, model.KeyError{Key: target.Key, Problem: fmt.Sprintf("%q is no team, so this target gets nothing: `kubetoll report --by team` lists them", target.Name)})
		}
	}
	return append(warnings, config.CaseClashes("team", append(names, notified...))...)
}
