package usage

import (
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func TestAFailedDeleteLeavesNoUsageBehindForGood(t *testing.T) {
	t.Parallel()
	start := script.Instant("2025-03-14 09:00")
	r := newRig(t, start+model.Day)
	r.write(script.SteadyRequests(start, 10, model.Second))
	r.settleAll()
	r.write(script.SteadyRequests(start+model.Minute, 5, model.Second))
	r.Clock++
	done := r.redo(everySlot)

	r.Ask("RENAME TABLE usage TO unreachable")
	if r.dropHidden(t.Context(), 0, done.replaced) == nil {
		t.Fatal("the delete succeeded")
	}
	r.Ask("RENAME TABLE unreachable TO usage")
	r.Clock += 2 * abandonedAfter
	r.Must(r.Tidy(t.Context()))
	r.Expect("SELECT count() FROM usage", r.Ask("SELECT count() FROM current_usage"))
}

func TestCountsOfPastMinutesAreDropped(t *testing.T) {
	t.Parallel()
	// The store notes minutes only near the real time.
	now := model.MicrosOf(time.Now())
	r := newRig(t, now)
	r.write(script.SteadyRequests(now-5*model.Minute, 3, model.Minute))
	r.settleAll()
	const counts = "SELECT sumIf(facts, grain = 'minute'), sumIf(facts, grain = 'hour') FROM changes"
	r.Must(r.Tidy(t.Context()))
	r.Expect(counts, "3\t3")
	r.Clock += 6 * model.Hour
	r.Must(r.Tidy(t.Context()))
	r.Expect(counts, "0\t3")

	status, err := r.store.Status(t.Context())
	if r.Must(err); status.FactBytes == 0 || status.FactGrowth < 8*status.FactBytes || status.FactGrowth > 24*status.FactBytes {
		t.Errorf("an hour or two of facts give %+v", status)
	}
}
