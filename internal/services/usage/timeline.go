package usage

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"iter"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

// timeline is what has arrived and what has been computed for some of one cluster's time. It tells which runs are stale.
type timeline struct {
	// Stretch is the whole days that the timeline can judge. It also holds the day before, on which they build.
	model.Stretch
	// opening is the last day's run from before all that, where it is needed and there is one.
	opening []model.Run
	now     model.Micros
	rules   model.Rules
	frozenTime
	changes map[model.Slot]model.Change
	runs    map[model.Slot]model.Run
	// shown are the runs of hours and minutes that the views show, oldest first.
	shown []model.Run
	// spelt holds each set of rules as it enters a digest.
	spelt map[*model.Rules][]byte
	// behind holds the hours that had facts which their run had not seen, when the timeline was read.
	behind map[model.Slot]bool
	// hours start the hours that have facts, in order, and inventoried those that have an inventory.
	hours, inventoried []model.Micros
	// scratch is reused for each digest, since a fleet's month has many.
	scratch []byte
}

// judged yields the hours with facts that the timeline can judge, with their places in hours.
func (t *timeline) judged() iter.Seq2[int, model.Micros] {
	return func(yield func(int, model.Micros) bool) {
		for i, hour := range t.hours {
			if t.Contains(hour) && !yield(i, hour) {
				return
			}
		}
	}
}

func hourAt(start model.Micros) model.Slot   { return model.Slot{Grain: model.ByHour, Start: start} }
func minuteAt(start model.Micros) model.Slot { return model.Slot{Grain: model.ByMinute, Start: start} }
func dayAt(start model.Micros) model.Slot    { return model.Slot{Grain: model.ByDay, Start: start} }

// dayBases yields each day with the runs that it builds on, as they are when its turn comes.
func (t *timeline) dayBases() iter.Seq2[model.Slot, []model.Run] {
	return func(yield func(model.Slot, []model.Run) bool) {
		for i, hour := range t.judged() {
			if day := dayAt(hour.Floor(model.Day)); t.endsDay(i) && !yield(day, t.dayBasis(day)) {
				return
			}
		}
	}
}

// endsDay reports whether one of the hours is its day's last.
func (t *timeline) endsDay(i int) bool {
	return i+1 == len(t.hours) || t.hours[i+1].Floor(model.Day) != t.hours[i].Floor(model.Day)
}

func (t *timeline) dayBasis(day model.Slot) []model.Run {
	return append(t.appendClosing(nil, day.Start), t.shownIn(day.Interval())...)
}

// appendClosing adds the run of the last day that has one before an instant's day, if there is any.
func (t *timeline) appendClosing(runs []model.Run, at model.Micros) []model.Run {
	before, _ := slices.BinarySearch(t.hours, at.Floor(model.Day))
	for _, hour := range slices.Backward(t.hours[:before]) {
		if run, exists := t.runs[dayAt(hour.Floor(model.Day))]; exists {
			return append(runs, run)
		}
	}
	return append(runs, t.opening...)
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

// put enters a new run.
func (t *timeline) put(run model.Run) {
	if t.runs[run.Slot] = run; run.Grain != model.ByDay {
		hour := run.Start.Floor(model.Hour)
		t.shown = slices.Replace(t.shown, t.placeOf(hour), t.placeOf(hour+model.Hour), t.appendShown(nil, hour)...)
	}
}

// appendShown adds the runs of an hour that the views show. It follows the current_runs view.
func (t *timeline) appendShown(shown []model.Run, hour model.Micros) []model.Run {
	whole, exists := t.runs[hourAt(hour)]
	if exists && !whole.Live {
		return append(shown, whole)
	}
	before := len(shown)
	for start := hour; start < hour+model.Hour; start += model.Minute {
		if run, exists := t.runs[minuteAt(start)]; exists {
			shown = append(shown, run)
		}
	}
	if len(shown) == before && exists {
		return append(shown, whole)
	}
	return shown
}

func (t *timeline) placeOf(start model.Micros) int {
	return sort.Search(len(t.shown), func(i int) bool { return t.shown[i].Start >= start })
}

// shownIn returns the shown runs that lie wholly in the interval, oldest first. They hold until the next put.
func (t *timeline) shownIn(interval model.Interval) []model.Run {
	runs := t.shown[t.placeOf(interval.From):]
	return slices.Clip(runs[:sort.Search(len(runs), func(i int) bool { return runs[i].Interval().To > interval.To })])
}

func (t *timeline) shownRuns(hour model.Micros) []model.Run {
	return t.shownIn(hourAt(hour).Interval())
}

// A minute reads the summaries of this much time, which holds most watches, where it starts from the running day's run.
const recentMinutes = 10

// appendEarlier adds the runs whose summaries a slot of requests builds on: the last closing, and those in its lookBack.
// A minute is provisional, and a fleet's day is too much to replay for each. It starts from the running day's run instead.
func (t *timeline) appendEarlier(runs []model.Run, slot model.Slot) []model.Run {
	earlier := t.shownIn(t.lookBack(slot))
	if slot.Grain == model.ByMinute && len(earlier) > recentMinutes {
		if today, exists := t.runs[dayAt(slot.Start.Floor(model.Day))]; exists {
			from := min(foldedBy(today).To, slot.Start-recentMinutes*model.Minute)
			return append(append(runs, today), earlier[sort.Search(len(earlier), func(i int) bool { return earlier[i].Interval().To > from }):]...)
		}
	}
	return append(t.appendClosing(runs, slot.Start), earlier...)
}

// foldedBy is the day that ends with the last minute that a running day's run has seen.
func foldedBy(today model.Run) model.Interval {
	end := min(today.ID.Began().Floor(model.Minute)+model.Minute, today.Interval().To)
	return model.Interval{From: end - model.Day, To: end}
}

// lookBack holds a slot's own day, and the hour before it, for causes. It reaches back further only for what the closing does not hold.
func (t *timeline) lookBack(slot model.Slot) model.Interval {
	hour := slot.Start.Floor(model.Hour)
	from := min(hour.Floor(model.Day), hour-model.Hour)
	if t.changes[slot].Kinds.Has(model.WatchEndFacts) { // A watch's size follows from the writes during it.
		from = hour - model.Day
	} else if inventoried, found := t.lastInventoryHour(slot); found { // Its summary stands for the inventory.
		from = min(from, inventoried)
	}
	return model.Interval{From: from, To: slot.Start}
}

// lastInventoryHour looks through the day up to the slot's end.
func (t *timeline) lastInventoryHour(slot model.Slot) (hour model.Micros, found bool) {
	next, _ := slices.BinarySearch(t.inventoried, slot.Start+1)
	if next == 0 || t.inventoried[next-1]+model.Hour <= slot.Interval().To-model.Day {
		return 0, false
	}
	return t.inventoried[next-1], true
}

func (t *timeline) rulesFor(slot model.Slot) *model.Rules {
	for i := range t.months {
		if month := &t.months[i]; month.Period.Contains(slot.Start) {
			return &month.Rules
		}
	}
	return &t.rules
}

func (t *timeline) spell(rules *model.Rules) []byte {
	text, known := t.spelt[rules]
	if !known {
		text = fmt.Appendf(nil, "%q %q", rules.Shared, rules.Proxies)
		for _, pattern := range rules.Callers {
			text = fmt.Appendf(text, "%q", pattern)
		}
		t.spelt[rules] = text
	}
	return text
}

// inputs digests all that a run of the slot would read, given the runs whose summaries it takes.
func (t *timeline) inputs(slot model.Slot, summaries []model.Run) uint64 {
	change, add := t.changes[slot], binary.LittleEndian.AppendUint64
	read := t.scratch[:0]
	if slot.Grain != model.ByDay {
		read = append(add(read, change.Facts), t.spell(t.rulesFor(slot))...)
	}
	if change.Kinds.Has(model.WeakFacts) {
		// A better copy in a neighbouring hour hides a weak one in this.
		hour := slot.Start.Floor(model.Hour)
		read = add(add(read, t.changes[hourAt(hour-model.Hour)].Facts), t.changes[hourAt(hour+model.Hour)].Facts)
	}
	// A minute is provisional, and not worth redoing because an earlier one changed.
	if slot.Grain != model.ByMinute {
		for i := range summaries {
			run := &summaries[i]
			digest := run.SummaryDigest
			if run.Grain == model.ByDay && slot.Grain != model.ByDay {
				digest >>= 32
			}
			read = add(add(read, uint64(run.Start)), digest)
		}
	}
	t.scratch = read
	return xxhash.Sum64(read)
}

// summaryDigest gives the upper half of a day's digest to the little that hours read of its closing.
// So a change that is too small for them redoes only the later days' storage, which needs no facts.
func summaryDigest(slot model.Slot, summary []byte) uint64 {
	digest := fnv.New64a()
	digest.Write(summary)
	if slot.Grain != model.ByDay {
		return digest.Sum64()
	}
	return uint64(model.OpeningDigest(summary))<<32 | digest.Sum64()>>32
}
