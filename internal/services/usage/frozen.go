package usage

import (
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

// frozenTime is a cluster's time whose usage no longer follows today's configuration and method.
type frozenTime struct {
	months []model.ClosedMonth
	// final holds the sealed months and the expired time. Slots wholly inside must not be recomputed.
	final []model.Interval
}

func readFrozenTime(ctx context.Context, s *store.Store, cluster string) (frozenTime, error) {
	// In this order, each barred month is known as one below, and what remains has expired.
	barred, err := s.BarredPeriods(ctx)
	if err != nil {
		return frozenTime{}, err
	}
	closed, err := s.ClosedMonths(ctx)
	f := frozenTime{final: barred[cluster]}
	for _, month := range closed {
		if month.Cluster != cluster {
			continue
		}
		f.months = append(f.months, month)
		if at := slices.Index(f.final, month.Period); at >= 0 && month.Seal == model.Barred {
			f.final = slices.Delete(f.final, at, at+1)
		} else if at < 0 && month.Seal == model.Sealed {
			f.final = append(f.final, month.Period)
		}
	}
	return f, err
}

func (f *frozenTime) isFinal(slot model.Slot) bool {
	return slices.ContainsFunc(f.final, func(period model.Interval) bool { return period.From <= slot.Start && slot.Interval().To <= period.To })
}

// closedMonth returns the first closed month that a slot reaches into, or nil.
func (f *frozenTime) closedMonth(slot model.Slot) *model.ClosedMonth {
	for i, month := range f.months {
		if month.Period.From < slot.Interval().To && slot.Start < month.Period.To {
			return &f.months[i]
		}
	}
	return nil
}
