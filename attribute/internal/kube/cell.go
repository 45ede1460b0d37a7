package kube

import (
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// The scopes of lists and watches in the apiserver's metrics.
const (
	NamespaceScope = "namespace"
	ClusterScope   = "cluster"
)

func metricVerb(auditVerb string) string {
	switch auditVerb {
	case "create":
		return "POST"
	case "update":
		return "PUT"
	case "deletecollection":
		return "DELETE"
	}
	return strings.ToUpper(auditVerb)
}

// CanonicalCell merges the metric's cells that an audit event cannot tell apart.
// It reports false for a cell whose requests cannot be matched with the log's.
func CanonicalCell(cell model.Cell) (model.Cell, bool) {
	if cell.Resource == "" {
		path := strings.Trim(cell.Subresource, "/")
		switch root, _, _ := strings.Cut(path, "/"); {
		case cell.Verb != "GET":
		case root == "healthz", root == "livez", root == "readyz":
			return model.Cell{Verb: "GET", Subresource: root}, true
		case path == "version", path == "api", path == "apis":
			return model.Cell{Verb: "GET", Subresource: path}, true
		}
		return model.Cell{}, false
	}
	switch cell.Verb {
	case "LIST", "WATCH":
		if cell.Scope != ClusterScope {
			cell.Scope = NamespaceScope
		}
		return cell, true
	case "APPLY":
		cell.Verb = "PATCH"
	case "DELETECOLLECTION":
		cell.Verb = "DELETE"
	}
	cell.Scope = ""
	call := CallOf(cell)
	// A CONNECT is counted when it closes, which may be hours after the log's slot.
	return cell, call.Verb != "" && OperationOf(&call).Cell.Verb != ""
}

// CallOf returns a call that a canonical cell counts.
func CallOf(cell model.Cell) model.Call {
	if cell.Resource == "" {
		return model.Call{Verb: "get", Path: "/" + cell.Subresource}
	}
	call := model.Call{Group: cell.Group, Resource: cell.Resource, Subresource: cell.Subresource}
	for _, verb := range [...]string{"get", "list", "watch", "create", "update", "patch", "delete"} {
		if metricVerb(verb) == cell.Verb {
			call.Verb = verb
			break
		}
	}
	return call
}

// Outcome is how far a request came.
type Outcome uint8

// The outcomes of a request.
const (
	Succeeded Outcome = iota
	Failed
	// Refused is a failure before the handler, which the size metrics do not see.
	Refused
)

// OutcomeOf classifies a status code. Logs that leave the code out do so for successes.
func OutcomeOf(code uint16) Outcome {
	switch {
	case code < 300:
		return Succeeded
	case code == 401, code == 403, code == 429:
		return Refused
	}
	return Failed
}
