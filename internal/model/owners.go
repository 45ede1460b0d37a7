package model

import (
	"maps"
	"strings"

	"github.com/shopspring/decimal"
)

// OwnerRow gives a namespace, or a part of it, to a team.
type OwnerRow struct {
	// Row is its number in the file.
	Row  int    `json:"row"`
	Team string `json:"team"`
	// CostCenter is set only where it is not the team's.
	CostCenter string `json:"cost_center,omitempty"`
	// Percent is nil for the whole. The parts of one namespace have the same cluster and dates.
	Percent *decimal.Decimal `json:"percent,omitempty"`
	Cluster string           `json:"cluster,omitempty"`
	From    Date             `json:"from,omitempty"`
	Until   Date             `json:"until,omitempty"`
}

// LabelOf returns the first of the owner labels that a namespace has, and its value.
func (o *Owners) LabelOf(labels map[string]string) (key, team string) {
	for key := range strings.SplitSeq(o.Label, ",") {
		if team := labels[key]; team != "" {
			return key, team
		}
	}
	return "", ""
}

// In returns the owners without the rows of other clusters.
func (o Owners) In(cluster string) Owners {
	all := o.Rows
	o.Rows = make(map[string][]OwnerRow, len(all))
	for namespace, rows := range all {
		for _, row := range rows {
			if row.Cluster == "" || MatchGlob(row.Cluster, cluster) {
				o.Rows[namespace] = append(o.Rows[namespace], row)
			}
		}
	}
	if len(o.Rows) == 0 {
		o.Rows = nil
	}
	return o
}

// TrimmedTo keeps a statement small, since one file may name all the namespaces of a fleet.
func (o Owners) TrimmedTo(namespaces []string) Owners {
	all := o.Rows
	if all == nil {
		return o
	}
	o.Rows, o.Trimmed = make(map[string][]OwnerRow, len(namespaces)), true
	for name, rows := range all {
		if strings.ContainsAny(name, "*?") || IsBucket(name) {
			o.Rows[name] = rows
		}
	}
	for _, namespace := range namespaces {
		o.Rows[namespace] = all[namespace]
	}
	return o
}

// FilledFrom gives today's rows to the namespaces that had no usage when the rows were trimmed, which late data may bring.
func (o Owners) FilledFrom(today Owners) Owners {
	if o.Trimmed {
		kept := o.Rows
		o.Rows = maps.Clone(kept)
		for name, rows := range today.Rows {
			if _, known := kept[name]; !known && !strings.ContainsAny(name, "*?") && !IsBucket(name) {
				o.Rows[name] = rows
			}
		}
	}
	return o
}
