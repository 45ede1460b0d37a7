package usage

import (
	"context"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// summaryCache holds runs' summaries, which each of the following slots reads again.
type summaryCache struct {
	byRun        map[runKey][]byte
	bytes, limit int
	emptiedAt    time.Time
}

type runKey struct {
	model.ClusterSlot
	id model.RunID
}

func keyOf(run model.Run) runKey {
	return runKey{model.ClusterSlot{Cluster: run.Cluster, Slot: run.Slot}, run.ID}
}

func newSummaryCache(limit int) *summaryCache {
	return &summaryCache{byRun: map[runKey][]byte{}, limit: limit}
}

// cachedRunBytes is about what an entry takes beside its summary.
const cachedRunBytes = 150

func (c *summaryCache) keep(run model.Run, summary []byte) {
	c.forget(run)
	c.byRun[keyOf(run)], c.bytes = summary, c.bytes+len(summary)+cachedRunBytes
}

func (c *summaryCache) forget(run model.Run) { c.drop(keyOf(run)) }

func (c *summaryCache) drop(key runKey) {
	if summary, held := c.byRun[key]; held {
		c.bytes -= len(summary) + cachedRunBytes
		delete(c.byRun, key)
	}
}

// trim drops summaries at random until there is room again, which still leaves some where the runs in use do not all fit.
func (c *summaryCache) trim(needed []model.Run) {
	if c.bytes <= c.limit {
		return
	}
	spared := make(map[runKey]bool, len(needed))
	for _, run := range needed {
		spared[keyOf(run)] = true
	}
	for key := range c.byRun {
		if c.bytes <= c.limit*3/4 {
			return
		}
		if !spared[key] {
			c.drop(key)
		}
	}
}

// rest follows a round. Now and then it lets go of all, since nothing tells it which runs are no longer needed.
func (c *summaryCache) rest(now time.Time) {
	const longestKept = 5 * time.Minute
	if c.trim(nil); now.Sub(c.emptiedAt) > longestKept {
		c.byRun, c.bytes, c.emptiedAt = map[runKey][]byte{}, 0, now
	}
}

func (c *summaryCache) missing(runs []model.Run) []model.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(run model.Run) bool { _, held := c.byRun[keyOf(run)]; return held })
}

// summariesOf reads what a slot's basis lacks together with what later slots will.
func (r *recomputation) summariesOf(ctx context.Context, slot model.Slot, basis []model.Run) ([]model.Summary, error) {
	r.summaries.trim(basis)
	for _, run := range r.summaries.missing(basis) {
		if at := slices.IndexFunc(r.results, func(result model.RunResult) bool { return keyOf(result.Run) == keyOf(run) }); at >= 0 {
			r.summaries.keep(run, r.results[at].Summary)
		}
	}
	if missing := r.summaries.missing(basis); len(missing) > 0 {
		if err := r.readSummaries(ctx, append(missing, r.summariesAhead(slot)...)); err != nil {
			return nil, err
		}
	}
	summaries := make([]model.Summary, len(basis))
	for i, run := range basis {
		summaries[i] = model.Summary{Interval: run.Interval(), Data: r.summaries.byRun[keyOf(run)]}
		if run.Grain == model.ByDay && run.Interval().Contains(slot.Start) {
			summaries[i].Interval = foldedBy(run)
		}
	}
	return summaries, nil
}

// summariesAhead guesses sizes from the runs' facts, and fills a quarter of the cache.
func (r *recomputation) summariesAhead(slot model.Slot) (ahead []model.Run) {
	const leastBytes, bytesPerFact, mostBytes, closingBytes = 500, 2, 256 << 10, 16 << 10
	room := r.summaries.limit / 4
	fits := func(runs []model.Run) bool {
		wanted := r.summaries.missing(runs)
		for _, run := range wanted {
			if room -= int(min(leastBytes+bytesPerFact*run.Facts, mostBytes)); run.Grain == model.ByDay {
				room -= closingBytes
			}
		}
		if room >= 0 {
			ahead = append(ahead, wanted...)
		}
		return room >= 0
	}
	// A day's closing that changes most often changes all later ones.
	for day := slot.Start + model.Day; slot.Grain == model.ByDay && day <= r.hours[len(r.hours)-1] && fits(r.shownIn(dayAt(day).Interval())); {
		day += model.Day
	}
	for _, next := range r.waiting {
		first, exists := next.firstPlainlyStale()
		restOfDay := model.Interval{From: first.Start, To: first.Start.Floor(model.Day) + model.Day}
		if exists && !fits(append(next.appendEarlier(nil, first), next.shownIn(restOfDay)...)) {
			break
		}
	}
	return ahead
}

func (r *round) readSummaries(ctx context.Context, runs []model.Run) error {
	// Some may be on their way to the store.
	if err := r.publishing.Wait(); err != nil {
		return err
	}
	slots := make([]model.ClusterSlot, len(runs))
	for i, run := range runs {
		slots[i] = keyOf(run).ClusterSlot
	}
	stored, err := r.store.Fleet().Summaries(ctx, slots)
	if err != nil {
		return err
	}
	for i, run := range runs {
		r.summaries.keep(run, stored[slots[i]])
	}
	return nil
}
