package intake

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

// names gives each managed cluster a name of its own, for good. It is safe for concurrent use.
type names struct {
	store  model.Pulls
	config func() *model.Config
	log    *slog.Logger

	mutex sync.Mutex
	// configured and given follow from the configuration basis.
	basis      *model.Config
	configured []model.NameClaim
	given      map[model.Origin]string
}

// ClusterOf returns the cluster whose resource_id is the origin's. Without one, that is the origin's own name or,
// if another origin had that first, the name with its account or region.
func (n *names) ClusterOf(ctx context.Context, origin model.Origin) (string, error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if config := n.config(); config != n.basis {
		n.basis, n.configured, n.given = config, configuredNames(config), map[model.Origin]string{}
	}
	if name, known := n.given[origin]; known {
		return name, nil
	}
	name, err := n.find(ctx, origin)
	if err == nil {
		n.given[origin] = name
	}
	return name, err
}

func configuredNames(config *model.Config) (claims []model.NameClaim) {
	for _, name := range slices.Sorted(maps.Keys(config.Clusters)) {
		if origin, err := model.ParseOrigin(config.Clusters[name].ResourceID); err == nil {
			claims = append(claims, model.NameClaim{Cluster: name, Origin: origin, Held: true})
		}
	}
	return claims
}

func (n *names) find(ctx context.Context, origin model.Origin) (string, error) {
	if i := slices.IndexFunc(n.configured, func(c model.NameClaim) bool { return c.Origin.Matches(origin) }); i >= 0 {
		return n.configured[i].Cluster, nil
	}
	claims, err := n.store.ClusterNames(ctx)
	if err != nil {
		return "", err
	}
	// An entry that says less of its cluster than earlier ones did, or more, joins them.
	var candidates []string
	for _, claim := range claims {
		if !claim.Held || !claim.Origin.Matches(origin) || rivalFor(n.configured, claim.Cluster, origin) != nil {
			continue
		}
		if claim.Origin == origin {
			return claim.Cluster, nil
		}
		candidates = append(candidates, claim.Cluster)
	}
	own := n.spelled(origin)
	rival := rivalFor(slices.Concat(n.configured, claims), own, origin)
	for _, name := range append(candidates, namesFor(own, origin, rival)...) {
		if model.CheckClusterName(name) != nil || rivalFor(slices.Concat(n.configured, claims), name, origin) != nil {
			continue
		}
		// Of two processes that bid for one name at once, at least one sees the other's bid.
		if err := n.store.ClaimName(ctx, model.NameClaim{Cluster: name, Origin: origin}); err != nil {
			return "", err
		}
		if claims, err = n.store.ClusterNames(ctx); err != nil {
			return "", err
		}
		if rivalFor(claims, name, origin) != nil {
			continue
		}
		if name != own && rival != nil {
			n.log.Warn("two managed clusters have one name; set resource_id to choose theirs", "cluster", name, "resource_id", origin.String(), "other", rival.String())
		}
		return name, n.store.ClaimName(ctx, model.NameClaim{Cluster: name, Origin: origin, Held: true})
	}
	return "", fmt.Errorf("no name is free for %s: give it one with clusters.NAME.resource_id", origin)
}

// spelled restores the letter case that Azure's logs lose, if the configuration has it.
func (n *names) spelled(origin model.Origin) string {
	if _, exact := n.basis.Clusters[origin.Name]; origin.Provider == model.AKS && !exact {
		for _, name := range slices.Sorted(maps.Keys(n.basis.Clusters)) {
			if strings.EqualFold(name, origin.Name) {
				return name
			}
		}
	}
	return origin.Name
}

// rivalFor returns another cluster that has a claim on the name, or nil.
func rivalFor(claims []model.NameClaim, name string, origin model.Origin) *model.Origin {
	for _, claim := range claims {
		if claim.Cluster == name && !claim.Origin.Matches(origin) {
			return &claim.Origin
		}
	}
	return nil
}

// namesFor lists the names to try, shortest first, each with more of what sets the origin apart.
func namesFor(own string, origin model.Origin, rival *model.Origin) []string {
	apart := origin.Account
	if rival != nil && rival.Account == origin.Account {
		apart = origin.Place
	}
	with := func(parts ...string) string {
		return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), "-")
	}
	return []string{own, with(own, apart), with(own, origin.Account, origin.Place), fmt.Sprintf("%.100s-%016x", own, xxhash.Sum64String(origin.String()))}
}
