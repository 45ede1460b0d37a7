package pipeline

import (
	"context"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Clusters returns the names of the clusters that have facts, in order.
func (p *Pipeline) Clusters(ctx context.Context) ([]string, error) {
	counts, err := p.store.FactCounts(ctx)
	return slices.Sorted(maps.Keys(counts)), err
}

// Settle recomputes all stale usage of the given clusters, or of all. When it returns, reports
// include every fact written before the call.
func (p *Pipeline) Settle(ctx context.Context, clusters ...string) (err error) {
	if len(clusters) == 0 {
		if clusters, err = p.Clusters(ctx); err != nil {
			return err
		}
	}
	var replaced []model.RunID
	for _, cluster := range clusters {
		done, err := p.recompute(ctx, cluster, everySlot)
		if err != nil {
			return err
		}
		replaced = append(replaced, done.replaced...)
	}
	if err := p.RefreshCharges(ctx); err != nil || len(replaced) == 0 {
		return err
	}
	return p.dropReplaced(ctx, replaced)
}

func (p *Pipeline) dropReplaced(ctx context.Context, replaced []model.RunID) error {
	return p.store.DropReplacedRuns(ctx, replaced, model.MicrosOf(p.now())-abandonedAfter)
}

// StaleHours counts a cluster's hours whose usage lacks facts that have arrived, or follows other rules than those in force.
func (p *Pipeline) StaleHours(ctx context.Context, cluster string) (int, error) {
	t, err := p.readTimeline(ctx, cluster)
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
