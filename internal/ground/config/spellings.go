package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Spelling is a name as one key spells it.
type Spelling struct{ Name, Key string }

// TeamNames lists each place that describes a team, or gives it something.
func TeamNames(config *model.Config) (names []Spelling) {
	for _, team := range slices.Sorted(maps.Keys(config.Teams)) {
		names = append(names, Spelling{team, join("teams", team)})
	}
	for i, rule := range config.Owners.Rules {
		key := fmt.Sprintf("owners.rules[%d]", i)
		names = append(names, Spelling{rule.Team, key + ".team"})
		for _, team := range slices.Sorted(maps.Keys(rule.Split)) {
			names = append(names, Spelling{team, join(key+".split", team)})
		}
	}
	for _, team := range slices.Sorted(maps.Keys(config.Teams)) {
		names = append(names, Spelling{config.Teams[team].Parent, join("teams", team) + ".parent"})
	}
	return append(names, namesInRows(&config.Owners, func(row *model.OwnerRow) string { return row.Team })...)
}

func namesInRows(owners *model.Owners, nameOf func(*model.OwnerRow) string) (names []Spelling) {
	found := map[string]bool{}
	for _, rows := range owners.Rows {
		for i := range rows {
			found[nameOf(&rows[i])] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		names = append(names, Spelling{name, ownersFileKey})
	}
	return names
}

// NotifiedTeams lists the teams that have a target of their own.
func NotifiedTeams(config *model.Config) (names []Spelling) {
	for i, target := range config.Notify {
		if target.Team != "" {
			names = append(names, Spelling{target.Team, fmt.Sprintf("notify[%d].team", i)})
		}
	}
	return names
}

// ClusterNames lists each place that names a cluster to apply to, or has a pattern for some.
func ClusterNames(config *model.Config) (names []Spelling) {
	for _, cluster := range slices.Sorted(maps.Keys(config.Clusters)) {
		names = append(names, Spelling{cluster, join("clusters", cluster)})
	}
	for i, rule := range config.Owners.Rules {
		names = append(names, Spelling{rule.Cluster, fmt.Sprintf("owners.rules[%d].cluster", i)})
	}
	for i, mute := range config.Findings.Mute {
		names = append(names, Spelling{mute.Cluster, fmt.Sprintf("findings.mute[%d].cluster", i)})
	}
	return append(names, namesInRows(&config.Owners, func(row *model.OwnerRow) string { return row.Cluster })...)
}

func sourceClusters(config *model.Config) (names []Spelling) {
	for i, source := range config.Sources {
		names = append(names, Spelling{source.Cluster, fmt.Sprintf("sources[%d].cluster", i)})
	}
	return names
}

func costCenters(config *model.Config) (names []Spelling) {
	for _, team := range slices.Sorted(maps.Keys(config.Teams)) {
		names = append(names, Spelling{config.Teams[team].CostCenter, join("teams", team) + ".cost_center"})
	}
	return names
}

// CaseClashes warns of each name that differs from an earlier one only in letter case.
func CaseClashes(kind string, names []Spelling) []model.KeyError {
	var w warnings
	first := map[string]Spelling{}
	for _, name := range names {
		if other, seen := first[strings.ToLower(name.Name)]; !seen {
			first[strings.ToLower(name.Name)] = name
		} else if other.Name != name.Name {
			w.add(name.Key, "%.100q and %.100q (%s) differ only in letter case, and count as two %ss", name.Name, other.Name, other.Key, kind)
		}
	}
	return w
}
