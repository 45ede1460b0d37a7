package finance

import (
	"context"
	"errors"
	"fmt"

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
	var failures []error
	for i, month := range months {
		if month.Seal == model.Barred || month.Seal == model.Unsealed && month.ClosedAt <= closedBy {
			if err := s.seal(ctx, month); err != nil {
				failures = append(failures, fmt.Errorf("seal %s of cluster %s: %w", month.Month, month.Cluster, err))
				continue
			}
			months[i].Seal = model.Sealed
			sealed = append(sealed, months[i])
		}
	}
	for cluster, stretches := range sealedHours(months) {
		for _, hours := range stretches {
			if err := s.store.DropFacts(ctx, cluster, hours); err != nil {
				failures = append(failures, fmt.Errorf("cluster %s: %w", cluster, err))
			}
		}
	}
	return sealed, errors.Join(failures...)
}

// seal bars new facts first, so that the usage that stays includes all that were accepted.
func (s *Service) seal(ctx context.Context, month model.ClosedMonth) error {
	if err := s.store.Seal(ctx, month, model.Barred); err != nil {
		return err
	}
	if err := s.usage.Settle(store.Latest(ctx), month.Cluster); err != nil {
		return err
	}
	return s.store.Seal(ctx, month, model.Sealed)
}

// sealedHours returns, by cluster, the unbroken stretches of UTC hours that lie wholly in a sealed month.
func sealedHours(months []model.ClosedMonth) map[string][]model.Interval {
	stretches := map[string][]model.Interval{}
	for _, month := range months {
		if month.Seal != model.Sealed {
			continue
		}
		hours := model.Interval{From: (month.Period.From + model.Hour - 1).Floor(model.Hour), To: month.Period.To.Floor(model.Hour)}
		if own := stretches[month.Cluster]; len(own) > 0 && own[len(own)-1].To == hours.From {
			own[len(own)-1].To = hours.To
		} else {
			stretches[month.Cluster] = append(own, hours)
		}
	}
	return stretches
}
