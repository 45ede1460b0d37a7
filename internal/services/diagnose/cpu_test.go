package diagnose_test

import (
	"math"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func TestABreachBlamesWhoUsedTheCPUAndNotWhoWaited(t *testing.T) {
	t.Parallel()
	w := script.NewWorkload(1, 30*model.Minute)
	throttled, worker, earlier := script.AccountOf("a", "throttled"), script.AccountOf("b", "worker"), script.AccountOf("c", "earlier")
	w.Every(10*model.Second, script.Request(throttled, "get", "configmaps", "a/flags", script.Failing(429), script.Lasting(15*model.Second)))
	w.Every(model.Second, script.Request(worker, "update", "deployments.apps", "b/web"))
	// In the same quarter-hour as the breach, and far heavier.
	w.Between(0, 4*model.Minute, model.Second/10, script.Request(earlier, "update", "deployments.apps", "c/web"))
	r := servicetest.Settled(t, w.Requests)

	callers, err := r.Store.HeaviestCallers(t.Context(), "prod", model.Interval{From: script.Start + 5*model.Minute, To: script.Start + 10*model.Minute}, 5)
	r.Must(err)
	if len(callers) != 2 || callers[0].User != worker || callers[0].Heaviest != "update deployments" || callers[0].CPUPercent < 90 || callers[1].Percent < 90 {
		t.Fatalf("the callers are %+v", callers)
	}
	report, err := r.Reports.Report(t.Context(), model.ReportQuery{Filter: model.Filter{model.DimUser: {worker}}})
	r.Must(err)
	if part := callers[0].CPUSeconds * 1e6 / float64(report.Total.CPUMicros); math.Abs(part*6-1) > 0.05 {
		t.Errorf("5 minutes of 30 hold %g of the worker's CPU", part)
	}
}

func TestSizeGivesEachTeamTheCoresThatItUsed(t *testing.T) {
	t.Parallel()
	w := script.NewWorkload(1, 3*model.Hour)
	// The second hour has no data, and must not count as an idle one.
	for _, from := range []model.Micros{0, 2 * model.Hour} {
		w.Between(from, from+model.Hour, 4*model.Second, script.Request(script.AccountOf("shop", "app"), "update", "deployments.apps", "shop/web"))
		w.Between(from, from+model.Hour, 4*model.Second, script.Request(script.AccountOf("web", "app"), "get", "pods", "web/gone", script.Failing(403)))
	}
	r := servicetest.Settled(t, w.Requests)
	r.Config.Set(servicetest.CentConfig())
	size, err := r.Diagnose.Size(t.Context(), "prod", model.Interval{}, model.SizePlan{})
	r.Must(err)
	report, err := r.Reports.Report(t.Context(), model.ReportQuery{Filter: model.Filter{model.DimTeam: {"shop"}}})
	r.Must(err)
	shop, want := size.Teams[0], float64(report.Total.CPUMicros)/float64(2*model.Hour)
	if shop.Team != "shop" || want == 0 || math.Abs(shop.UsedCPU.Value/want-1) > 0.01 {
		t.Errorf("the first team is %+v, want shop with %g cores", shop, want)
	}
}
