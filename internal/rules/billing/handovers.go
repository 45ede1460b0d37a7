package billing

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Handovers lists when the namespaces that have usage changed teams, as far as a filter keeps them and a team on either side.
// It reads no usage.
func (b *Book) Handovers(filter model.Filter) (handovers []model.Handover) {
	for _, c := range b.costings {
		// A change at the very start is what tells the period from the one before.
		cuts := model.UsageQuery{Period: model.Interval{From: c.window.From - 1, To: c.window.To}}
		c.owners.cut(&cuts)
		if len(cuts.Cuts)+len(cuts.NamespaceCuts) == 0 {
			continue
		}
		namespaces := map[string]bool{}
		for key := range c.holdings {
			if !model.IsBucket(key.namespace) && filter.Keeps(model.DimNamespace, key.namespace) {
				namespaces[key.namespace] = true
			}
		}
		for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
			for _, at := range cutsInside(cuts.Period, slices.Concat(cuts.Cuts, cuts.NamespaceCuts[namespace])) {
				h := model.Handover{Cluster: c.Cluster, Namespace: namespace, At: at, From: c.owners.teamsAt(namespace, at-1), To: c.owners.teamsAt(namespace, at)}
				if !slices.Equal(h.From, h.To) && filter.KeepsATeam(slices.Concat(h.From, h.To)) {
					handovers = append(handovers, h)
				}
			}
		}
	}
	slices.SortStableFunc(handovers, func(a, b model.Handover) int { return cmp.Compare(a.At, b.At) })
	return handovers
}

func (o *owners) teamsAt(namespace string, at model.Micros) (teams []string) {
	for _, part := range o.find(model.Payer{Namespace: namespace}, at).teams {
		teams = append(teams, part.team)
	}
	return teams
}
