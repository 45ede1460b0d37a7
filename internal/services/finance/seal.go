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
func (s *Service) SealDue(ctx context.Context) ([]model.ClosedMonth, error) {
	months, err := s.store.ClosedMonths(ctx)
	if err != nil {
		return nil, err
	}
	closedBy := model.MicrosOf(s.now()) - s.config().Finance.Retention()
	months = slices.DeleteFunc(months, func(month model.ClosedMonth) bool {
		return month.Seal != model.Barred && (month.Seal != model.Unsealed || month.ClosedAt > closedBy)
	})
	var failures []error
	// keep leaves the months whose step has not failed.
	keep := func(errs []error) {
		var kept []model.ClosedMonth
		for i, month := range months {
			if errs[i] == nil {
				kept = append(kept, month)
			} else {
				failures = append(failures, fmt.Errorf("seal %s of cluster %s: %w", month.Month, month.Cluster, errs[i]))
			}
		}
		months = kept
	}
	takeStep := func(step model.SealStep) {
		keep(s.together(ctx, len(months), nil, func(ctx context.Context, i int) error {
			months[i].Seal = step
			return s.store.Seal(ctx, months[i], step)
		}))
	}
	// New facts are barred first, so that the usage that stays includes all that were accepted.
	takeStep(model.Barred)
	clusters := make([]string, len(months))
	for i, month := range months {
		clusters[i] = month.Cluster
	}
	if len(months) > 0 && s.usage.Settle(store.Latest(ctx), slices.Compact(clusters)...) != nil {
		// Only settling a cluster alone tells whether the failure was its own.
		errs := make([]error, len(months))
		for i, month := range months {
			errs[i] = s.usage.Settle(store.Latest(ctx), month.Cluster)
		}
		keep(errs)
	}
	takeStep(model.Sealed)
	return months, errors.Join(append(failures, s.dropFinalFacts(ctx))...)
}

func (s *Service) dropFinalFacts(ctx context.Context) error {
	final, err := s.usage.FinalHours(ctx)
	if err != nil {
		return err
	}
	return s.store.Fleet().DropFacts(ctx, final)
}
