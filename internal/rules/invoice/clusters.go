package invoice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Books is what is known before an import.
type Books struct {
	Config *model.Config
	// WithData are the clusters that have facts, and Claims say which managed clusters those are.
	WithData []string
	Claims   []model.NameClaim
	// Stored are the bills of earlier imports.
	Stored []model.ImportedBill
	Closed map[model.ClusterMonth]bool
}

// namer finds the cluster of each subject, as the logs' entries find theirs.
type namer struct {
	config *model.Config
	known  []string
	// claims are in order of precedence: the configuration's, the logs', and earlier bills'.
	claims []model.NameClaim
}

func newNamer(books *Books) *namer {
	n := &namer{config: books.Config, known: slices.Concat(books.Config.ClusterNames(), books.WithData)}
	claim := func(cluster, id string) {
		origin, err := model.ParseOrigin(id)
		if next := (model.NameClaim{Cluster: cluster, Origin: origin, Held: true}); err == nil && !slices.Contains(n.claims, next) {
			n.claims = append(n.claims, next)
		}
	}
	for _, name := range books.Config.ClusterNames() {
		claim(name, books.Config.Cluster(name).ResourceID)
	}
	configured := len(n.claims)
	overruled := func(cluster string) bool {
		return slices.ContainsFunc(n.claims[:configured], func(c model.NameClaim) bool { return c.Cluster == cluster })
	}
	for _, c := range books.Claims {
		if c.Held && !overruled(c.Cluster) {
			n.claims = append(n.claims, c)
		}
	}
	for i := range books.Stored {
		if bill := &books.Stored[i]; !overruled(bill.Cluster) {
			claim(bill.Cluster, bill.ResourceID)
		}
	}
	return n
}

// clusterOf returns a cluster, or why there is none.
func (n *namer) clusterOf(s subject) (cluster, reason string) {
	switch {
	case s.rival != "":
		return "", "the rules of " + s.rival + " pick them too"
	case s.cluster != "":
		return s.cluster, ""
	case s.tax:
		return "", "tax is no part of a bill"
	case s.origin.Name == "":
		return "", "they name no cluster: export resource IDs, or add a rule under bill.match"
	}
	if i := slices.IndexFunc(n.claims, func(c model.NameClaim) bool { return c.Origin.Matches(s.origin) }); i >= 0 {
		cluster = n.claims[i].Cluster
	} else if i := slices.IndexFunc(n.known, func(name string) bool { return sameName(s.origin, name) }); i >= 0 {
		cluster = n.known[i]
	} else if model.CheckClusterName(s.origin.Name) == nil && n.config.Knows(s.origin.Name) {
		cluster = s.origin.Name
	} else {
		return "", "no such cluster has data or is under `clusters`"
	}
	// A claim may say so little that two clusters match it.
	for _, c := range n.claims {
		if c.Cluster == cluster && !c.Origin.Matches(s.origin) {
			return "", fmt.Sprintf("%s is %s: give this one a name with resource_id", cluster, c.Origin)
		}
	}
	return cluster, ""
}

// sameName allows for Azure's IDs, which lose their letter case.
func sameName(origin model.Origin, name string) bool {
	return name == origin.Name || origin.Provider == model.AKS && strings.EqualFold(name, origin.Name)
}

// name gives each subject its cluster or its reason. Namesakes that nothing tells apart get neither's cost.
func (n *namer) name(subjects []subject) (clusters, reasons map[subject]string) {
	clusters, reasons = map[subject]string{}, map[subject]string{}
	origins := map[string][]model.Origin{}
	for _, s := range subjects {
		if clusters[s], reasons[s] = n.clusterOf(s); clusters[s] != "" && s.origin.Name != "" {
			origins[clusters[s]] = append(origins[clusters[s]], s.origin)
		}
	}
	for _, s := range subjects {
		if s.origin.Name != "" && slices.ContainsFunc(origins[clusters[s]], func(other model.Origin) bool { return !other.Matches(s.origin) }) {
			clusters[s], reasons[s] = "", fmt.Sprintf("several have this name: say which with clusters.%s.resource_id", clusters[s])
		}
	}
	return clusters, reasons
}
