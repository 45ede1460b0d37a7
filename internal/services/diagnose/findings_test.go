package diagnose_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/ingest/metrics"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func findings(r *servicetest.Rig, query model.FindingsQuery) []model.Finding {
	r.T.Helper()
	found, err := r.Diagnose.Findings(r.T.Context(), query)
	r.Must(err)
	return found.Rows
}

// verdicts lists "component kind" for each finding, once.
func verdicts(findings []model.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, f.Component+" "+string(f.Kind))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func TestWellBehavedCallersRaiseNothing(t *testing.T) {
	t.Parallel()
	for seed, length := range []model.Micros{4 * model.Minute, 25 * model.Minute, 2 * model.Hour} {
		w := script.NewWorkload(uint64(seed), length)
		w.WellBehaved()
		for _, f := range findings(servicetest.Settled(t, w.Requests), model.FindingsQuery{}) {
			t.Errorf("in %d minutes, %s is accused of %s: %s", length/model.Minute, f.User, f.Kind, f.Evidence)
		}
	}
}

func TestEachKindOfFindingIsFoundAmongWellBehavedCallers(t *testing.T) {
	t.Parallel()
	w := script.NewWorkload(7, 20*model.Minute)
	w.WellBehaved()
	tenant := func(name string) string { return script.AccountOf("web", name) }
	w.Every(5*model.Second, script.Request(tenant("fast-poller"), "list", "pods", "web"))
	w.Every(97*model.Second, script.Request(tenant("slow-poller"), "list", "pods", "web", script.Paged))
	w.Every(6*model.Minute, script.Request(tenant("backup"), "list", "secrets", ""))
	w.Every(model.Second, script.Request(tenant("reloader"), "get", "configmaps", "web/flags"))
	for _, code := range []uint16{403, 404, 409, 429} {
		w.Every(3*model.Second, script.Request(tenant(fmt.Sprint("loop-", code)), "update", "secrets", "web/tls", script.Failing(code)))
	}
	w.Every(4*model.Second, script.Request("", "list", "nodes", "", script.Failing(401)))
	w.Every(11*model.Second, script.Request(tenant("flapper"), "watch", "pods", "web", script.Lasting(10*model.Second)))
	w.Every(2*model.Second, script.Request(tenant("stamper"), "patch", "deployments.apps/status", "web/cart"))
	for i := range 600 {
		w.At(0, script.Request("ann", "create", "services", fmt.Sprint("crowded/s", i), func(r *model.Request) { r.Code = 201 }))
	}
	var spans []model.Span
	traced := len(w.Requests)
	w.Every(10*model.Second, script.Request(tenant("script"), "list", "pods", "web", script.UsingAgent("OpenAPI-Generator/31.0.0/python")))
	w.Every(6*model.Minute, script.Request(tenant("seeker"), "list", "services", "", script.Paged, func(r *model.Request) { r.LabelSelector = "name=needle" }))
	for _, r := range w.Requests[traced:] {
		bytes := map[string]int64{"pods": 500_000, "services": 900}[r.Call.Resource]
		spans = append(spans, model.Span{ID: r.ID.UUID, Start: r.Received, End: r.Ended, WireBytes: bytes})
	}
	w.At(0, script.Request(tenant("legacy"), "get", "cronjobs.batch", "web/report", func(r *model.Request) { r.Call.Traits, r.Call.RemovedIn = model.Deprecated, "1.25" }))
	w.At(0, script.Request(tenant("impostor"), "get", "nodes", "/node-1", script.UsingAgent("kubelet/v1.34.3")))
	w.Between(0, w.Length, 10*model.Second, script.Request(tenant("grower"), "create", "events", "web"))
	w.Between(17*model.Minute, w.Length, model.Second/5, script.Request(tenant("grower"), "create", "events", "web"))
	want := []string{
		"(anonymous) error-loop", "backup cluster-wide-list", "fast-poller list-polling", "flapper watch-restarts", "grower load-jump",
		"impostor forged-user-agent", "legacy deprecated-api", "loop-403 error-loop", "loop-404 error-loop", "loop-409 error-loop",
		"loop-429 error-loop", "reloader hot-get", "script json-client", "script list-polling", "seeker wasteful-scan", "slow-poller list-polling", "stamper write-churn",
	}
	for i := range 5 {
		// A CronJob's pod lands on another node each time, and starts up to a second late.
		for run := range 4 {
			w.At(model.Micros(run)*5*model.Minute+w.UpTo(model.Second), script.Request(tenant(fmt.Sprint("cron-", i)), "list", "services", "web", script.OnNode(run)))
		}
		want = append(want, fmt.Sprintf("cron-%d thundering-herd", i))
	}
	slices.Sort(want)

	r := servicetest.Settled(t, w.Requests)
	r.Must(r.Writer.Write(t.Context(), model.Batch{Cluster: "prod", Requests: w.Requests, Spans: spans}))
	r.Settle()
	found := findings(r, model.FindingsQuery{Bill: new(model.Money(100_000))})
	if diff := cmp.Diff(want, verdicts(found)); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
	for _, kind := range model.FindingKinds() {
		if !slices.ContainsFunc(found, func(f model.Finding) bool { return f.Kind == kind }) {
			t.Errorf("this test has no caller for %s", kind)
		}
	}
	for i, f := range found {
		if f.Evidence == "" || f.Fix == "" || f.Saving > f.Cost || f.Share <= 0 || i > 0 && f.Cost > found[i-1].Cost {
			t.Errorf("finding %d is incomplete or out of order: %+v", i, f)
		}
		if f.Component == "reloader" && f.Requests != 1200 {
			t.Errorf("the reloader's finding counts %d requests after a replay, want 1200", f.Requests)
		}
	}
}

func TestFindingsCostWhatTheirCallerIsBilled(t *testing.T) {
	t.Parallel()
	w := script.NewWorkload(1, model.Hour)
	w.Every(model.Second, script.Request(script.AccountOf("web", "reloader"), "get", "configmaps", "web/flags"))
	w.Every(2*model.Second, script.Request(script.AccountOf("db", "operator"), "get", "leases.coordination.k8s.io", "db/lock"))
	r, bill := servicetest.Settled(t, w.Requests), model.Money(90_000)
	report, err := r.Reports.Report(t.Context(), model.ReportQuery{Bill: &bill, Filter: model.Filter{model.DimComponent: {"reloader"}}})
	r.Must(err)
	billed := float64(report.Total.Cost)

	configure := func(cluster model.Cluster) {
		r.Config.Set(&model.Config{
			Clusters: map[string]model.Cluster{"prod": cluster},
			Owners:   model.Owners{Rules: []model.OwnerRule{{Namespace: "web", Team: "storefront"}}},
		})
	}
	for name, c := range map[string]struct {
		cluster model.Cluster
		bill    *model.Money
		want    float64
	}{
		"no bill":    {want: 0},
		"given":      {bill: &bill, want: billed},
		"configured": {cluster: model.Cluster{Bill: model.Bill{PerMonth: new(decimal.NewFromInt(900))}}, want: billed},
		// One request a second for the 31 days of March, at a hundredth of a cent each.
		"rates": {cluster: model.Cluster{Rates: model.PerDriver{model.RequestsDriver: decimal.New(1, -4)}}, want: 31 * 86400 / 100},
	} {
		configure(c.cluster)
		found := findings(r, model.FindingsQuery{Bill: c.bill})
		if len(found) != 1 || math.Abs(float64(found[0].Cost)-c.want) > c.want/50 || found[0].Priced != (c.want > 0) ||
			found[0].Share == 0 || !slices.Equal(found[0].Teams, []string{"storefront"}) {
			t.Errorf("%s: got %+v, want one finding of storefront's that costs %.0f", name, found, c.want)
		}
	}
}

func TestFindingsLookAtTheNewestDataOfTheirPeriod(t *testing.T) {
	t.Parallel()
	w := script.NewWorkload(1, 3*model.Day)
	w.Between(0, 30*model.Minute, model.Second, script.Request(script.AccountOf("web", "fixed"), "get", "configmaps", "web/flags"))
	w.Between(2*model.Day, 2*model.Day+30*model.Minute, model.Second, script.Request(script.AccountOf("web", "current"), "get", "configmaps", "web/flags"))
	r := servicetest.Settled(t, w.Requests)
	for want, query := range map[string]model.FindingsQuery{
		"[current hot-get]":               {Window: model.Day},
		"[fixed hot-get]":                 {Window: model.Day, Period: model.Interval{To: script.Start + model.Day}},
		"[current hot-get fixed hot-get]": {Cluster: "prod"},
		"[]":                              {Period: model.Interval{From: script.Start + 3*model.Day}},
	} {
		if got := fmt.Sprint(verdicts(findings(r, query))); got != want {
			t.Errorf("%+v finds %s, want %s", query, got, want)
		}
	}
}

func TestJobsThatRanBeforeABusyClustersNewestRequestsAreFound(t *testing.T) {
	t.Parallel()
	const night = 2 * model.Hour
	w := script.NewWorkload(1, model.Day)
	account := func(name string) string { return script.AccountOf("ops", name) }
	w.Every(20*model.Second, script.Request(account("steady"), "list", "pods", "ops"))
	w.Every(30*model.Second, script.Request(account("calm"), "get", "configmaps", "ops/settings"))
	w.Between(night, night+3*model.Minute, 30*model.Second, script.Request(account("backup"), "list", "secrets", "", script.Paged))
	w.Between(night, night+5*model.Minute, model.Second, script.Request(account("waiter"), "get", "secrets", "ops/key", script.Failing(404)))
	w.At(night, script.Request(account("calm"), "get", "cronjobs.batch", "ops/a", func(r *model.Request) { r.Call.Traits = model.Deprecated }))
	// Its last run is among the newest requests, at twice the day's rate.
	w.Between(50*model.Minute, model.Day, model.Hour, script.Request(account("hourly"), "list", "pods", "", script.Paged))
	for page := range model.Micros(40) {
		w.Between(50*model.Minute+page+1, model.Day, model.Hour,
			script.Request(account("hourly"), "list", "pods", "", script.Paged, func(r *model.Request) { r.Call.Traits = model.Continued }))
	}
	r := servicetest.Settled(t, w.Requests)

	quick, err := r.Diagnose.Findings(t.Context(), model.FindingsQuery{Window: model.Day, Requests: 100})
	r.Must(err)
	const want = "[backup list-polling calm deprecated-api hourly cluster-wide-list steady list-polling waiter error-loop]"
	if got := fmt.Sprint(verdicts(quick.Rows)); got != want || len(quick.Rows) != 5 || !quick.Shortened {
		t.Errorf("%d findings: %s, want %s", len(quick.Rows), got, want)
	}
	// Each is what a look at every request gives, but for the caller that the newest requests show as it is.
	thorough := findings(r, model.FindingsQuery{Window: model.Day})
	isSteady := func(f model.Finding) bool { return f.Component == "steady" }
	if steady := slices.IndexFunc(quick.Rows, isSteady); steady < 0 || quick.Rows[steady].Lists != 90 {
		t.Errorf("the steady poller should be judged by half an hour: %+v", quick.Rows)
	}
	if diff := cmp.Diff(slices.DeleteFunc(thorough, isSteady), slices.DeleteFunc(quick.Rows, isSteady)); diff != "" {
		t.Errorf("(-thorough +quick):\n%s", diff)
	}
}

func TestFindingsOnRecordingsNameThePlantedOffenders(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"mixed", "operators"} {
		requests, err := logfile.ReadFile(recordings.Path(name, "audit.log.gz"))
		if err != nil {
			t.Fatal(err)
		}
		r := servicetest.Settled(t, requests)
		var expected struct{ Offenders []string }
		content, err := os.ReadFile(recordings.Path(name, "expected.json"))
		r.Must(err)
		r.Must(json.Unmarshal(content, &expected))
		accused := map[string]bool{}
		for _, f := range findings(r, model.FindingsQuery{}) {
			accused[f.User] = true
			// The tenants of the other recordings all poll, though only some were planted for it.
			if name == "operators" && !slices.Contains(expected.Offenders, f.User) ||
				attribute.Classify(model.Rules{}, &model.Caller{User: f.User}).Kind == model.ControlPlaneCaller {
				t.Errorf("%s: %s is accused of %s: %s", name, f.User, f.Kind, f.Evidence)
			}
		}
		for _, offender := range expected.Offenders {
			if !accused[offender] {
				t.Errorf("%s: %s was missed", name, offender)
			}
		}
	}
}

func TestAWastefulScanIsPricedByItsCPU(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{"cpu-cache": "[selector]", "cpu-etcd": "[selector]", "midlife": "[]"} {
		requests, err := logfile.ReadFile(recordings.Path(name, "audit.log.gz"))
		if err != nil {
			t.Fatal(err)
		}
		batch := model.Batch{Cluster: "prod"}
		err = metrics.ReadDir(recordings.Path(name, "metrics"), func(scrape model.Scrape) error {
			batch.Scrapes = append(batch.Scrapes, scrape)
			return nil
		}, func(model.Reject) {})
		r := servicetest.Settled(t, requests)
		r.Must(errors.Join(err, r.Writer.Write(t.Context(), batch)))
		r.Settle()
		bill := model.Money(1_000_000)
		var accused []string
		for _, f := range findings(r, model.FindingsQuery{Bill: &bill}) {
			if f.Kind != "wasteful-scan" {
				continue
			}
			accused = append(accused, f.Namespace)
			t.Logf("%s: %s", name, f.Evidence)
			// This tenant does nothing else.
			report, err := r.Reports.Report(t.Context(), model.ReportQuery{Bill: &bill, Filter: model.Filter{model.DimCaller: {f.Caller}}})
			r.Must(err)
			if billed := float64(report.Total.Cost); math.Abs(float64(f.Cost)-billed) > billed/50 || f.Saving < f.Cost*9/10 {
				t.Errorf("%s: the tenant is billed %.0f, and its finding is %+v", name, billed, f)
			}
		}
		if fmt.Sprint(accused) != want {
			t.Errorf("%s: %v are accused, want %s", name, accused, want)
		}
	}
}
