package usage

import (
	"context"
	"fmt"
	"hash/fnv"
	"iter"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// timeline is what has arrived and what has been computed for one cluster. It tells which runs are stale.
type timeline struct {
	now   model.Micros
	rules model.Rules
	frozenTime
	changes map[model.Slot]model.Change
	runs    map[model.Slot]model.Run
	// behind holds the hours that had facts which their run had not seen, when the timeline was read.
	behind map[model.Slot]bool
	// hours start the hours that have facts, in order.
	hours []model.Micros
}

func (s *Service) readTimeline(ctx context.Context, cluster string) (*timeline, error) {
	now := model.MicrosOf(s.now())
	// Changes are read before any fact, so a run never claims a fact that it has not seen.
	changes, err := s.store.Changes(ctx, cluster, (now - model.HourGrace).Floor(model.Hour))
	if err != nil {
		return nil, err
	}
	runs, err := s.store.Runs(ctx, cluster)
	if err != nil {
		return nil, err
	}
	frozen, err := readFrozenTime(ctx, s.store, cluster)
	if err != nil {
		return nil, err
	}
	return newTimeline(now, s.inForce.Get().Rules(), frozen, changes, runs), nil
}

func newTimeline(now model.Micros, rules model.Rules, frozen frozenTime, changes []model.Change, runs []model.Run) *timeline {
	t := &timeline{now: now, rules: rules, frozenTime: frozen, behind: map[model.Slot]bool{}, changes: map[model.Slot]model.Change{}, runs: map[model.Slot]model.Run{}}
	for _, change := range changes {
		t.changes[change.Slot] = change
		if change.Grain == model.ByHour {
			t.hours = append(t.hours, change.Start)
		}
	}
	for _, run := range runs {
		t.runs[run.Slot] = run
	}
	for _, hour := range t.hours {
		if slot := hourAt(hour); t.changes[slot].Facts != t.runs[slot].Facts {
			t.behind[slot] = true
		}
	}
	return t
}

func hourAt(start model.Micros) model.Slot   { return model.Slot{Grain: model.ByHour, Start: start} }
func minuteAt(start model.Micros) model.Slot { return model.Slot{Grain: model.ByMinute, Start: start} }
func dayAt(start model.Micros) model.Slot    { return model.Slot{Grain: model.ByDay, Start: start} }

// days start the days that have facts, in order.
func (t *timeline) days() []model.Micros {
	days := map[model.Micros]bool{}
	for _, hour := range t.hours {
		days[hour.Floor(model.Day)] = true
	}
	return slices.Sorted(maps.Keys(days))
}

// dayBases yields each day with the runs that it builds on, as they are when its turn comes: the day before, and its own hours.
func (t *timeline) dayBases() iter.Seq2[model.Slot, []model.Run] {
	return func(yield func(model.Slot, []model.Run) bool) {
		var dayBefore []model.Run
		for _, start := range t.days() {
			day := dayAt(start)
			if !yield(day, append(dayBefore, t.shownIn(day.Interval())...)) {
				return
			}
			if run, exists := t.runs[day]; exists {
				dayBefore = []model.Run{run}
			}
		}
	}
}

// isLive reports whether facts are still expected for a slot. A slot in the future comes from a
// wrong clock or made-up data, and is computed as if it had ended.
func (t *timeline) isLive(slot model.Slot) bool {
	if slot.Grain == model.ByMinute {
		return true
	}
	if run, exists := t.runs[slot]; exists && !run.Live {
		return false
	}
	return slot.Start-model.HourGrace <= t.now && t.now < slot.Interval().To+model.HourGrace
}

// shownRuns returns the runs of an hour that the views show. It follows the current_runs view.
func (t *timeline) shownRuns(hour model.Micros) []model.Run {
	whole, exists := t.runs[hourAt(hour)]
	if exists && !whole.Live {
		return []model.Run{whole}
	}
	var minutes []model.Run
	for start := hour; start < hour+model.Hour; start += model.Minute {
		if run, exists := t.runs[minuteAt(start)]; exists {
			minutes = append(minutes, run)
		}
	}
	if len(minutes) == 0 && exists {
		return []model.Run{whole}
	}
	return minutes
}

// shownIn returns the shown runs that lie wholly in the interval, oldest first.
func (t *timeline) shownIn(interval model.Interval) []model.Run {
	var runs []model.Run
	first, _ := slices.BinarySearch(t.hours, interval.From)
	for _, hour := range t.hours[first:] {
		if hour >= interval.To {
			break
		}
		for _, run := range t.shownRuns(hour) {
			if run.Interval().To <= interval.To {
				runs = append(runs, run)
			}
		}
	}
	return runs
}

// earlier returns the runs whose summaries a slot of requests builds on.
func (t *timeline) earlier(slot model.Slot) []model.Run {
	return t.shownIn(model.Interval{From: slot.Start.Floor(model.Hour) - model.Day, To: slot.Start})
}

func (t *timeline) rulesFor(slot model.Slot) model.Rules {
	for _, month := range t.months {
		if month.Period.Contains(slot.Start) {
			return month.Rules
		}
	}
	return t.rules
}

// inputs digests all that a run of the slot would read, given the runs whose summaries it takes.
func (t *timeline) inputs(slot model.Slot, summaries []model.Run) uint64 {
	digest := fnv.New64a()
	change := t.changes[slot]
	if slot.Grain != model.ByDay {
		rules := t.rulesFor(slot)
		fmt.Fprintf(digest, "%d %q %q", change.Facts, rules.Shared, rules.Proxies)
	}
	if change.Kinds.Has(model.WeakFacts) {
		// A better copy in a neighbouring hour hides a weak one in this.
		hour := slot.Start.Floor(model.Hour)
		fmt.Fprint(digest, " ", t.changes[hourAt(hour-model.Hour)].Facts, t.changes[hourAt(hour+model.Hour)].Facts)
	}
	// A minute is provisional, and not worth redoing because an earlier one changed.
	if slot.Grain != model.ByMinute {
		for _, run := range summaries {
			fmt.Fprint(digest, " ", run.Start, run.SummaryDigest)
		}
	}
	return digest.Sum64()
}
