package finance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

// SealDue seals the closed months whose retention has ended, drops their facts, and returns them.
// Their usage stays, so corrections that are not yet booked still will be. It finishes what an
// interrupted call began, and any number of processes may run it. One cluster's failure leaves the others sealed.
func (s *Service) SealDue(ctx context.Context) (sealed []model.ClosedMonth, err error) {
	months, err := s.store.ClosedMonths(ctx)
	if err != nil {
		return nil, err
	}
	closedBy := model.MicrosOf(s.now()) - s.config().Finance.Retention()
	var (
		barred   []model.ClosedMonth
		failures []error
	)
	step := func(month model.ClosedMonth, err error) bool {
		if err != nil {
			failures = append(failures, fmt.Errorf("seal %s of cluster %s: %w", month.Month, month.Cluster, err))
		}
		return err == nil
	}
	// New facts are barred first, so that the usage that stays includes all that were accepted.
	for _, month := range months {
		if month.Seal == model.Barred || month.Seal == model.Unsealed && month.ClosedAt <= closedBy && step(month, s.store.Seal(ctx, month, model.Barred)) {
			barred = append(barred, month)
		}
	}
	var unsettled error
	if len(barred) > 0 {
		clusters := make([]string, len(barred))
		for i, month := range barred {
			clusters[i] = month.Cluster
		}
		unsettled = s.usage.Settle(store.Latest(ctx), slices.Compact(clusters)...)
	}
	for _, month := range barred {
		// Only settling a cluster alone tells whether the failure was its own.
		if (unsettled == nil || step(month, s.usage.Settle(store.Latest(ctx), month.Cluster))) && step(month, s.store.Seal(ctx, month, model.Sealed)) {
			month.Seal = model.Sealed
			sealed = append(sealed, month)
		}
	}
	return sealed, errors.Join(append(failures, s.dropFinalFacts(ctx))...)
}

func (s *Service) dropFinalFacts(ctx context.Context) error {
	final, err := s.usage.FinalHours(ctx)
	if err != nil {
		return err
	}
	return s.store.Fleet().DropFacts(ctx, final)
}
