package model

import (
	"context"
	"fmt"
	"iter"
	"regexp"
	"strings"
)

// Provider runs managed clusters.
type Provider string

// The providers. The values are stored.
const (
	EKS Provider = "eks"
	GKE Provider = "gke"
	AKS Provider = "aks"
)

// Origin is a managed cluster as its provider names it. A log entry may leave Account or Place empty.
type Origin struct {
	Provider Provider
	// Account is an AWS account, a Google project or an Azure subscription.
	Account string
	// Place is a region, a location or a resource group.
	Place string
	Name  string
}

var (
	eksARN      = regexp.MustCompile(`^arn:[a-z-]+:eks:([^:]*):([^:]*):cluster/([^/]+)$`)
	eksLogGroup = regexp.MustCompile(`^(?:arn:[a-z-]+:logs:([^:]*):([^:]*):log-group:)?/aws/eks/([^/]+)/cluster(?::\*)?$`)
	gkePath     = regexp.MustCompile(`(?:^|/)projects/([^/]*)/(?:locations|zones)/([^/]*)/clusters/([^/]+)$`)
	aksID       = regexp.MustCompile(`^/subscriptions/([^/]+)/resourcegroups/([^/]+)/providers/microsoft\.containerservice/managedclusters/([^/]+)/?$`)
)

// ParseOrigin reads an EKS cluster's ARN or log group, a GKE cluster's path, or an AKS cluster's resource ID.
func ParseOrigin(id string) (Origin, error) {
	var origin Origin
	if m := eksARN.FindStringSubmatch(id); m != nil {
		origin = Origin{EKS, m[2], m[1], m[3]}
	} else if m := eksLogGroup.FindStringSubmatch(id); m != nil {
		origin = Origin{EKS, m[2], m[1], m[3]}
	} else if m := gkePath.FindStringSubmatch(id); m != nil {
		origin = Origin{GKE, m[1], m[2], m[3]}
	} else if m := aksID.FindStringSubmatch(strings.ToLower(id)); m != nil { // Azure spells one ID in several cases.
		origin = Origin{AKS, m[1], m[2], m[3]}
	}
	const maxIDBytes = 512
	if len(id) > maxIDBytes || CheckClusterName(origin.Name) != nil {
		return Origin{}, fmt.Errorf("%.140q is not arn:aws:eks:REGION:ACCOUNT:cluster/NAME, projects/PROJECT/locations/LOCATION/clusters/NAME "+
			"or /subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.ContainerService/managedClusters/NAME", id)
	}
	return origin, nil
}

// String is the cluster's resource ID, which ParseOrigin reads.
func (o Origin) String() string {
	switch o.Provider {
	case EKS:
		return fmt.Sprintf("arn:aws:eks:%s:%s:cluster/%s", o.Place, o.Account, o.Name)
	case GKE:
		return fmt.Sprintf("projects/%s/locations/%s/clusters/%s", o.Account, o.Place, o.Name)
	}
	return fmt.Sprintf("/subscriptions/%s/resourceGroups/%s/providers/Microsoft.ContainerService/managedClusters/%s", o.Account, o.Place, o.Name)
}

// Matches reports whether two origins agree in all that both say.
func (o Origin) Matches(other Origin) bool {
	agree := func(a, b string) bool { return a == b || a == "" || b == "" }
	return o.Provider == other.Provider && o.Name == other.Name && agree(o.Account, other.Account) && agree(o.Place, other.Place)
}

// NameClaim is an origin's bid for a cluster name. The name is the origin's once Held.
type NameClaim struct {
	Cluster string
	Origin  Origin
	Held    bool
}

// Namer says which cluster an origin's entries belong to.
type Namer interface {
	ClusterOf(ctx context.Context, origin Origin) (string, error)
}

// OriginMark says that a batch's requests and rejects from these indexes on name Origin. Nil is none.
type OriginMark struct {
	Origin            *Origin
	Requests, Rejects int
}

// Mark says which origin the requests and rejects name that are appended next.
func (b *Batch) Mark(origin *Origin) {
	if len(b.Requests)+len(b.Rejects) == 0 {
		b.Origins = b.Origins[:0]
	}
	if n := len(b.Origins); n == 0 && origin != nil || n > 0 && b.Origins[n-1].Origin != origin {
		b.Origins = append(b.Origins, OriginMark{origin, len(b.Requests), len(b.Rejects)})
	}
}

// ByOrigin yields the batch's requests and rejects in runs that name one origin, or none. The runs share its memory.
func (b *Batch) ByOrigin() iter.Seq2[*Origin, Batch] {
	return func(yield func(*Origin, Batch) bool) {
		var from OriginMark
		for i := 0; i <= len(b.Origins) && len(b.Requests)+len(b.Rejects) > 0; i++ {
			to := OriginMark{nil, len(b.Requests), len(b.Rejects)}
			if i < len(b.Origins) {
				to = b.Origins[i]
			}
			run := Batch{
				Cluster:  b.Cluster,
				Requests: b.Requests[from.Requests:to.Requests:to.Requests], Rejects: b.Rejects[from.Rejects:to.Rejects:to.Rejects],
			}
			if len(run.Requests)+len(run.Rejects) > 0 && !yield(from.Origin, run) {
				return
			}
			from = to
		}
	}
}

// Append copies in another batch's requests and rejects, with their origins.
func (b *Batch) Append(other *Batch) {
	for origin, run := range other.ByOrigin() {
		b.Mark(origin)
		b.Requests, b.Rejects = append(b.Requests, run.Requests...), append(b.Rejects, run.Rejects...)
	}
}
