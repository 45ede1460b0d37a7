package attribute_test

import (
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
)

// TestAccuracy prints the figures of docs/attribution.md with -v.
func TestAccuracy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name                 string
		logOnly, withMetrics float64
	}{{"metadata", 9, 2.4}, {"mixed", 8, 2.4}, {"operators", 11, 4}, {"midlife", 12, 4}, {"streaming", 15, 4}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := readRecording(t, recordings.Path(c.name))
			logOnly, withMetrics := (&world{requests: r.requests}).usage(), r.usage()
			modelled, modelledScale := misplaced(logOnly, r.ResourceBytes)
			calibrated, scale := misplaced(withMetrics, r.ResourceBytes)
			traced := tracedBindings(logOnly, r.BindingsByAuthor)
			t.Logf("misplaced: %.1f%% with the log alone (%.2f of the true total), %.1f%% with metrics (%.2f); %.0f%% of bindings traced",
				modelled, modelledScale, calibrated, scale, traced)
			if modelled > c.logOnly || calibrated > c.withMetrics || scale < 0.97 || scale > 1.03 || traced < 99 {
				t.Errorf("want at most %g%% and %g%%, the true total within 3%%, and 99%% traced", c.logOnly, c.withMetrics)
			}

			r.slot = model.Minute
			for _, usage := range [][]model.Usage{logOnly, withMetrics, r.usage()} {
				counts := map[string]int64{}
				for user, sum := range sumBy(usage, func(u *model.Usage) string { return " " + u.User }) {
					equal(t, "the fraction of a request", sum.Requests%model.OneRequest, 0)
					if sum.Requests != 0 { // CPU that no request explains has no user.
						counts[user[1:]] = sum.Requests / model.OneRequest
					}
				}
				if c.name == "streaming" { // Its policy leaves out one account.
					delete(counts, model.Unlogged)
				}
				equal(t, "requests", counts, r.Requests)
			}
		})
	}
}
