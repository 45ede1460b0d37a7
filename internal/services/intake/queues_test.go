package intake_test

import (
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/store"
)

func TestUndrainedFollowsTheLatestNote(t *testing.T) {
	t.Parallel()
	s, err := store.Open(t.Context(), testbed.ClickHouse(t))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	start := model.MicrosOf(time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC))
	month := model.Interval{From: start, To: start + 31*model.Day}
	now := month.To + 2*model.Hour
	queues := intake.NewQueues(s, func() *model.Config { return new(model.Config) }, now.Time)
	for _, step := range []struct {
		name      string
		note      model.Progress
		undrained int
	}{
		{"silent since before the month", model.Progress{At: start - model.Day, Drained: start - model.Day}, 0},
		{"silent since the month", model.Progress{At: month.To - model.Day, Drained: month.To - model.Day}, 1},
		{"closed empty", model.Progress{At: month.To - model.Hour, Drained: model.LatestTime}, 0},
		{"still working through the month", model.Progress{At: now - 3, Drained: month.To - 1, Waiting: 9}, 1},
		{"far behind, with what may be late events", model.Progress{At: now - 2, Drained: now - model.Hour, Waiting: 9}, 1},
		{"busy", model.Progress{At: now - 1, Drained: now - model.Second, Waiting: 9}, 0},
	} {
		step.note.Queue = "a queue"
		if err := queues.NoteProgress(t.Context(), []model.Progress{step.note}); err != nil {
			t.Fatal(err)
		}
		if got, err := queues.Undrained(t.Context(), month); err != nil || len(got) != step.undrained {
			t.Errorf("%s: got %q, %v", step.name, got, err)
		}
	}
}
