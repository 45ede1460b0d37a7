package diagnose_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func topOf(r *servicetest.Rig, query model.TopQuery) model.Top {
	r.T.Helper()
	top, err := r.Diagnose.Top(r.T.Context(), query)
	r.Must(err)
	return top
}

func TestTopAgreesWithTheReportAndKeepsTeamsApart(t *testing.T) {
	t.Parallel()
	w := script.NewWorkload(1, 30*model.Minute)
	w.WellBehaved()
	w.Every(model.Second, script.Request(script.AccountOf("shop", "app"), "update", "deployments.apps", "shop/web"))
	w.Every(2*model.Second, script.Request(script.AccountOf("kube-system", "job-controller"), "create", "pods", "web/job"))
	r := servicetest.Settled(t, w.Requests)
	r.Config.Set(servicetest.CentConfig())

	top := topOf(r, model.TopQuery{Period: model.Interval{From: script.Start, To: script.Start + 30*model.Minute}})
	report, err := r.Reports.Report(t.Context(), model.ReportQuery{Period: top.Period, By: []model.Dimension{model.DimCaller}})
	r.Must(err)
	near := func(got, want int64) bool { return math.Abs(float64(got-want)) <= 100+0.001*float64(want) }
	for _, row := range top.Rows {
		want := report.Rows[slices.IndexFunc(report.Rows, func(r model.ReportRow) bool { return r.Values[0] == row.User })]
		var trend model.Load
		for _, step := range row.Trend {
			trend.Add(step)
		}
		if !near(row.CPUMicros, want.CPUMicros) || !near(row.Bytes, want.Bytes) || !near(row.Requests*model.OneRequest, want.Requests) || trend != row.Load || row.Role != "" {
			t.Errorf("%s has %+v, its trend %+v and its report %+v", row.User, row.Load, trend, want.Quantities)
		}
	}
	if top.Total.Requests != int64(len(w.Requests)) || top.Live {
		t.Errorf("of %d requests, top has %+v", len(w.Requests), top.Total)
	}

	own, err := access.Team("web").Narrow(access.Everything(r.Set)).Top(t.Context(), model.TopQuery{})
	r.Must(err)
	if len(own.Rows) != 1 || own.Rows[0].Heaviest.Title() != "create pods" || own.Total.Requests != 150 || !slices.Equal(own.Rows[0].Teams, []string{"web"}) {
		t.Errorf("in the newest five minutes, the team sees %+v", own)
	}
	if _, err := r.Diagnose.Top(t.Context(), model.TopQuery{Period: model.Interval{From: script.Start}}); !errors.As(err, new(model.Mistake)) {
		t.Errorf("a period of years gives %v", err)
	}
}

func TestThrottlingHasCausesAndVictims(t *testing.T) {
	t.Parallel()
	hog, small, calm := script.AccountOf("ops", "hog"), script.AccountOf("shop", "small"), script.AccountOf("web", "calm")
	get := func(user string, code uint16) model.Request {
		return script.Request(user, "get", "configmaps", "web/flags", script.Failing(code))
	}
	update := func(user string) model.Request { return script.Request(user, "update", "deployments.apps", "web/app") }
	admin := script.Request("admin", "update", "deployments.apps", "web/app", func(r *model.Request) { r.Caller.Groups = []string{"system:masters"} })
	for name, c := range map[string]struct {
		play func(*script.Workload)
		want map[string]model.ThrottleRole
	}{
		"a flood": {func(w *script.Workload) {
			w.Every(model.Second/30, get(hog, 200))
			w.Every(model.Second/70, get(hog, 429))
			w.Every(model.Second, get(small, 429))
		}, map[string]model.ThrottleRole{hog: model.ThrottleCause, small: model.ThrottleVictim}},
		"a victim that retries, and a cause that is never refused": {func(w *script.Workload) {
			w.Every(model.Second/4, update(hog))
			w.Every(model.Second/10, get(small, 429))
		}, map[string]model.ThrottleRole{hog: model.ThrottleCause, small: model.ThrottleVictim}},
		"a contained flood beside a heavy caller": {func(w *script.Workload) {
			w.Every(model.Second/50, get(hog, 429))
			w.Every(model.Second/10, update(small))
		}, map[string]model.ThrottleRole{hog: model.ThrottleCause}},
		"a flood beside a heavy caller that is exempt": {func(w *script.Workload) {
			w.Every(model.Second/50, get(hog, 429))
			w.Every(model.Second, get(small, 429))
			w.Every(model.Second/10, admin)
		}, map[string]model.ThrottleRole{hog: model.ThrottleCause, small: model.ThrottleVictim}},
		"no cause but one that is exempt": {func(w *script.Workload) {
			w.Every(model.Second, get(small, 429))
			w.Every(model.Second/10, admin)
		}, map[string]model.ThrottleRole{"admin": model.ThrottleCause, small: model.ThrottleVictim}},
		"a disruption budget": {func(w *script.Workload) {
			w.Every(model.Second, script.Request(small, "create", "pods/eviction", "web/db-0", script.Failing(429)))
		}, map[string]model.ThrottleRole{}},
	} {
		w := script.NewWorkload(1, model.Minute)
		w.Every(5*model.Second, get(calm, 200))
		c.play(w)
		got := map[string]model.ThrottleRole{}
		top := topOf(servicetest.Settled(t, w.Requests), model.TopQuery{})
		for _, f := range advise.ToContain(&top) {
			if len(c.want) > 0 && f.User != hog {
				t.Errorf("%s: a FlowSchema is written for %s", name, f.User)
			}
		}
		for _, row := range top.Rows {
			if row.Role != "" {
				got[row.User] = row.Role
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTopShowsANewCallerBeforeItHasUsage(t *testing.T) {
	t.Parallel()
	w := script.NewWorkload(1, 4*model.Minute)
	w.Between(0, 3*model.Minute, model.Second, script.Request(script.AccountOf("web", "app"), "get", "pods", "web/a"))
	r := servicetest.Settled(t, w.Requests)
	r.Config.Set(servicetest.CentConfig())
	known := len(w.Requests)
	w.Between(3*model.Minute, 4*model.Minute, model.Second/10, script.Request(script.AccountOf("ops", "new"), "get", "pods", "web/a"))
	r.Write(w.Requests[known:])
	r.Clock = script.Start + 4*model.Minute
	if top := topOf(r, model.TopQuery{Limit: 1}); !top.Live || top.Callers != 2 || top.Rows[0].Teams[0] != "ops" || top.Rows[0].CPUShare < 0.7 {
		t.Errorf("got %+v", top)
	}
}

// apiserverScrapes are a step apart. In each step the apiserver answers 1,000 requests, and throttles some.
func apiserverScrapes(period model.Interval, step model.Micros, throttled func(at model.Micros) float64) (scrapes []model.Scrape) {
	var requests, refused float64
	for at := period.From; at <= period.To; at += step {
		requests, refused = requests+1000, refused+throttled(at)
		scrapes = append(scrapes, model.Scrape{Component: model.APIServer, Instance: "a", At: at, ProcessStart: period.From - model.Hour, Readings: []model.Reading{
			{Signal: model.APIFailures}, {Signal: model.APIRequests, Value: requests}, {Signal: model.APIThrottled, Value: refused},
		}})
	}
	return scrapes
}

func TestHealthHoldsEveryBreachOfALongPeriodAndEndsThem(t *testing.T) {
	t.Parallel()
	r := servicetest.New(t, script.Start+200*model.Day)
	// The second breach spans the border of the stretches that are read at once, and the third lasts to the end.
	for _, day := range []model.Micros{0, 62, 120} {
		middle := script.Start + day*model.Day
		period := model.Interval{From: max(script.Start, middle-model.Hour), To: min(middle+model.Hour, script.Start+120*model.Day)}
		r.Must(r.Writer.Write(t.Context(), model.Batch{Cluster: "prod", Scrapes: apiserverScrapes(period, model.Minute, func(at model.Micros) float64 {
			if at > middle-model.Quarter && at <= middle+model.Quarter {
				return 710
			}
			return 0
		})}))
	}
	w := script.NewWorkload(1, model.Minute)
	w.Every(model.Second/40, script.Request(script.AccountOf("ops", "hog"), "get", "pods", "ops/a", script.Failing(429)))
	w.Every(model.Second, script.Request(script.AccountOf("web", "app"), "get", "pods", "web/a", script.Failing(429)))
	r.Write(w.Requests)

	for now, ongoing := range map[model.Micros]bool{script.Start + 200*model.Day: false, script.Start + 120*model.Day + model.Minute: true} {
		r.Clock = now
		health, err := r.Diagnose.Health(t.Context(), "prod", model.Interval{From: script.Start})
		r.Must(err)
		if len(health.Breaches) != 3 || health.Breaches[0].Ongoing != ongoing || health.Breaches[1].Ongoing || *health.Score != 29 {
			t.Fatalf("the score is %g, with %+v", *health.Score, health.Breaches)
		}
		if first := health.Breaches[2]; len(first.Causes) != 1 || first.Causes[0].Throttled != 2400 || len(first.Victims) != 1 || first.Victims[0].Throttled != 60 {
			t.Errorf("the causes are %+v, and the victims %+v", first.Causes, first.Victims)
		}
	}
}

func TestTheFleetsOverviewIsEachClustersHealth(t *testing.T) {
	t.Parallel()
	r := servicetest.New(t, script.Start+5*model.Hour)
	r.Write(script.SteadyRequests(script.Start, 1, 0))
	for i := range model.Micros(4) {
		period := model.Interval{From: script.Start + i*7*model.Second, To: script.Start + (2+i)*model.Hour}
		r.Must(r.Writer.Write(t.Context(), model.Batch{Cluster: fmt.Sprint("c", i), Scrapes: apiserverScrapes(period, 17*model.Second, func(at model.Micros) float64 {
			return float64(i * (at / model.Second % 300))
		})}))
	}
	fleet, err := r.Diagnose.FleetHealth(t.Context(), model.Interval{})
	r.Must(err)
	var order []string
	for _, row := range fleet.Rows {
		health, err := r.Diagnose.Health(t.Context(), row.Cluster, model.Interval{})
		r.Must(err)
		if !cmp.Equal(row.Score, health.Score) || row.At != health.At {
			t.Errorf("%s is %+v in the overview, and %+v by itself", row.Cluster, row, health.Components)
		}
		order = append(order, fmt.Sprint(row.Cluster, " ", row.Stale, " ", len(row.Breached)))
	}
	if diff := cmp.Diff([]string{"c3 false 1", "c2 true 1", "c1 true 1", "c0 true 0", "prod false 0"}, order); diff != "" {
		t.Error(diff)
	}
}
