package usage

import (
	"context"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

// slotChoice is which stale slots a recomputation redoes. In the background it leaves those that are not yet due.
type slotChoice uint8

const (
	everySlot slotChoice = iota
	// forcedSlots are those too that are not stale, unless their month is closed.
	forcedSlots
	liveSlots
	// endedSlots are the hours that are not live, and the days, for one turn.
	endedSlots
	// quickSlots are both, unless more has ended than is quickly done. The live ones are redone in any case.
	quickSlots
)

func (c slotChoice) isPaced() bool { return c != everySlot && c != forcedSlots }

// recomputation brings one cluster's usage up to date, oldest slot first, since each builds on those before.
type recomputation struct {
	*round
	*timeline
	choice slotChoice
	// spent is the effort that has gone into slots that have ended.
	spent uint64
	// rippled counts the slots that were stale only through those before them.
	rippled int
	reader  *store.RequestReader
	outcome
}

// outcome is what a recomputation has done, and what it has left.
type outcome struct {
	err       error
	published bool
	replaced  []model.RunID
	// next is when a slot will be due without any new facts. backlog is what has ended, and did not fit.
	next, backlog task
}

// redoAll follows each day's hours with the day itself, on whose closing the next day's hours build.
func (r *recomputation) redoAll(ctx context.Context) error {
	for i, hour := range r.judged() {
		if err := r.redoHour(ctx, hour); err != nil {
			return err
		}
		if day := dayAt(hour.Floor(model.Day)); r.endsDay(i) && r.choice != liveSlots {
			if err := r.redo(ctx, day, r.dayBasis(day), attributeStorage); err != nil {
				return err
			}
		}
		// An hour's minutes are published at once, since the first of them hides the hour's live run.
		if err := r.publishIfDue(ctx); err != nil || r.choice == endedSlots && r.backlog.exists {
			return err
		}
		r.afterHour()
	}
	return nil
}

func (r *recomputation) redoHour(ctx context.Context, hour model.Micros) error {
	if r.isLive(hourAt(hour)) {
		r.next.add(hour, hour+model.Hour+model.HourGrace)
	}
	for _, slot := range r.chosenSlots(hour) {
		if err := r.redo(ctx, slot, r.appendEarlier(nil, slot), r.attributeRequests); err != nil {
			return err
		}
	}
	return nil
}

func (r *recomputation) chosenSlots(hour model.Micros) []model.Slot {
	if live := r.isLive(hourAt(hour)); live && r.choice == endedSlots || !live && r.choice == liveSlots || r.isFinal(hourAt(hour)) {
		return nil
	}
	return r.slotsOf(hour, r.choice.isPaced())
}

// computation turns a slot's facts, and the summaries that it builds on, into usage and its own summary.
type computation func(ctx context.Context, slot model.Slot, summaries []model.Summary) (model.UsageRows, []byte, error)

func attributeStorage(_ context.Context, day model.Slot, summaries []model.Summary) (model.UsageRows, []byte, error) {
	input := attribute.StorageInput{Day: day.Interval(), Hours: summaries}
	if len(summaries) > 0 && summaries[0].From < day.Start {
		input.Opening, input.Hours = summaries[0].Data, summaries[1:]
	}
	usage, census := attribute.Storage(input)
	return model.RowsOf(usage), census, nil
}

// redo computes a slot if it is stale, is due, and fits the turn.
func (r *recomputation) redo(ctx context.Context, slot model.Slot, basis []model.Run, compute computation) error {
	inputs := r.inputs(slot, basis)
	if slot.Grain == model.ByDay && r.isLive(slot) {
		r.next.add(slot.Start, slot.Start+model.Day+model.HourGrace)
	}
	if !r.isForced(slot) && !r.isStale(slot, inputs) || r.choice.isPaced() && !r.admits(slot) {
		return nil
	}
	summaries, err := r.summariesOf(ctx, slot, basis)
	if err != nil {
		return err
	}
	run := model.Run{
		Cluster: r.Cluster, Slot: slot, ID: r.newRunID(r.runs[slot].ID), Live: r.isLive(slot),
		Inputs: inputs, Facts: r.changes[slot].Facts, Touches: r.changes[slot].Touches, Attribution: model.AttributionVersion,
	}
	usage, summary, err := compute(ctx, slot, summaries)
	if err != nil {
		return err
	}
	run.SummaryDigest = summaryDigest(slot, summary)

	if previous, exists := r.runs[slot]; exists {
		r.replace(previous)
	}
	if slot.Grain == model.ByHour {
		for _, shown := range r.shownRuns(slot.Start) {
			r.replace(shown)
		}
	}
	r.put(run)
	r.published = true
	return r.add(ctx, run, usage, summary)
}

func (r *recomputation) isForced(slot model.Slot) bool {
	return r.choice == forcedSlots && r.isOpen(slot)
}

func (r *recomputation) replace(run model.Run) {
	r.replaced = append(r.replaced, run.ID)
	r.summaries.forget(run)
}

// Effort is counted in facts. A turn's share keeps a cluster from holding up the others, and a round's from delaying the next.
const (
	slotEffort = 500
	// A day reads only its hours' summaries.
	factsPerDayEffort            = 20
	quickShare, quickRoundShare  = 50_000, 100_000
	turnShare, backlogRoundShare = 300_000, 1_000_000
)

// admits notes for later a stale slot that is not to be redone now.
func (r *recomputation) admits(slot model.Slot) bool {
	if due := r.dueAt(slot); due > r.now {
		r.next.add(slot.Start, due)
		return false
	}
	effort := r.changes[slot].Facts + slotEffort
	if slot.Grain == model.ByDay {
		effort += r.factsOf(slot) / factsPerDayEffort
	} else if r.isLive(slot) {
		return true
	}
	switch {
	case r.choice == quickSlots && (r.spent+effort > quickShare || r.effort+effort > quickRoundShare):
		r.choice = liveSlots
	case r.choice == endedSlots && (r.spent >= turnShare || r.effort >= backlogRoundShare):
	default:
		r.spent, r.effort = r.spent+effort, r.effort+effort
		return true
	}
	r.backlog.add(slot.Start, r.now)
	return false
}
