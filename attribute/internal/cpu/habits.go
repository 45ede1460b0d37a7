package cpu

import (
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/meter"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Beyond this many habits, or counts of them by window, further programs share a habit for each
// operation. Beyond twice as many, they share one for each class.
const maxHabits, maxCounts = 20_000, 1_000_000

// class is a broad kind of work. The values are stored.
type class uint8

const (
	reading class = iota
	listing
	writing
	watching
	// otherWork is refused requests, the opening of watches, and calls that touch no object.
	otherWork
	idling
	classes
)

func classOf(call *Call) class {
	switch op := call.Op; {
	case call.Outcome == kube.Refused:
	case op.Answer == kube.Stream:
		if call.Ends {
			return watching
		}
	case op.Effect != kube.None || op.DryRun:
		return writing
	case op.Answer == kube.Collection:
		return listing
	case op.Answer == kube.Object:
		return reading
	}
	return otherWork
}

// habit is one kind of call by one program. What the model gets wrong about one of its requests, it gets wrong about all.
type habit struct {
	// key is the same in every slot.
	key   uint64
	class class
	// resource is empty if the habit is shared by a class.
	resource string
	// local is set if its requests never reach etcd.
	local bool
}

// Habit numbers a slot's habits.
type Habit uint32

// Habits counts one slot's requests by habit, in the windows of the CPU counters.
type Habits struct {
	slot  model.Interval
	meter *meter.Meter
	costs *costs

	all   []habit
	index lookup.Table[Habit]
	// windows is zero if there is no counter to fit. counts holds that many for each habit.
	windows int
	counts  []uint32
	// active runs from the first request to the last.
	active model.Interval
	// window is that of the last request, which the next one usually shares.
	window     int
	windowTime model.Interval
}

// NewHabits starts a slot.
func NewHabits(slot model.Interval, m *meter.Meter) *Habits {
	hs := &Habits{slot: slot, meter: m, costs: measuredCosts(), active: model.Interval{From: slot.To, To: slot.From}}
	if m.APIServer.Any() || m.Etcd.Any() {
		hs.windows = len(m.Covered)
	}
	return hs
}

// Metered reports whether there is a counter to fit, and so anything to learn.
func (hs *Habits) Metered() bool { return hs.windows > 0 }

// HabitOf takes keys for the program and the operation that are the same in every slot.
func (hs *Habits) HabitOf(program, operation uint64, call Call) Habit {
	const odd1, odd2 = 0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f
	h := habit{class: classOf(&call), resource: call.Op.Stored}
	h.local = call.Outcome == kube.Refused || call.Op.FromCache || call.Op.Review
	kind := uint64(call.Outcome)<<16 | uint64(call.Selection)<<8 | uint64(h.class)
	for i, trait := range [...]bool{call.Op.FromCache, call.Op.DryRun, call.Op.FieldManager} {
		if trait {
			kind |= 1 << (24 + i)
		}
	}
	shared := (operation*odd2 ^ kind) * odd1
	room := min(maxHabits, maxCounts/max(1, hs.windows))
	if h.key = (program*odd1 ^ shared) * odd2; hs.index.Find(h.key) == nil && len(hs.all) >= room {
		if h.key = shared; hs.index.Find(h.key) == nil && len(hs.all) >= 2*room {
			h.key, h.resource = restOf(h.class), ""
		}
	}
	id, known := hs.index.Put(h.key)
	if !known {
		*id, hs.all = Habit(len(hs.all)), append(hs.all, h)
		hs.counts = append(hs.counts, make([]uint32, hs.windows)...)
	}
	return *id
}

// restOf is the key of a class's requests that are not told apart.
func restOf(c class) uint64 { return uint64(c) + 1 }

// Count notes when a request was answered. The opening of a watch may lie before the log began.
func (hs *Habits) Count(h Habit, at model.Micros, opening bool) {
	if hs.windows == 0 {
		return
	}
	at = max(hs.slot.From, min(at, hs.slot.To-1))
	if !hs.windowTime.Contains(at) {
		hs.window = hs.meter.Window(at)
		hs.windowTime = hs.meter.Interval(hs.window)
	}
	if !opening {
		hs.active = model.Interval{From: min(hs.active.From, at), To: max(hs.active.To, at)}
	}
	hs.counts[int(h)*hs.windows+hs.window]++
}

// CountIn notes requests of which only the meter's window is known.
func (hs *Habits) CountIn(h Habit, window int, requests int64) {
	if hs.windows > 0 {
		hs.countsOf(h)[window] += uint32(requests)
	}
}

func (hs *Habits) countsOf(h Habit) []uint32 { return hs.counts[int(h)*hs.windows:][:hs.windows] }
