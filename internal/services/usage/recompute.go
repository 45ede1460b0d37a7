package usage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

const (
	// Results are published together until they choice this age, since small inserts are costly.
	publishAfter = 10 * model.Second
	// A slot with more facts than this is stored before the next begins, so that two never share the memory.
	overlapBelowFacts = 300_000
	// abandonedAfter is when usage that no pointer names is taken for the remains of a crash.
	abandonedAfter = 2 * model.Hour
)

// slotChoice is which stale slots a recomputation redoes. In the background it leaves those that are not yet due.
type slotChoice uint8

const (
	everySlot slotChoice = iota
	// forcedSlots are those too that are not stale, unless their month is closed.
	forcedSlots
	liveSlots
	// endedSlots are the hours that are not live, and the days.
	endedSlots
	// quickSlots are both, until it meets a busy hour that has ended. What follows builds on that, unless it is live.
	quickSlots
)

func (c slotChoice) isPaced() bool { return c != everySlot && c != forcedSlots }

// recomputation brings one cluster's usage up to date, oldest slot first, since each builds on those before.
type recomputation struct {
	*timeline
	store *store.Store
	clock func() time.Time
	// progress is told how many hours it has been through, unless it is paced.
	progress func(done, total int)

	cluster string
	choice  slotChoice

	requests  *store.RequestReader
	summaries map[model.Slot][]byte
	// results wait to be published. Their usage has gone to the publisher.
	results   []model.RunResult
	publisher *store.Publisher
	// publishing gives the publisher one job at a time, while the next slot is computed.
	publishing errgroup.Group
	outcome
}

type outcome struct {
	// waiting counts the stale slots that were not due.
	waiting int
	// leftLong is set if quickSlots met a busy hour.
	leftLong bool
	replaced []model.RunID
}

func (s *Service) recompute(ctx context.Context, cluster string, choice slotChoice) (outcome, error) {
	t, err := s.readTimeline(ctx, cluster)
	if err == nil && choice != forcedSlots {
		err = t.checkMethod()
	}
	if err != nil {
		return outcome{}, fmt.Errorf("recompute usage of cluster %s: %w", cluster, err)
	}
	r := &recomputation{
		timeline: t, store: s.store, clock: s.now, progress: s.progress.Hours, cluster: cluster, choice: choice,
		requests: s.store.Requests(cluster), publisher: s.store.NewPublisher(cluster), summaries: map[model.Slot][]byte{},
	}
	defer r.publisher.Abandon()
	for _, step := range []func(context.Context) error{s.store.CatchUp, r.redoAll, r.publish} {
		if err = step(ctx); err != nil {
			break
		}
	}
	if err = cmp.Or(r.publishing.Wait(), err); err != nil {
		err = fmt.Errorf("recompute usage of cluster %s: %w", cluster, err)
	}
	return r.outcome, err
}

// redoAll follows each day's hours with the day itself, on whose closing the next day's hours build.
func (r *recomputation) redoAll(ctx context.Context) error {
	for i, hour := range r.hours {
		if err := r.redoHour(ctx, hour); err != nil {
			return err
		}
		if day := dayAt(hour.Floor(model.Day)); r.endsDay(i) && r.choice != liveSlots {
			if err := r.redo(ctx, day, r.dayBasis(day), attributeStorage); err != nil {
				return err
			}
		}
		// An hour's minutes are published at once, since the first of them hides the hour's live run.
		if err := r.publishIfDue(ctx); err != nil {
			return err
		}
		if !r.choice.isPaced() {
			r.progress(i+1, len(r.hours))
		}
	}
	return nil
}

func (r *recomputation) redoHour(ctx context.Context, hour model.Micros) error {
	if !r.chooses(hourAt(hour)) {
		return nil
	}
	for _, slot := range r.slotsOf(hour, r.choice.isPaced()) {
		if err := r.redo(ctx, slot, r.earlier(slot), r.attributeRequests); err != nil {
			return err
		}
	}
	return nil
}

func (r *recomputation) chooses(hour model.Slot) bool {
	if r.isLive(hour) {
		return r.choice != endedSlots
	}
	return r.choice != liveSlots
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

// redo computes a slot if it is stale.
func (r *recomputation) redo(ctx context.Context, slot model.Slot, basis []model.Run, compute computation) error {
	inputs := r.inputs(slot, basis)
	if forced := r.choice == forcedSlots && r.isOpen(slot); !forced && !r.isStale(slot, inputs) {
		return nil
	}
	if r.choice.isPaced() && !r.isDue(slot) {
		r.waiting++
		return nil
	}
	if r.choice == quickSlots && slot.Grain == model.ByHour && !r.isLive(slot) && r.changes[slot].Facts >= busyHourFacts {
		r.choice, r.leftLong = liveSlots, true
		r.waiting++
		return nil
	}
	run := model.Run{Slot: slot, ID: r.newRunID(slot), Live: r.isLive(slot), Inputs: inputs, Facts: r.changes[slot].Facts, Method: model.MethodVersion}
	summaries, err := r.summariesOf(ctx, basis)
	if err != nil {
		return err
	}
	usage, summary, err := compute(ctx, slot, summaries)
	if err != nil {
		return err
	}
	run.SummaryDigest = summaryDigest(slot, summary)

	if previous, exists := r.runs[slot]; exists {
		r.replaced = append(r.replaced, previous.ID)
	}
	if slot.Grain == model.ByHour {
		for _, shown := range r.shownRuns(slot.Start) {
			r.replaced = append(r.replaced, shown.ID)
		}
	}
	r.runs[slot], r.summaries[slot] = run, summary
	r.results = append(r.results, model.RunResult{Run: run, Summary: summary})
	if err := r.publishing.Wait(); err != nil {
		return err
	}
	r.publishing.Go(func() error { return r.publisher.Add(ctx, run, usage) })
	if run.Facts < overlapBelowFacts {
		return nil
	}
	return r.publishing.Wait()
}

// newRunID is above the slot's last run even if that came from a faster clock.
func (r *recomputation) newRunID(slot model.Slot) model.RunID {
	began := max(model.MicrosOf(r.clock()), r.runs[slot].ID.Began()+1)
	return model.NewRunID(began)
}

// summariesOf keeps what it returns and forgets the rest, since the next slot wants nearly the same.
func (r *recomputation) summariesOf(ctx context.Context, runs []model.Run) ([]model.Summary, error) {
	kept := make(map[model.Slot][]byte, len(runs)+1)
	for _, result := range r.results {
		kept[result.Slot] = result.Summary
	}
	var missing []model.Run
	for _, run := range runs {
		if data, known := r.summaries[run.Slot]; known {
			kept[run.Slot] = data
		} else {
			missing = append(missing, run)
		}
	}
	if len(missing) > 0 {
		if err := r.publishing.Wait(); err != nil {
			return nil, err
		}
		stored, err := r.store.Summaries(ctx, r.cluster, missing)
		if err != nil {
			return nil, err
		}
		maps.Copy(kept, stored)
	}
	r.summaries = kept
	summaries := make([]model.Summary, len(runs))
	for i, run := range runs {
		summaries[i] = model.Summary{Interval: run.Interval(), Data: kept[run.Slot]}
	}
	return summaries, nil
}

func (r *recomputation) publishIfDue(ctx context.Context) error {
	if len(r.results) == 0 || r.unpublishedFor() < publishAfter {
		return nil
	}
	return r.publish(ctx)
}

func (r *recomputation) unpublishedFor() model.Micros {
	return model.MicrosOf(r.clock()) - r.results[0].ID.Began()
}

func (r *recomputation) publish(ctx context.Context) (err error) {
	if err := r.publishing.Wait(); err != nil || len(r.results) == 0 {
		return err
	}
	if r.unpublishedFor() > abandonedAfter/2 {
		return fmt.Errorf("the run of %s took over an hour, so another process may have dropped it", r.results[0].Start.Time())
	}
	// A month sealed meanwhile may have lost its facts while they were being read.
	if r.frozenTime, err = readFrozenTime(ctx, r.store, r.cluster); err != nil {
		return err
	}
	results := slices.DeleteFunc(r.results, func(result model.RunResult) bool { return r.isFinal(result.Slot) })
	r.results = nil
	r.publishing.Go(func() error { return r.publisher.Publish(ctx, results) })
	return nil
}
