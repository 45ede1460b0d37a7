package usage

import (
	"context"
	"errors"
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
	case run.Method == model.MethodVersion:
		return run.Inputs != inputs
	}
	// Another method's digest tells nothing. An upgrade alone must not correct a closed month, or undo a newer release's work.
	month := t.closedMonth(slot)
	if month == nil {
		return run.Method < model.MethodVersion || t.hasNewFacts(run)
	}
	return month.AmendedAt > run.ID.Began() || t.hasNewFacts(run)
}

// hasNewFacts reports whether facts have arrived that bear on a run directly, and not through earlier slots' summaries.
func (t *timeline) hasNewFacts(run model.Run) bool {
	if run.Grain == model.ByDay {
		return slices.ContainsFunc(t.shownIn(run.Interval()), func(hour model.Run) bool {
			return hour.Method != run.Method && hour.ID > run.ID && t.closedMonth(hour.Slot) != nil
		})
	}
	change, hour := t.changes[run.Slot], run.Start.Floor(model.Hour)
	return change.Facts != run.Facts ||
		change.Kinds.Has(model.WeakFacts) && (t.behind[hourAt(hour-model.Hour)] || t.behind[hourAt(hour+model.Hour)])
}

// isOpen reports whether a slot's usage should follow the newest method.
func (t *timeline) isOpen(slot model.Slot) bool {
	return !t.isFinal(slot) && t.closedMonth(slot) == nil
}

// errNewerMethod leaves a cluster to the workers of a newer release, which would redo whatever this one did.
var errNewerMethod = errors.New("a newer kubetoll computes it: upgrade this one, or after going back to it run `kubetoll recompute --force`")

func (t *timeline) checkMethod() error {
	for _, run := range t.runs {
		// A minute that its hour's run has replaced stays in the table for a while.
		if run.Method > model.MethodVersion && t.isOpen(run.Slot) && (run.Grain == model.ByDay || slices.Contains(t.shownRuns(run.Start.Floor(model.Hour)), run)) {
			return errNewerMethod
		}
	}
	return nil
}

// StaleHours counts a cluster's hours whose usage lacks facts that have arrived, or follows other rules than those
// in force, or an older method.
func (s *Service) StaleHours(ctx context.Context, cluster string) (int, error) {
	t, err := s.readTimeline(ctx, cluster)
	if err != nil {
		return 0, err
	}
	stale := 0
	for _, hour := range t.hours {
		if t.isStaleHour(hour) {
			stale++
		}
	}
	return stale, nil
}

func (t *timeline) isStaleHour(hour model.Micros) bool {
	slot := hourAt(hour)
	return !t.isLive(slot) && t.isStale(slot, t.inputs(slot, t.earlier(slot)))
}

// HasOtherMethod reports whether another release's method made any of a period's usage that is not final.
func (s *Service) HasOtherMethod(ctx context.Context, cluster string, period model.Interval) (bool, error) {
	t, err := s.readTimeline(ctx, cluster)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(t.shownIn(period), func(run model.Run) bool { return run.Method != model.MethodVersion && !t.isFinal(run.Slot) }), nil
}

// Settled returns the whole UTC days, from a cluster's first up to before, whose usage is up to date and has been for
// an hour, as it would not be during an import.
func (s *Service) Settled(ctx context.Context, cluster string, before model.Micros) (model.Interval, error) {
	t, err := s.readTimeline(ctx, cluster)
	if err != nil || len(t.hours) == 0 {
		return model.Interval{}, err
	}
	before = min(before, t.hours[len(t.hours)-1]+model.Day)
	for _, hour := range t.hours {
		if hour < before && (t.isStaleHour(hour) || t.runs[hourAt(hour)].ID.Began() > t.now-model.Hour) {
			before = hour
		}
	}
	for day, basis := range t.dayBases() {
		if day.Start < before && t.isStale(day, t.inputs(day, basis)) {
			before = day.Start
		}
	}
	from := t.hours[0].Floor(model.Day)
	return model.Interval{From: from, To: max(from, before.Floor(model.Day))}, nil
}
