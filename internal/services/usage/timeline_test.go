package usage

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

// The rule stands in shownRuns and in the current_runs view. Each hour here has another history of three runs.
func TestTheTimelineShowsTheRunsThatTheViewShows(t *testing.T) {
	t.Parallel()
	r, start := newRig(t, model.LatestTime), script.Instant("2025-01-14 00:00")
	const kinds, histories = 5, 5 * 5 * 5
	var results []model.RunResult
	for history := range histories {
		hour := start + model.Micros(history)*model.Hour
		for _, kind := range []int{history % kinds, history / kinds % kinds, history / kinds / kinds} {
			run := [kinds]model.Run{
				{}, {Slot: hourAt(hour)}, {Slot: hourAt(hour), Live: true},
				{Slot: minuteAt(hour), Live: true}, {Slot: minuteAt(hour + 59*model.Minute), Live: true},
			}[kind]
			// An hour that has had its final run is never live again: see isLive.
			final := slices.ContainsFunc(results, func(earlier model.RunResult) bool { return earlier.Slot == run.Slot && !earlier.Live })
			if run.ID = model.RunID(len(results) + 1); kind != 0 && (!final || !run.Live) {
				results = append(results, model.RunResult{Run: run})
			}
		}
	}
	r.Must(r.store.Publish(t.Context(), "prod", results))
	r.write(script.SteadyRequests(start, histories, model.Hour))
	read := &timeline{Stretch: model.Stretch{Cluster: "prod", Interval: model.Interval{From: start, To: model.LatestTime}}}
	r.Must(r.fill(t.Context(), []*timeline{read}))
	var shown []string
	for hour := start; hour < start+histories*model.Hour; hour += model.Hour {
		for _, run := range read.shownRuns(hour) {
			shown = append(shown, fmt.Sprint(uint64(run.ID)))
		}
	}
	r.Expect("SELECT arrayStringConcat(groupArray(run), ' ') FROM (SELECT run FROM current_runs ORDER BY start)", strings.Join(shown, " "))
}
