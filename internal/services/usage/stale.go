package usage

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// isStale reports whether a slot needs a run with these inputs.
func (t *timeline) isStale(slot model.Slot, inputs uint64) bool {
	run, exists := t.runs[slot]
	switch {
	case t.isFinal(slot):
		return false
	case !exists || run.Live && !t.isLive(slot):
		return true
	case run.Attribution == model.AttributionVersion:
		return run.Inputs != inputs
	}
	// Another version's digest tells nothing. An upgrade alone must not correct a closed month, or undo a newer release's work.
	month := t.closedMonth(slot)
	if month == nil {
		return run.Attribution < model.AttributionVersion || t.hasNewFacts(run)
	}
	return month.AmendedAt > run.ID.Began() || t.hasNewFacts(run)
}

// hasNewFacts reports whether facts have arrived that bear on a run directly, and not through earlier slots' summaries.
func (t *timeline) hasNewFacts(run model.Run) bool {
	if run.Grain == model.ByDay {
		return slices.ContainsFunc(t.shownIn(run.Interval()), func(hour model.Run) bool {
			return hour.Attribution != run.Attribution && hour.ID > run.ID && t.closedMonth(hour.Slot) != nil
		})
	}
	change, hour := t.changes[run.Slot], run.Start.Floor(model.Hour)
	return change.Facts != run.Facts ||
		change.Kinds.Has(model.WeakFacts) && (t.behind[hourAt(hour-model.Hour)] || t.behind[hourAt(hour+model.Hour)])
}

// isOpen reports whether a slot's usage should follow the newest attribution.
func (t *timeline) isOpen(slot model.Slot) bool {
	return !t.isFinal(slot) && t.closedMonth(slot) == nil
}

// errNewerVersion leaves a cluster to the workers of a newer release, which would redo whatever this one did.
var errNewerVersion = errors.New("a newer kubetoll computes it: upgrade this one, or after going back to it run `kubetoll recompute --force`")

func (t *timeline) hasNewerVersion() bool {
	for _, run := range t.runs {
		// A minute that its hour's run has replaced stays in the table for a while.
		if run.Attribution > model.AttributionVersion && t.isOpen(run.Slot) && (run.Grain == model.ByDay || slices.Contains(t.shownRuns(run.Start.Floor(model.Hour)), run)) {
			return true
		}
	}
	return false
}

// staleHours yields each judged hour, and whether it has ended and is stale.
func (t *timeline) staleHours() iter.Seq2[model.Micros, bool] {
	return func(yield func(model.Micros, bool) bool) {
		var basis []model.Run
		for _, hour := range t.judged() {
			slot := hourAt(hour)
			basis = t.appendEarlier(basis[:0], slot)
			if !yield(hour, !t.isLive(slot) && !t.isFinal(slot) && t.isStale(slot, t.inputs(slot, basis))) {
				return
			}
		}
	}
}

// StaleHours counts, for the given clusters or for all, the hours of a period whose usage lacks facts that have arrived,
// or follows other rules than those in force, or an older attribution. A bound that is zero is open.
// The last hour's watches end all the time, and that is no lag.
func (s *Service) StaleHours(ctx context.Context, period model.Interval, clusters ...string) (map[string]int, error) {
	stale := map[string]int{}
	err := s.eachTimeline(ctx, clusters, period, func(t *timeline) {
		for hour, isStale := range t.staleHours() {
			if isStale && period.From < hour+model.Hour && (period.To == 0 || hour < period.To) && !t.isOnlyTouched(hourAt(hour)) {
				stale[t.Cluster]++
			}
		}
	})
	return stale, err
}

// HasOtherVersion reports whether another release's attribution made any of a period's usage that is not final.
func (s *Service) HasOtherVersion(ctx context.Context, cluster string, period model.Interval) (other bool, err error) {
	err = s.eachTimeline(ctx, []string{cluster}, period, func(t *timeline) {
		other = slices.ContainsFunc(t.shownIn(period), func(run model.Run) bool {
			return run.Attribution != model.AttributionVersion && !t.isFinal(run.Slot)
		})
	})
	return other, err
}

// Settled returns each cluster's whole UTC days, from its first that is not final up to before, whose usage is up
// to date and has been for an hour, as it would not be during an import.
func (s *Service) Settled(ctx context.Context, before model.Micros) (settled []model.Stretch, err error) {
	err = s.eachTimeline(ctx, nil, model.Interval{To: before}, func(t *timeline) {
		first, end := t.To, min(before, t.To)
		for hour, isStale := range t.staleHours() {
			if t.isFinal(hourAt(hour)) {
				continue
			}
			if first = min(first, hour); isStale || t.runs[hourAt(hour)].ID.Began() > t.now-model.Hour {
				end = min(end, hour)
			}
		}
		for day, basis := range t.dayBases() {
			if t.isStale(day, t.inputs(day, basis)) {
				end = min(end, day.Start)
			}
		}
		// The expired time is one stretch, so older days join it only together with all that lie between.
		if days := (model.Interval{From: first.Floor(model.Day), To: end.Floor(model.Day)}); days.From < days.To && days.To >= t.expired().From {
			settled = append(settled, model.Stretch{Cluster: t.Cluster, Interval: days})
		}
	})
	return settled, err
}
