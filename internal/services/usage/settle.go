package usage

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Settle recomputes all stale usage of the given clusters, or of all. When it returns, reports
// include every fact written before the call. One cluster's failure leaves the others settled.
func (s *Service) Settle(ctx context.Context, clusters ...string) error {
	return s.settle(ctx, everySlot, clusters)
}

// Force is Settle for all clusters that also redoes what is not stale, unless its month is closed.
func (s *Service) Force(ctx context.Context) error { return s.settle(ctx, forcedSlots, nil) }

func (s *Service) settle(ctx context.Context, choice slotChoice, asked []string) error {
	clusters := asked
	if len(asked) == 0 {
		counts, err := s.store.FactCounts(ctx)
		if err != nil {
			return err
		}
		clusters = slices.Sorted(maps.Keys(counts))
	}
	var (
		replaced []model.RunID
		failures []error
	)
	for _, cluster := range clusters {
		done, err := s.recompute(ctx, cluster, choice)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		replaced, failures = append(replaced, done.replaced...), append(failures, err)
	}
	failures = append(failures, s.reprice(ctx, asked...))
	if len(replaced) > 0 {
		failures = append(failures, s.dropReplaced(ctx, replaced))
	}
	return errors.Join(failures...)
}

func (s *Service) dropReplaced(ctx context.Context, replaced []model.RunID) error {
	return s.store.DropReplacedRuns(ctx, replaced, model.MicrosOf(s.now())-abandonedAfter)
}
