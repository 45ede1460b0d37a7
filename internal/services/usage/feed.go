package usage

import (
	"context"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
)

// factsPerChunk bounds how many spans are held at a time.
const factsPerChunk = 400_000

// attributeRequests feeds a slot's facts to attribution, in the order that it asks for.
func (r *recomputation) attributeRequests(ctx context.Context, slot model.Slot, earlier []model.Summary) (model.UsageRows, []byte, error) {
	interval, change := slot.Interval(), r.changes[slot]
	input := attribute.Input{Slot: interval, Rules: *r.rulesFor(slot), Earlier: earlier}
	if err := r.readEvidence(ctx, change, &input); err != nil {
		return model.UsageRows{}, nil, err
	}
	requests, err := r.requestsOf(ctx, slot)
	if err != nil {
		return model.UsageRows{}, nil, err
	}
	f := feed{recomputation: r, requests: requests, change: change, run: attribute.NewRun(input)}
	for _, step := range []func(context.Context) error{f.readWeak, f.addCalls, f.addWatches} {
		if err := step(ctx); err != nil {
			return model.UsageRows{}, nil, err
		}
	}
	usage, summary := f.run.Conclude()
	return usage, summary, nil
}

func (r *recomputation) readEvidence(ctx context.Context, change model.Change, input *attribute.Input) (err error) {
	slot := input.Slot
	if change.Kinds.Has(model.ScrapeFacts) {
		around := model.Interval{From: slot.From - model.ScrapeMargin, To: slot.To + model.ScrapeMargin}
		if input.Scrapes, err = r.store.Scrapes(ctx, r.Cluster, around); err != nil {
			return err
		}
	}
	if _, found := r.lastInventoryHour(change.Slot); found {
		input.Inventory, err = r.store.LatestInventory(ctx, r.Cluster, model.Interval{From: slot.To - model.Day, To: slot.To})
	}
	return err
}

// feed is the reading of one slot.
type feed struct {
	*recomputation
	requests requestSource
	change   model.Change
	run      *attribute.Run
	// Weak copies are read apart, and merged in by time.
	weakCalls, weakWatches []model.Request
}

func (f *feed) readWeak(ctx context.Context) error {
	if !f.change.Kinds.Has(model.WeakFacts) {
		return nil
	}
	return f.streamed().Weak(ctx, f.change.Interval(), func(r *model.Request) {
		switch {
		case r.IsWatch():
			f.weakWatches = append(f.weakWatches, *r)
		case f.change.Interval().Contains(r.Received):
			f.weakCalls = append(f.weakCalls, *r)
		}
	})
}

func (f *feed) addCalls(ctx context.Context) error {
	slot, traced := f.change.Interval(), f.change.Kinds.Has(model.SpanFacts)
	step := slot.To - slot.From
	if traced {
		step /= model.Micros(f.change.Facts/factsPerChunk + 1)
	}
	for from := slot.From; from < slot.To; from += step {
		chunk := model.Interval{From: from, To: min(from+step, slot.To)}
		if traced {
			if err := f.useSpans(ctx, f.store.Spans, chunk); err != nil {
				return err
			}
		}
		err := f.requests.Calls(ctx, chunk, func(r *model.Request) {
			f.addWeakCallsBefore(r.Received)
			f.run.Add(r)
		})
		if err != nil {
			return err
		}
		f.addWeakCallsBefore(chunk.To)
	}
	return nil
}

func (f *feed) addWeakCallsBefore(end model.Micros) {
	for len(f.weakCalls) > 0 && f.weakCalls[0].Received < end {
		f.run.Add(&f.weakCalls[0])
		f.weakCalls = f.weakCalls[1:]
	}
}

func (f *feed) addWatches(ctx context.Context) error {
	slot := f.change.Interval()
	if f.change.Kinds.Has(model.SpanFacts) {
		if err := f.useSpans(ctx, f.store.SpansEnded, slot); err != nil {
			return err
		}
	}
	add := func(watch *model.Request) {
		if slot.Contains(watch.Received) {
			f.run.Add(watch)
		}
		if watch.Stage > model.ResponseStarted && slot.Contains(watch.WatchEnd()) {
			f.run.EndWatch(watch)
		}
	}
	if err := f.requests.Watches(ctx, slot, add); err != nil {
		return err
	}
	for i := range f.weakWatches {
		add(&f.weakWatches[i])
	}
	return nil
}

func (f *feed) useSpans(ctx context.Context, read func(context.Context, string, model.Interval) ([]model.Span, error), during model.Interval) error {
	spans, err := read(ctx, f.Cluster, model.Interval{From: during.From - model.SpanSkew, To: during.To + model.SpanSkew})
	if err == nil {
		f.run.UseSpans(spans)
	}
	return err
}
