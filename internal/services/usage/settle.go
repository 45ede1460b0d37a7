package usage

import (
	"context"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Settle recomputes all stale usage of the given clusters, or of all. When it returns, reports
// include every fact written before the call.
func (s *Service) Settle(ctx context.Context, clusters ...string) error {
	if len(clusters) == 0 {
		counts, err := s.store.FactCounts(ctx)
		if err != nil {
			return err
		}
		clusters = slices.Sorted(maps.Keys(counts))
	}
	var replaced []model.RunID
	for _, cluster := range clusters {
		done, err := s.recompute(ctx, cluster, everySlot)
		if err != nil {
			return err
		}
		replaced = append(replaced, done.replaced...)
	}
	if err := s.reprice(ctx); err != nil || len(replaced) == 0 {
		return err
	}
	return s.dropReplaced(ctx, replaced)
}

func (s *Service) dropReplaced(ctx context.Context, replaced []model.RunID) error {
	return s.store.DropReplacedRuns(ctx, replaced, model.MicrosOf(s.now())-abandonedAfter)
}

// StaleHours counts a cluster's hours whose usage lacks facts that have arrived, or follows other rules than those in force.
func (s *Service) StaleHours(ctx context.Context, cluster string) (int, error) {
	t, err := s.readTimeline(ctx, cluster)
	if err != nil {
		return 0, err
	}
	stale := 0
	for _, hour := range t.hours {
		if slot := hourAt(hour); !t.isLive(slot) && t.isStale(slot, t.inputs(slot, t.earlier(slot))) {
			stale++
		}
	}
	return stale, nil
}
