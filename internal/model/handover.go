package model

import "strings"

// Handover is a namespace's change of owner.
type Handover struct {
	Cluster, Namespace string
	At                 Micros
	// From and To are the teams. Either is empty for a viewer who may see none of them.
	From, To []string
}

// Text words it.
func (h Handover) Text() string {
	from, to := strings.Join(h.From, " and "), strings.Join(h.To, " and ")
	switch {
	case from == "":
		return h.Namespace + " came from another team"
	case to == "":
		return h.Namespace + " went to another team"
	case from == to:
		return h.Namespace + " is shared differently"
	}
	return h.Namespace + " went from " + from + " to " + to
}
