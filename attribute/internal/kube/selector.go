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
	case request.FieldSelector != "status.phase!=Running" &&
		onlyExcludes(request.LabelSelector) && onlyExcludes(request.FieldSelector):
		return Most
	}
	return Some
}

func onlyExcludes(selector string) bool {
	for term := range strings.SplitSeq(selector, ",") {
		if term != "" && !strings.Contains(term, "!") && !strings.Contains(term, " notin ") && term != "status.phase=Running" {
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

// SelectedValues lists the values that a selector requires.
func SelectedValues(selector string) []string {
	var values []string
	for term := range strings.SplitSeq(selector, ",") {
		key, value, _ := strings.Cut(term, "=")
		if value = strings.TrimPrefix(value, "="); value != "" && !strings.HasSuffix(key, "!") {
			values = append(values, value)
		}
	}
	return values
}
