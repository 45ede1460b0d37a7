package kube

import (
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Selection is how a list or watch narrows its objects.
type Selection uint8

// The kinds of selection, from the widest.
const (
	Everything Selection = iota
	// Most leaves out some objects, as the scheduler leaves out finished pods.
	Most
	Some
	OneNode
	OneObject
)

// SelectionOf classifies a request's selectors.
func SelectionOf(request *model.Request) Selection {
	switch {
	case request.Name != "":
		return OneObject
	case request.LabelSelector == "" && request.FieldSelector == "":
		return Everything
	case SelectedValue(request.FieldSelector, "spec.nodeName") != "":
		return OneNode
	case keepsMost(request.LabelSelector) && keepsMost(request.FieldSelector):
		return Most
	}
	return Some
}

func keepsMost(selector string) bool {
	for term := range strings.SplitSeq(selector, ",") {
		excludes := strings.Contains(term, "!") || strings.Contains(term, " notin ")
		// The values of a set follow its key as terms of their own.
		inSet := strings.Contains(selector, " notin ") && !strings.ContainsAny(term, "= ")
		if term != "" && !inSet && (term == "status.phase!=Running" || !excludes && SelectedValue(term, "status.phase") != "Running") {
			return false
		}
	}
	return true
}

// SelectedValue is the value that a selector requires of a key, or empty.
func SelectedValue(selector, key string) string {
	for term := range strings.SplitSeq(selector, ",") {
		if left, value, ok := strings.Cut(term, "="); ok && left == key {
			return strings.TrimPrefix(value, "=")
		}
	}
	return ""
}

// SelectsRarities reports whether a selector asks for pods that are not running or not placed, of which a healthy
// cluster has few or none, or for one object's events.
func SelectsRarities(selector string) bool {
	for term := range strings.SplitSeq(selector, ",") {
		key, value, _ := strings.Cut(term, "=")
		switch value = strings.TrimPrefix(value, "="); key {
		case "status.phase", "status.phase!":
			if (value == "Running") == (key == "status.phase!") {
				return true
			}
		case "spec.nodeName":
			return value == ""
		case "involvedObject.name", "involvedObject.uid", "regarding.name", "regarding.uid":
			return true
		}
	}
	return false
}

// Requirement is a value that a selector requires.
type Requirement struct{ Key, Value string }

// Requirements lists a selector's.
func Requirements(selector string) []Requirement {
	var required []Requirement
	for term := range strings.SplitSeq(selector, ",") {
		key, value, _ := strings.Cut(term, "=")
		if value = strings.TrimPrefix(value, "="); value != "" && !strings.HasSuffix(key, "!") && key != "status.phase" {
			required = append(required, Requirement{key, value})
		}
	}
	return required
}

// Chance is how likely a Family of objects is to meet the requirement, going by its name and namespace.
// Labels are not logged, but a workload's name is often the value of one. Zero means that nothing hints at it.
func (r Requirement) Chance(namespace, family string) float64 {
	const shortestHash = 8
	parent, suffix := CutSuffix(family)
	switch {
	case r.Key == "metadata.namespace" && r.Value == namespace:
		return 1
	case r.Value == family, len(suffix) >= shortestHash && (r.Value == parent || r.Value == suffix):
		return 0.9
	case strings.HasPrefix(family, helmRelease) && (r.Value == "helm" || r.Value == "helm.sh/release.v1" || r.Key == "name" && hasWord(family, r.Value)):
		return 0.9
	case r.Value == namespace:
		return 0.6
	case hasWord(family, r.Value): // Any pod may have "app" in its name.
		return 0.2
	}
	return 0
}

// hasWord reports whether word is in name with no letter or digit on either side.
func hasWord(name, word string) bool {
	before, after, found := strings.Cut(name, word)
	separates := func(c byte) bool { return c == '-' || c == '.' }
	return found && (before == "" || separates(before[len(before)-1])) && (after == "" || separates(after[0]))
}
