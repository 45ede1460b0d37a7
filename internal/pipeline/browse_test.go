package pipeline

import (
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

// allPages follows a list of requests to its end.
func (r *rig) allPages(filter model.Filter) (requests []model.ClusterRequest) {
	r.t.Helper()
	query := model.RequestQuery{Period: model.Interval{From: workloadStart - model.Day, To: workloadStart + 30*model.Day}, Filter: filter, Limit: 20}
	for {
		page, err := r.Requests(r.t.Context(), query)
		r.must(err)
		requests = append(requests, page.Requests...)
		if page.Older == 0 {
			return requests
		}
		query.Period.To = page.Older
	}
}

func TestPagesOfRequestsHoldExactlyWhatATeamWasCharged(t *testing.T) {
	w := newWorkload(1, 6*model.Day)
	app := accountOf("web", "app")
	// Requests come in threes at one instant, so that some straddle the end of a page.
	for range 3 {
		w.between(0, 10*model.Minute, model.Minute, scripted(app, "get", "pods", "db/primary"))
		w.between(5*model.Day, 5*model.Day+5*model.Minute, model.Minute, scripted(app, "get", "pods", "web/cart"))
	}
	// Midnight in Kolkata is at 18:30 UTC.
	handover := 18*model.Hour + model.Hour/2
	w.between(handover-5*model.Minute, handover+7*model.Minute, model.Minute, scripted(app, "get", "pods", "web/cart"))
	w.at(0, scripted(app, "get", "pods/log", "web/cart"))
	w.at(0, scripted(app, "delete", "pods", "web/cart"))
	w.at(0, scripted(accountOf("db", "app"), "get", "pods", "web/cart"))
	r := rigWith(t, w.requests)
	r.config.Store(&model.Config{Timezone: "Asia/Kolkata", Owners: model.Owners{Rules: []model.OwnerRule{
		{Namespace: "web", Team: "before", Until: "2017-03-02"}, {Namespace: "web", Team: "after"},
	}}})

	for team, want := range map[string]int{"before": 30 + 5, "after": 7 + 15, "stranger": 0} {
		requests := r.allPages(model.Filter{
			model.DimTeam: {team}, model.DimNamespace: {"web"}, model.DimComponent: {"app"}, model.DimVerb: {"get"}, model.DimResource: {"pods"},
		})
		distinct := map[model.AuditID]bool{}
		for i, request := range requests {
			distinct[request.ID] = true
			if (request.Received < workloadStart+handover) != (team == "before") || i > 0 && request.Received > requests[i-1].Received {
				t.Errorf("team %s sees a request of %s at place %d", team, request.Received.Time(), i)
			}
		}
		if len(requests) != want || len(distinct) != want {
			t.Errorf("team %s sees %d requests, %d of them distinct, want %d", team, len(requests), len(distinct), want)
		}
	}
}
