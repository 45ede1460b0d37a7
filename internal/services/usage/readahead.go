package usage

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

const (
	// A slot with more facts than this is streamed by queries of its own, which then cost little beside it.
	smallSlotFacts = 10_000
	// heldFacts bounds the memory of the small slots' requests that are read together.
	heldFacts = 60_000
)

// requestSource has the requests that are not weak. See store.RequestReader.
type requestSource interface {
	Calls(ctx context.Context, interval model.Interval, visit func(*model.Request)) error
	Watches(ctx context.Context, interval model.Interval, visit func(*model.Request)) error
}

// heldRequests are those of some of a cluster's slots, by time.
type heldRequests struct {
	intervals      []model.Interval
	calls, watches []model.Request
}

func (h *heldRequests) holds(slot model.Slot) bool {
	return h != nil && slices.ContainsFunc(h.intervals, func(held model.Interval) bool { return held.From <= slot.Start && slot.Interval().To <= held.To })
}

func (h *heldRequests) Calls(_ context.Context, interval model.Interval, visit func(*model.Request)) error {
	first := sort.Search(len(h.calls), func(i int) bool { return h.calls[i].Received >= interval.From })
	for i := first; i < len(h.calls) && h.calls[i].Received < interval.To; i++ {
		visit(&h.calls[i])
	}
	return nil
}

func (h *heldRequests) Watches(_ context.Context, interval model.Interval, visit func(*model.Request)) error {
	for i := range h.watches {
		if watch := &h.watches[i]; interval.Contains(watch.Received) || watch.Stage > model.ResponseStarted && interval.Contains(watch.WatchEnd()) {
			visit(watch)
		}
	}
	return nil
}

func (r *recomputation) streamed() *store.RequestReader {
	if r.reader == nil {
		r.reader = r.store.Requests(r.Cluster)
	}
	return r.reader
}

// requestsOf reads a small slot together with those that are likely to follow it, in this cluster and in the waiting ones.
func (r *recomputation) requestsOf(ctx context.Context, slot model.Slot) (requestSource, error) {
	if !r.isPlainlyStale(slot) {
		r.rippled++
	}
	if r.changes[slot].Facts > smallSlotFacts {
		return r.streamed(), nil
	}
	if held := r.held[r.Cluster]; held.holds(slot) {
		return held, nil
	}
	room := uint64(heldFacts)
	stretches := r.smallSlotsFrom(slot, &room)
	for _, next := range r.waiting {
		// Neighbours in the round are mostly neighbours in the table.
		if room < smallSlotFacts {
			break
		}
		if first, exists := next.firstPlainlyStale(); exists && next.changes[first].Facts <= smallSlotFacts {
			stretches = append(stretches, next.smallSlotsFrom(first, &room)...)
		}
	}
	r.held = map[string]*heldRequests{}
	for _, stretch := range stretches {
		held := cmp.Or(r.held[stretch.Cluster], &heldRequests{})
		r.held[stretch.Cluster], held.intervals = held, append(held.intervals, stretch.Interval)
	}
	err := r.store.Fleet().Requests(ctx, stretches, func(cluster string, request *model.Request) {
		if held := r.held[cluster]; request.IsWatch() {
			held.watches = append(held.watches, *request)
		} else {
			held.calls = append(held.calls, *request)
		}
	})
	return r.held[r.Cluster], err
}

// isPlainlyStale reports whether a slot will be redone, whatever becomes of those before it.
func (r *recomputation) isPlainlyStale(slot model.Slot) bool {
	run, exists := r.runs[slot]
	stale := !exists || run.Facts != r.changes[slot].Facts || run.Live && !r.isLive(slot) ||
		r.isOpen(slot) && run.Attribution < model.AttributionVersion || r.isForced(slot)
	return stale && (!r.choice.isPaced() || r.dueAt(slot) <= r.now)
}

func (r *recomputation) firstPlainlyStale() (model.Slot, bool) {
	for _, hour := range r.judged() {
		for _, slot := range r.chosenSlots(hour) {
			if r.isPlainlyStale(slot) {
				return slot, true
			}
		}
	}
	return model.Slot{}, false
}

// smallSlotsFrom takes room for a slot and the small ones after it. A change may ripple through the hours that
// are not plainly stale, so it takes the more of them the further it has. It ripples through no minute.
func (r *recomputation) smallSlotsFrom(first model.Slot, room *uint64) []model.Stretch {
	stretches, doubtful := []model.Stretch{{Cluster: r.Cluster, Interval: first.Interval()}}, 1+2*r.rippled
	*room -= min(*room, r.changes[first].Facts)
	passedOver := false
	for _, hour := range r.judged() {
		if hour+model.Hour <= first.Interval().To {
			continue
		}
		slots := r.chosenSlots(hour)
		for _, slot := range slots {
			if slot.Start < first.Interval().To {
				continue
			}
			facts, plain := r.changes[slot].Facts, r.isPlainlyStale(slot)
			if slot.Grain == model.ByMinute && (!plain || facts > smallSlotFacts) {
				passedOver = true
				continue
			}
			if !plain {
				doubtful--
			}
			if doubtful < 0 || facts > min(*room, smallSlotFacts) {
				return stretches
			}
			if passedOver {
				stretches = append(stretches, model.Stretch{Cluster: r.Cluster, Interval: slot.Interval()})
			}
			stretches[len(stretches)-1].To, *room, passedOver = slot.Interval().To, *room-facts, false
		}
		if len(slots) == 0 {
			break
		}
	}
	return stretches
}
