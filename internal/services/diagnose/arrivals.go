package diagnose

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ClusterStatus says how one cluster's requests are arriving.
type ClusterStatus struct {
	// Extent is zero if the cluster holds no requests.
	model.Extent
	// StaleHours is how many hours await recomputation.
	StaleHours int
	// Arrivals counts the requests of each minute in the hour up to the newest. It leaves out empty minutes.
	Arrivals []model.Moment
}

// ClusterStatus says how a cluster's requests are arriving.
func (s *Service) ClusterStatus(ctx context.Context, cluster string) (status ClusterStatus, err error) {
	status.Cluster = cluster
	if status.Interval, err = s.store.RequestExtent(ctx, cluster, model.Interval{To: model.LatestTime}); err != nil {
		return status, err
	}
	lastHour := model.Interval{From: status.To.Floor(model.Minute) + model.Minute - model.Hour, To: status.To}
	if status.Arrivals, err = s.store.RequestsByMinute(ctx, cluster, lastHour); err != nil {
		return status, err
	}
	stale, err := s.staleHours(ctx, model.Interval{}, cluster)
	status.StaleHours = stale[cluster]
	return status, err
}
