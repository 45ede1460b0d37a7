package report_test

import (
	"math"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
	"github.com/shopspring/decimal"
)

// allPages follows a list of requests to its end.
func allPages(r *servicetest.Rig, filter model.Filter) (requests []report.ClusterRequest) {
	r.T.Helper()
	query := report.RequestQuery{Period: model.Interval{From: script.Start - model.Day, To: script.Start + 30*model.Day}, Filter: filter, Limit: 20}
	for {
		page, err := r.Reports.Requests(r.T.Context(), query)
		r.Must(err)
		requests = append(requests, page.Requests...)
		if page.Older == 0 {
			return requests
		}
		query.Before = page.Older
	}
}

func TestPagesOfRequestsHoldExactlyWhatATeamWasCharged(t *testing.T) {
	t.Parallel()
	w := script.NewWorkload(1, 6*model.Day)
	app := script.AccountOf("web", "app")
	// Requests come in threes at one script.Instant, so that some straddle the end of a page.
	for range 3 {
		w.Between(0, 10*model.Minute, model.Minute, script.Request(app, "get", "pods", "db/primary"))
		w.Between(5*model.Day, 5*model.Day+5*model.Minute, model.Minute, script.Request(app, "get", "pods", "web/cart"))
	}
	// Midnight in Kolkata is at 18:30 UTC.
	handover := 18*model.Hour + model.Hour/2
	w.Between(handover-5*model.Minute, handover+7*model.Minute, model.Minute, script.Request(app, "get", "pods", "web/cart"))
	w.At(0, script.Request(app, "get", "pods/log", "web/cart"))
	w.At(0, script.Request(app, "delete", "pods", "web/cart"))
	w.At(0, script.Request(script.AccountOf("db", "app"), "get", "pods", "web/cart"))
	r := servicetest.Settled(t, w.Requests)
	r.Config.Set(&model.Config{Timezone: "Asia/Kolkata", Owners: model.Owners{Rules: []model.OwnerRule{
		{Namespace: "web", Team: "before", Until: "2017-03-02"}, {Namespace: "web", Team: "after"},
	}}})

	for team, want := range map[string]int{"before": 30 + 5, "after": 7 + 15, "stranger": 0} {
		requests := allPages(r, model.Filter{
			model.DimTeam: {team}, model.DimNamespace: {"web"}, model.DimComponent: {"app"}, model.DimVerb: {"get"}, model.DimResource: {"pods"},
		})
		distinct := map[model.AuditID]bool{}
		for i, request := range requests {
			distinct[request.ID] = true
			if (request.Received < script.Start+handover) != (team == "before") || i > 0 && request.Received > requests[i-1].Received {
				t.Errorf("team %s sees a request of %s at place %d", team, request.Received.Time(), i)
			}
		}
		if len(requests) != want || len(distinct) != want {
			t.Errorf("team %s sees %d requests, %d of them distinct, want %d", team, len(requests), len(distinct), want)
		}
	}
}

func TestSparseRequestsFillOnePageAndAddUpToTheirRow(t *testing.T) {
	t.Parallel()
	w := script.NewWorkload(1, 16*model.Day)
	w.Between(0, 15*model.Day, 30*model.Hour, script.Request(script.AccountOf("web", "app"), "get", "pods", "web/cart"))
	r := servicetest.Settled(t, w.Requests)
	r.Config.Set(servicetest.CentConfig(func(c *model.Config) {
		c.Owners.Rules = []model.OwnerRule{{Namespace: "web", Split: map[string]decimal.Decimal{"most": decimal.New(75, 0), "rest": decimal.New(25, 0)}}}
	}))
	page, err := r.Reports.Requests(t.Context(), report.RequestQuery{
		Period: model.Interval{From: script.Start, To: script.Start + 30*model.Day}, Limit: 20,
		Filter: model.Filter{
			model.DimTeam: {"most"}, model.DimNamespace: {"web"}, model.DimComponent: {"app"}, model.DimVerb: {"get"}, model.DimResource: {"pods"},
		},
	})
	r.Must(err)
	if len(page.Requests) != 12 || page.Count != 12 || page.Older != 0 {
		t.Fatalf("the page has %d of %d requests, and goes on before %d", len(page.Requests), page.Count, page.Older)
	}
	for _, request := range page.Requests {
		if request.Share != 0.75 || math.Abs(request.Cost-0.0075) > 1e-9 || request.Bytes == 0 || request.CPUMicros == 0 {
			t.Errorf("a request has the share %v, cost %v, %d bytes and %d µs", request.Share, request.Cost, request.Bytes, request.CPUMicros)
		}
	}
}
