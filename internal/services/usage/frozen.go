package usage

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

// frozenTime is a cluster's time whose usage no longer follows today's configuration and attribution.
type frozenTime struct {
	months []model.ClosedMonth
	// final holds the sealed months and the expired time. Slots wholly inside must not be recomputed.
	final []model.Interval
}

func readFrozenTimes(ctx context.Context, s *store.Store) (map[string]frozenTime, error) {
	// In this order, each barred month is known as one below, and what remains has expired.
	barred, err := s.BarredPeriods(ctx)
	if err != nil {
		return nil, err
	}
	frozen := map[string]frozenTime{}
	for cluster, periods := range barred {
		frozen[cluster] = frozenTime{final: periods}
	}
	closed, err := s.ClosedMonths(ctx)
	for _, month := range closed {
		f := frozen[month.Cluster]
		f.months = append(f.months, month)
		if at := slices.Index(f.final, month.Period); at >= 0 && month.Seal == model.Barred {
			f.final = slices.Delete(f.final, at, at+1)
		} else if at < 0 && month.Seal == model.Sealed {
			f.final = append(f.final, month.Period)
		}
		frozen[month.Cluster] = f
	}
	return frozen, err
}

func (f frozenTime) isFinal(slot model.Slot) bool {
	return slices.ContainsFunc(f.final, func(period model.Interval) bool { return period.From <= slot.Start && slot.Interval().To <= period.To })
}

// expired returns the final time that is no month, or zero.
func (f frozenTime) expired() model.Interval {
	others := slices.Clone(f.final)
	for _, month := range f.months {
		if at := slices.Index(others, month.Period); at >= 0 && month.Seal == model.Sealed {
			others = slices.Delete(others, at, at+1)
		}
	}
	return cmp.Or(others...)
}

// closedMonth returns the first closed month that a slot reaches into, or nil.
func (f frozenTime) closedMonth(slot model.Slot) *model.ClosedMonth {
	for i, month := range f.months {
		if month.Period.From < slot.Interval().To && slot.Start < month.Period.To {
			return &f.months[i]
		}
	}
	return nil
}

// firstOpen returns the first UTC day that is not final from an instant on. Outside UTC, a day may lie in two final months.
func (f frozenTime) firstOpen(from model.Micros) model.Micros {
	for {
		at := slices.IndexFunc(f.final, func(period model.Interval) bool { return period.Contains(from) })
		if at < 0 {
			return from.Floor(model.Day)
		}
		from = f.final[at].To
	}
}

// FinalHours returns the unbroken stretches of UTC hours whose usage is never recomputed, so that their facts may go.
func (s *Service) FinalHours(ctx context.Context) (stretches []model.Stretch, err error) {
	frozen, err := readFrozenTimes(ctx, s.store)
	for _, cluster := range slices.Sorted(maps.Keys(frozen)) {
		for _, period := range slices.SortedFunc(slices.Values(frozen[cluster].final), func(a, b model.Interval) int { return cmp.Compare(a.From, b.From) }) {
			hours := model.Interval{From: (period.From + model.Hour - 1).Floor(model.Hour), To: period.To.Floor(model.Hour)}
			if last := len(stretches) - 1; last >= 0 && stretches[last].Cluster == cluster && stretches[last].To >= hours.From {
				stretches[last].To = max(stretches[last].To, hours.To)
			} else {
				stretches = append(stretches, model.Stretch{Cluster: cluster, Interval: hours})
			}
		}
	}
	return stretches, err
}
