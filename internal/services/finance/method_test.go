package finance_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/finance"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

// billedBy makes each hour cost 100.
func billedBy(method model.Method) func(*model.Config) {
	return func(c *model.Config) {
		c.Method, c.Clusters["prod"] = method, model.Cluster{Bill: model.Bill{PerHour: new(decimal.NewFromInt(100))}}
	}
}

// bindings are pods that the scheduler places in "shop".
func bindings(start string, count int) []model.Request {
	requests := script.CallsBy("shop", start, count)
	for i := range requests {
		requests[i].Caller, requests[i].Namespace, requests[i].Name = &model.Caller{User: "system:kube-scheduler"}, "shop", "pod"
		requests[i].Call, requests[i].Code = &model.Call{Verb: "create", Version: "v1", Resource: "pods", Subresource: "binding"}, 201
	}
	return requests
}

func writeScrapes(r *servicetest.Rig, component model.Component, cores float64) {
	batch, start := model.Batch{Cluster: "prod"}, script.Instant("2025-01-14 09:00")
	for minute := range 2 {
		batch.Scrapes = append(batch.Scrapes, model.Scrape{
			Component: component, Instance: "a", At: start + model.Micros(minute)*model.Minute, ProcessStart: start - model.Hour,
			Readings: []model.Reading{{Signal: model.CPUSeconds, Value: 1 + 60*cores*float64(minute)}},
		})
	}
	r.Must(r.Writer.Write(r.T.Context(), batch))
}

func TestMeasuredPoolsFollowTheScrapesAndOutlastThem(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t, billedBy(""))
	r.Write(bindings("2025-01-14 09:01", 1))
	r.Must(r.Config.Save(t.Context()))
	schedulersShare := func(view, condition string) string {
		r.Settle()
		r.Must(r.Reports.RefreshCharges(t.Context()))
		return r.Ask("SELECT round(toFloat64(sumIf(cost, driver = 'schedulings')) / toFloat64(sumIf(cost, driver = 'api_cpu')), 3) FROM " + view + " WHERE " + condition)
	}
	// 2.6 to 74.3, and then the scheduler has all but a hundredth of the controller manager's share too: 15.5 to 74.3.
	if got := schedulersShare("charges", "true"); got != "0.035" {
		t.Errorf("by default the scheduler's pool is %s of the apiserver's", got)
	}
	writeScrapes(r, model.Scheduler, 0.99)
	writeScrapes(r, model.ControllerManager, 0.01)
	if got := schedulersShare("charges", "true"); got != "0.209" {
		t.Errorf("once scraped the scheduler's pool is %s of the apiserver's", got)
	}

	january := r.CloseMonth("2025-01")
	if want := []model.Component{model.Scheduler, model.ControllerManager}; !slices.Equal(january.Pools.Scraped, want) {
		t.Errorf("the statement has the pools %+v", january.Pools)
	}
	r.Clock += 90 * model.Day
	r.SealDue()
	r.Config.Set(servicetest.CentConfig(billedBy(model.FixedMethod), func(c *model.Config) {
		bill := c.Clusters["prod"].Bill
		bill.Months = map[model.Month]decimal.Decimal{"2025-01": decimal.NewFromInt(2 * 74400)}
		c.Clusters["prod"] = model.Cluster{Bill: bill}
	}))
	r.CloseMonth("2025-02")
	if got := schedulersShare("statements", "kind = 'correction'"); got != "0.209" {
		t.Errorf("in a corrected invoice of the sealed month the scheduler's pool is %s of the apiserver's", got)
	}
	r.Expect("SELECT DISTINCT month, kind, method FROM statements ORDER BY ALL", "2025-01\tcharge\tmeasured\n2025-02\tcharge\tfixed\n2025-02\tcorrection\tmeasured")
	if exported := r.Exported("2025-02"); !strings.Contains(exported, "corrected invoice,2025-02-prod,closed,measured") {
		t.Errorf("the export does not give the correction's method:\n%s", exported)
	}
}

func TestAStoreKeepsTheFixedWeightsUntilItIsSwitched(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t, billedBy(model.FixedMethod))
	r.CloseMonth("2025-01")
	withLab := func(c *model.Config) { c.Clusters["lab"] = c.Clusters["prod"] }
	r.Config.Set(servicetest.CentConfig(billedBy(""), withLab))
	r.Write(append(script.CallsBy("ops", "2025-02-14 09:00", 10), bindings("2025-02-14 09:01", 1)...))
	r.Must(r.Writer.Write(t.Context(), model.Batch{Cluster: "lab", Requests: script.CallsBy("ops", "2025-02-14 09:00", 1)}))
	r.Settle()
	shopsCost := func() model.Money {
		report, err := r.Reports.Report(t.Context(), model.ReportQuery{Month: "2025-02", Filter: model.Filter{model.DimCluster: {"prod"}, model.DimTeam: {"shop"}}})
		r.Must(err)
		return report.Total.Cost
	}
	poolsCheck := func() model.Check {
		checks, err := r.Diagnose.Checkup(t.Context())
		r.Must(err)
		return checks[slices.IndexFunc(checks, func(c model.Check) bool { return c.Name == "pools" && c.Cluster == "prod" })]
	}
	kept, before := poolsCheck(), shopsCost()
	preview, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-02", DryRun: true})
	r.Must(err)
	if len(preview.Statements) != 2 || preview.Statements[0].Method() != "fixed" || preview.Statements[1].Method() != "fixed" {
		t.Errorf("the old cluster and the new one would be closed as %+v", preview.Statements)
	}

	r.Config.Set(servicetest.CentConfig(billedBy(model.MeasuredMethod), withLab))
	change := model.Currency("USD").Format(shopsCost() - before)
	if kept.Level != model.CheckWarn || !strings.Contains(kept.Detail, "shop "+change+" USD") || !strings.Contains(kept.Advice, "method: measured") {
		t.Errorf("the switch changed shop's cost by %s, and doctor had said %+v", change, kept)
	}
	if switched := poolsCheck(); switched.Level != model.CheckOK || !strings.HasPrefix(switched.Detail, "measured: api_cpu") {
		t.Errorf("after the switch doctor says %+v", switched)
	}
	closeProd := func(month model.Month, amend ...model.Month) *model.Statement {
		closed, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: month, Cluster: "prod", Force: true, Amend: amend})
		r.Must(err)
		return &closed.Statements[0]
	}
	if february := closeProd("2025-02"); february.Method() != "measured" || len(february.Revisions) != 0 {
		t.Errorf("February was closed by %s, and revises %+v", february.Method(), february.Revisions)
	}
	if march := closeProd("2025-03", "2025-01"); len(march.Revisions) != 1 || march.Revisions[0].Method() != "measured" {
		t.Errorf("amending January gave %+v", march.Revisions)
	}
}
