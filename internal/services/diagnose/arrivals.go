package diagnose

import (
	"context"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// Clocks may disagree by this much before a request counts as dated in the future.
	clockSlack      = 2 * model.Minute
	refusedLookBack = 7 * model.Day
)

// Arrivals is what has come of the fleet's sending.
type Arrivals struct {
	// At is when it was looked at.
	At model.Micros
	// Clusters are those that have sent anything or are expected to, by name.
	Clusters []model.Receipts
	// Strays are the last week's refused posts to addresses of no such cluster.
	Strays []model.RefusedPosts
}

// Arrivals takes the same few queries for any number of clusters. It expects the configured ones, and those given.
func (s *Service) Arrivals(ctx context.Context, expected []string) (Arrivals, error) {
	arrivals := Arrivals{At: model.MicrosOf(s.now())}
	sending, err := s.store.NewestReceipts(ctx, arrivals.At+clockSlack)
	if err != nil {
		return arrivals, err
	}
	rejects, err := s.store.RejectCounts(ctx)
	if err != nil {
		return arrivals, err
	}
	refused, err := s.store.RefusedPosts(ctx, arrivals.At-refusedLookBack)
	if err != nil {
		return arrivals, err
	}
	clusters := map[string]*model.Receipts{}
	cluster := func(name string) *model.Receipts {
		if clusters[name] == nil {
			clusters[name] = &model.Receipts{Cluster: name}
		}
		return clusters[name]
	}
	for _, receipts := range sending {
		*cluster(receipts.Cluster) = receipts
	}
	for _, name := range slices.Concat(expected, s.config().ClusterNames()) {
		// The others are patterns.
		if model.CheckClusterName(name) == nil {
			cluster(name)
		}
	}
	for _, count := range rejects {
		if count.Cluster != "" {
			cluster(count.Cluster).Rejected = count.Unreadable + count.Expired
		}
	}
	for _, posts := range refused {
		if known := clusters[posts.Cluster]; known != nil {
			known.Refused = append(known.Refused, posts)
		} else {
			arrivals.Strays = append(arrivals.Strays, posts)
		}
	}
	for _, receipts := range clusters {
		arrivals.Clusters = append(arrivals.Clusters, *receipts)
	}
	slices.SortFunc(arrivals.Clusters, func(a, b model.Receipts) int { return strings.Compare(a.Cluster, b.Cluster) })
	return arrivals, nil
}

// ClusterStatus says how one cluster's requests are arriving.
type ClusterStatus struct {
	// Extent leaves out requests that are dated in the future. It is zero if the cluster holds no others.
	model.Extent
	// StaleHours is how many hours await recomputation.
	StaleHours int
	// Minutes counts the requests of each minute in the last hour. It leaves out empty ones.
	Minutes []model.Moment
}

// ClusterStatus says how a cluster's requests are arriving.
func (s *Service) ClusterStatus(ctx context.Context, cluster string) (status ClusterStatus, err error) {
	now := model.MicrosOf(s.now())
	status.Cluster = cluster
	if status.Interval, err = s.store.RequestExtent(ctx, cluster, model.Interval{To: now + clockSlack}); err != nil {
		return status, err
	}
	if lastHour := (model.Interval{From: now.Floor(model.Minute) - model.Hour, To: status.To}); lastHour.From < lastHour.To {
		if status.Minutes, err = s.store.RequestsByMinute(ctx, cluster, lastHour); err != nil {
			return status, err
		}
	}
	stale, err := s.staleHours(ctx, model.Interval{}, cluster)
	status.StaleHours = stale[cluster]
	return status, err
}
