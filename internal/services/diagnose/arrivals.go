package diagnose

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ClusterStatus says how a cluster's requests are arriving.
func (s *Service) ClusterStatus(ctx context.Context, cluster string) (status model.ClusterStatus, err error) {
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
