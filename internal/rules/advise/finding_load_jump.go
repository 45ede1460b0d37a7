package advise

import (
	"fmt"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	loadSteps         = 24
	leastHistorySteps = 4
	// A jump is this many times the caller's usual load, and twice its earlier peak, which holds its nightly jobs.
	jumpFactor = 5
	// Below this, a jump changes nobody's bill.
	jumpRequestsPerMinute = 30
)

// planLoadSteps compares a window with as long a time before it. Without that, its first half serves as history.
func planLoadSteps(f *model.HabitFilter, earliest model.Micros) {
	length := f.Window.To - f.Window.From
	f.StepsEnd, f.Step = f.Window.To, max(model.Minute, (length+loadSteps-1)/loadSteps)
	steps := min(int((f.StepsEnd-earliest)/f.Step), 2*loadSteps)
	f.RecentSteps = min(int((length+f.Step-1)/f.Step), steps/2)
	f.HistorySteps = steps - f.RecentSteps
	f.Surge = jumpRequestsPerMinute * int64(f.Step/model.Minute)
	if f.HistorySteps < leastHistorySteps {
		f.HistorySteps, f.RecentSteps = 0, 0
	}
}

func detectLoadJumps(o *Observation) (found []verdict) {
	for i := range o.Loads {
		load := &o.Loads[i]
		history := slices.Sorted(slices.Values(load.History))
		usual, earlierPeak := history[len(history)/2], history[len(history)-1]
		// A caller that was mostly absent has no history to jump against.
		if history[(len(history)-1)/2] == 0 {
			continue
		}
		var excess, steps int64
		for _, requests := range load.Recent {
			if requests >= max(jumpFactor*usual, 2*earlierPeak, usual+o.Filter.Surge) {
				excess, steps = excess+requests-usual, steps+1
			}
		}
		if steps == 0 {
			continue
		}
		peak, step := slices.Max(load.Recent), o.Filter.Step
		peakAt := o.Filter.StepsEnd - model.Micros(len(load.Recent)-slices.Index(load.Recent, peak))*step
		found = append(found, verdict{
			Habit: &load.Habit, verb: anything, resource: anything, requests: excess, avoidable: 1,
			evidence: fmt.Sprintf("Sent %s requests in the %s from %s UTC, %d times its usual %s. It stayed high for %s.",
				thousands(peak), roughly(step), peakAt.Time().Format("2006-01-02 15:04"), peak/usual, thousands(usual), roughly(model.Micros(steps)*step)),
			fix: "Look at what changed then: a release, a new replica count or a failing dependency. Its costs by verb and resource show what grew.",
		})
	}
	return found
}
