package attribute_test

import (
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
)

// TestAccuracy prints the figures of docs/attribution.md with -v.
func TestAccuracy(t *testing.T) {
	for _, c := range []struct {
		name                 string
		logOnly, withMetrics float64
	}{{"metadata", 11, 3}, {"mixed", 11, 3}, {"operators", 15, 4.5}} {
		t.Run(c.name, func(t *testing.T) {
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
					counts[user[1:]] = sum.Requests / model.OneRequest
				}
				equal(t, "requests", counts, r.Requests)
			}
		})
	}
}
