package access

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func TestOnlyAnAdminsOrATeamsTokenIsAViewer(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		grant credentials.Grant
		want  string
	}{
		{credentials.Grant{Role: credentials.Admin}, "admin"}, {credentials.Grant{Role: credentials.Viewer}, "viewer"},
		{credentials.ForTeams("shop"), "team shop"}, {credentials.ForTeams("shop", "ml", "shop"), "teams ml, shop"},
		{credentials.Grant{Role: credentials.Team}, ""}, {credentials.Grant{Role: credentials.Cluster, Name: "shop"}, ""}, {},
	} {
		got, err := Door{Verify: func(string) (credentials.Grant, error) { return c.grant, nil }}.Token("token")
		if got.String() != c.want || errors.As(err, new(Refused)) != (c.want == "") {
			t.Errorf("%v is %+v, %v", c.grant, got, err)
		}
	}
	if _, err := Team("shop").As("search"); err == nil {
		t.Error("a team may look as another")
	}
}

func TestEveryAnswerIsNarrowedOrKeptFromTeams(t *testing.T) {
	t.Parallel()
	narrowed := reflect.ValueOf(Team("shop").Narrow(Source{Clusters: &Clusters{}}))
	for field, value := range narrowed.Fields() {
		if withheld := slices.Contains([]string{"Setup", "Clusters", "Holdings", "ChooseCluster", "UsageDays"}, field.Name); value.IsNil() != withheld {
			t.Errorf("Narrow does not decide what a team sees of %s", field.Name)
		}
	}
}

// Two teams poll alike, so that each answer has something to give away.
func TestATeamLearnsNothingOfAnotherNorOfTheBill(t *testing.T) {
	t.Parallel()
	const bill = "987654"
	w, month := script.NewWorkload(1, 10*model.Minute), model.MonthOf(script.Start, time.UTC)
	config := &model.Config{Clusters: map[string]model.Cluster{"prod": {Bill: model.Bill{PerMonth: new(decimal.RequireFromString(bill))}}}}
	for _, team := range []string{"shop", "rival"} {
		w.Every(2*model.Second, script.Request(script.AccountOf(team, "poller"), "list", "pods", team+"/"))
		config.Owners.Rules = append(config.Owners.Rules, model.OwnerRule{Namespace: team, Team: team})
	}
	rig := servicetest.Settled(t, w.Requests)
	rig.Config.Set(config)
	whole, ctx := Everything(rig.Set), t.Context()
	byCaller := model.ReportQuery{Month: month, By: []model.Dimension{model.DimTeam, model.DimUser}, Gaps: true}
	answers := map[string]func(Source) (any, error){
		"report":     func(s Source) (any, error) { return s.Report(ctx, byCaller) },
		"explain":    func(s Source) (any, error) { return s.Explain(ctx, report.ExplainQuery{ReportQuery: byCaller}) },
		"findings":   func(s Source) (any, error) { return s.Findings(ctx, model.FindingsQuery{}) },
		"size":       func(s Source) (any, error) { return s.Size(ctx, "prod", model.Interval{}, model.SizePlan{}) },
		"chargeback": func(s Source) (any, error) { return s.Chargeback(ctx, model.OneMonth(month), "") },
	}
	for name, ask := range answers {
		text := func(viewer Viewer) string {
			answer, err := ask(viewer.Narrow(whole))
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			encoded, _ := json.Marshal(answer)
			return string(encoded)
		}
		if own := text(Team("shop")); !strings.Contains(own, "shop") || strings.Contains(own, "rival") || strings.Contains(own, bill) {
			t.Errorf("the team's %s is %s", name, own)
		}
		for _, viewer := range []Viewer{Admin(), ViewerOfAll(), Team("shop", "rival")} {
			if both := text(viewer); !strings.Contains(both, "rival") || !strings.Contains(both, "shop") {
				t.Errorf("the %s of the %s lacks a team", name, viewer)
			}
		}
	}

	shop := Team("shop").Narrow(whole)
	byCaller.Filter = model.Filter{model.DimTeam: {"shop", "rival"}}
	if _, err := shop.Report(ctx, byCaller); !errors.As(err, new(Forbidden)) {
		t.Errorf("asking for another team gives %v", err)
	}
	if e, err := shop.Explain(ctx, report.ExplainQuery{Name: "rival"}); err == nil {
		t.Errorf("a bare name explains another team: %+v", e)
	}
	calls := report.RequestQuery{Period: month.Interval(time.UTC), Limit: 5, Filter: model.Filter{
		model.DimNamespace: {"rival"}, model.DimComponent: {"poller"}, model.DimVerb: {"list"}, model.DimResource: {"pods"},
	}}
	for viewer, want := range map[*Viewer]int{new(Team("shop")): 0, new(Team("rival")): 5, new(Team("shop", "rival")): 5, {}: 0} {
		if page, _ := viewer.Narrow(whole).Requests(ctx, calls); len(page.Requests) != want {
			t.Errorf("%+v sees %d of the rival's requests, want %d", viewer, len(page.Requests), want)
		}
	}
}
