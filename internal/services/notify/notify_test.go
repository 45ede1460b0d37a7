package notify_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/finance"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func on(kind model.AlertKind, targets ...model.Target) []model.Target {
	for i := range targets {
		targets[i].On = []model.AlertKind{kind}
	}
	return targets
}

func TestABudgetIsToldUntilAcceptedAndThenNotAgain(t *testing.T) {
	r := newRig(t, script.Start+2*model.Day, on(model.BudgetAlert, model.Target{WebhookEnv: "ALL"}, model.Target{SlackEnv: "SHOP", Team: "shop"})...)
	r.setBudgets(map[string]string{"ops": "0.40", "shop": "5", "web": "8"})
	w := tenDays()
	w.Requests = slices.DeleteFunc(w.Requests, func(request model.Request) bool { return request.Received >= r.Clock })
	r.load(w)
	budgets, err := r.Notify.Budgets(t.Context(), model.BudgetQuery{})
	r.Must(err)
	if diff := cmp.Diff([]model.Budget{
		{Team: "ops", Budget: 40, Cost: 48, Forecast: 743, State: model.OverBudget}, {Team: "shop", Budget: 500, Cost: 48, Forecast: 743, State: model.BudgetAtRisk},
		{Team: "web", Budget: 800, Cost: 48, Forecast: 743, State: model.WithinBudget},
	}, budgets.Rows); diff != "" {
		t.Fatal(diff)
	}
	if own, err := access.Team("web").Narrow(access.Everything(r.Set)).Budgets(t.Context(), model.BudgetQuery{}); err != nil || !slices.Equal(own.Rows, budgets.Rows[2:]) {
		t.Errorf("a team sees %+v, %v", own, err)
	}

	over, atRisk := "Team ops is over its budget of 0.40 USD for March 2017: 0.48 so far", "Team shop is forecast to pass its budget of 5.00"
	r.answerWith(http.StatusServiceUnavailable)
	r.passAfter(0)
	refused := r.expect("ALL", over, atRisk)
	r.expect("SHOP", atRisk)
	r.answerWith(http.StatusOK)
	r.restart()
	r.passAfter(15 * model.Second)
	if accepted := r.expect("ALL", over, atRisk); !cmp.Equal(accepted, refused) || accepted[0].Team != "ops" || accepted[0].State != "over" {
		t.Errorf("first %+v, and then %+v", refused, accepted)
	}
	r.expect("SHOP", atRisk)

	// The cost flaps about the budget, through restarts and a change of the targets' order.
	for _, cents := range []int64{0, 1, 0, 1} {
		r.configure(func(c *model.Config) {
			c.Clusters = map[string]model.Cluster{"prod": {Rates: model.PerDriver{model.RequestsDriver: decimal.New(cents, -2)}}}
			c.Notify = []model.Target{c.Notify[1], c.Notify[0]}
		})
		r.restart()
		r.passAfter(model.Hour)
	}
	r.expect("ALL")
	r.expect("SHOP")
	r.Expect("SELECT count(), countIf(ended > 0), countIf(alert LIKE '%s3cret%') FROM alerts FINAL", "2\t2\t0")

	r.setBudgets(map[string]string{"ops": "0.45"})
	r.passAfter(model.Minute)
	r.expect("ALL", "over its budget of 0.45")
	r.restart()
	r.passAfter(31 * model.Day)
	r.expect("ALL")
}

func TestAParentsBudgetCoversItsTeams(t *testing.T) {
	r := newRig(t, script.Start+40*model.Day)
	r.setBudgets(map[string]string{"commerce": "4"})
	r.configure(func(c *model.Config) {
		c.Teams["shop"], c.Teams["web"] = model.Team{Parent: "commerce"}, model.Team{Parent: "commerce"}
	})
	r.load(tenDays())
	budgets, err := r.Notify.Budgets(t.Context(), model.BudgetQuery{Month: "2017-03"})
	r.Must(err)
	if diff := cmp.Diff([]model.Budget{{Team: "commerce", Budget: 400, Cost: 480, Forecast: 480, State: model.OverBudget}}, budgets.Rows); diff != "" {
		t.Error(diff)
	}
}

func TestAMonthClosedInTwoCurrenciesHasTwoTotals(t *testing.T) {
	r := newRig(t, script.Instant("2017-04-03 00:00"), on(model.MonthAlert, model.Target{WebhookEnv: "ALL"})...)
	for _, cluster := range []string{"prod", "eu"} {
		r.Must(r.Writer.Write(t.Context(), model.Batch{Cluster: cluster, Requests: script.CallsBy("ops", "2017-03-14 09:00", 10)}))
	}
	closeOne := func(cluster string) {
		_, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2017-03", Cluster: cluster, Force: true})
		r.Must(err)
		r.passAfter(model.Minute)
	}
	// While a cluster is open, more may follow.
	closeOne("prod")
	r.expect("ALL")
	r.configure(func(c *model.Config) { c.Currency, c.Clusters["eu"] = "EUR", c.Clusters["prod"] })
	closeOne("eu")
	r.expect("ALL", "closed for 2 clusters. The total is 0.10 EUR and 0.10 USD.")
}

func TestManyAlertsShareAPost(t *testing.T) {
	r := newRig(t, script.Start+model.Day, on(model.BudgetAlert, model.Target{WebhookEnv: "PORTAL"}, model.Target{SlackEnv: "CHAT"})...)
	w, amounts := script.NewWorkload(1, model.Hour), map[string]string{}
	r.configure(func(c *model.Config) {
		for i := range 40 {
			team := fmt.Sprint("<!channel>\n*", i)
			c.Owners.Rules = append(c.Owners.Rules, model.OwnerRule{Namespace: fmt.Sprint("n", i), Team: team})
			w.At(0, getsBy(fmt.Sprint("n", i), "app"))
		}
	})
	r.load(w)
	overspend := func(teams int) {
		for range teams {
			amounts[fmt.Sprint("<!channel>\n*", len(amounts))] = "0"
		}
		r.setBudgets(amounts)
		r.passAfter(model.Minute)
	}
	overspend(30)
	if text := r.expect("CHAT", "and 10 more")[0].Text; !strings.Contains(text, "Team &lt;!channel&gt;�*0 is over") || strings.Count(text, "\n") != 21 {
		t.Errorf("Slack got %q", text)
	}
	if posts := len(r.take("PORTAL")); posts != 30 {
		t.Errorf("the program got %d posts for 30 teams", posts)
	}
	// A trickle is held to the hour's posts too, and what waited is not lost.
	for range 10 {
		overspend(1)
	}
	r.expect("CHAT", "*30 ", "*31 ", "*32 ", "*33 ")
	r.passAfter(50 * model.Minute)
	r.expect("CHAT", "6 notifications of the kind budget")
}

func TestAFindingIsToldWhenNewAndWhenFixed(t *testing.T) {
	r := newRig(t, script.Start+30*model.Day, on(model.FindingAlert, model.Target{WebhookEnv: "ALL"}, model.Target{WebhookEnv: "WEB", Team: "web"})...)
	r.configure(func(c *model.Config) {
		c.Alerts.FindingCost = new(decimal.NewFromInt(100))
		c.Findings.Mute = []model.Mute{{Namespace: "op*", Kind: "hot-get", Reason: "a vendor's agent"}}
	})
	w := script.NewWorkload(1, 40*model.Day)
	step := func(until model.Micros) {
		r.Clock = script.Start + until
		r.load(w)
		w.Requests = nil
		r.Must(r.notifier.Review(t.Context()))
		r.passAfter(0)
	}
	offend := func(from, to model.Micros) {
		w.Between(from, to, model.Second, getsBy("shop", "poller"))
		w.Between(from, to, model.Second, getsBy("ops", "muted"))
	}
	// A backfill is recorded, and told to nobody.
	offend(27*model.Day, 27*model.Day+10*model.Minute)
	step(30 * model.Day)
	r.expect("ALL")
	offend(30*model.Day, 30*model.Day+10*model.Minute)
	step(30*model.Day + model.Hour)
	started := r.expect("ALL", "New finding about system:serviceaccount:shop:poller in prod")[0]

	found, err := r.Diagnose.Findings(t.Context(), model.FindingsQuery{Window: model.Day})
	r.Must(err)
	if len(found.Rows) != 1 || found.Rows[0].FirstSeen != script.Start+27*model.Day || len(found.Muted) != 1 || found.Muted[0].Muted != "a vendor's agent" {
		t.Fatalf("the findings are %+v", found)
	}
	w.Between(30*model.Day+model.Hour, 32*model.Day, model.Hour, getsBy("web", "app"))
	step(30*model.Day + 12*model.Hour)
	r.expect("ALL")
	r.restart()
	step(32 * model.Day)
	if fixed := r.expect("ALL", "That saves about "+found.Currency.Grouped(found.Rows[0].Saving)+" USD a month")[0]; fixed.Ends != started.ID || fixed.State != "fixed" {
		t.Errorf("%+v ended with %+v", started, fixed)
	}
	r.expect("WEB")

	// It comes back at once, which is on record and no news yet.
	offend(32*model.Day, 32*model.Day+10*model.Minute)
	step(32*model.Day + model.Hour)
	r.expect("ALL")
	history, err := access.Team("shop").Narrow(access.Everything(r.Set)).FindingHistory(t.Context(), model.HistoryQuery{})
	r.Must(err)
	if rows := history.Rows; len(rows) != 2 || rows[0].Fixed || rows[0].FirstSeen != script.Start+32*model.Day || !rows[1].Fixed || rows[1].LastSeen != found.Rows[0].LastSeen {
		t.Errorf("the team's history is %+v", rows)
	}
}

func TestNothingIsDoneWithoutATargetOrNewFacts(t *testing.T) {
	r := newRig(t, script.Start+model.Day)
	r.Must(r.Writer.Write(t.Context(), model.Batch{Cluster: "idle", Requests: script.SteadyRequests(script.Start, 1, 0)}))
	r.Write(script.SteadyRequests(script.Start, 1, 0))
	r.Ask("TRUNCATE TABLE arrivals")
	r.Ask("INSERT INTO arrivals VALUES (now() - 49 * 3600, 'idle', now(), 1)")
	running, stop := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer stop()
	r.Notify.Run(running, nil, nil)
	r.Must(r.notifier.Review(t.Context()))
	r.Expect("SELECT (SELECT count() FROM notifier_claims) + (SELECT count() FROM finding_reviews)", "0")

	// New facts are judged for the history.
	r.Ask("INSERT INTO arrivals VALUES (now() + 60, 'prod', now(), 1)")
	r.Must(r.notifier.Review(t.Context()))
	r.Expect("SELECT groupArray(cluster) = ['prod'] FROM finding_reviews", "1")
}

func TestAJumpNamesItsCallerAndANightlyJobIsNone(t *testing.T) {
	r := newRig(t, script.Start+4*model.Day+5*model.Minute, on(model.JumpAlert, model.Target{WebhookEnv: "ALL"})...)
	w := script.NewWorkload(1, 4*model.Day)
	for day := range model.Micros(4) {
		lastHour := day*model.Day + 23*model.Hour
		w.Between(lastHour-3*model.Hour, lastHour+model.Hour, model.Minute, getsBy("ops", "app"))
		w.Between(lastHour, lastHour+model.Hour, model.Second, getsBy("ops", "nightly"))
		w.Between(lastHour, lastHour+model.Hour, 10*model.Second, getsBy("shop", "steady"))
	}
	w.Between(w.Length-model.Hour, w.Length, model.Second, script.Request(script.AccountOf("shop", "runaway"), "list", "secrets", "shop"))
	w.Between(w.Length-model.Hour, w.Length, model.Second, getsBy("web", "newcomer"))
	r.load(w)
	r.passAfter(0)
	if jump := r.expect("ALL", "mainly by list secrets")[0]; jump.Team != "shop" || jump.Caller != script.AccountOf("shop", "runaway") {
		t.Errorf("got %+v", jump)
	}
	r.passAfter(model.Quarter)
	r.passAfter(2 * model.Hour)
	r.expect("ALL")
	r.Expect("SELECT count(), countIf(ended > 0) FROM alerts FINAL", "1\t1")
}

func TestAMonthIsToldWhenOverdueAndWhenClosed(t *testing.T) {
	r := newRig(t, script.Instant("2017-04-03 00:00"), on(model.MonthAlert, model.Target{SlackEnv: "ALL"}, model.Target{SlackEnv: "SHOP", Team: "shop"})...)
	r.configure(func(c *model.Config) { c.Finance.CloseAfterDays = new(2) })
	r.Write(script.CallsBy("ops", "2016-11-14 09:00", 3))
	r.Write(script.CallsBy("ops", "2017-03-14 09:00", 10))
	r.Write(script.CallsBy("shop", "2017-03-15 09:00", 7))
	r.CloseMonth("2016-11")
	r.passAfter(model.Hour)
	r.expect("ALL")
	r.passAfter(model.Day)
	r.expect("ALL", "March 2017 is overdue: it is not closed for prod.")
	if statement := r.CloseMonth("2017-03"); statement.Config.Notify != nil {
		t.Errorf("the statement holds %+v", statement.Config.Notify)
	}
	for range 2 {
		r.passAfter(5 * model.Minute)
		r.restart()
	}
	r.expect("ALL", "March 2017 is closed for 1 cluster. The total is 0.17 USD.")
	r.expect("SHOP", "Team shop is charged 0.07 USD.")
	r.Expect("SELECT countIf(ended = 0) FROM alerts FINAL", "0")
}

func TestSilentClustersAreToldTogether(t *testing.T) {
	r := newRig(t, script.Start+model.Hour, on(model.SilenceAlert, model.Target{WebhookEnv: "ALL"})...)
	hear := func(at model.Micros, clusters ...string) {
		for _, cluster := range clusters {
			r.Must(r.Writer.Write(t.Context(), model.Batch{Cluster: cluster, Requests: script.SteadyRequests(at, 1, 0)}))
		}
	}
	r.Ask("INSERT INTO arrivals SELECT toStartOfMinute(now() - 60 * number), arrayJoin(['a', 'b', 'c', 'd', 'e', 'f', 'old', 'draining']), now(), 1 FROM numbers(20)")
	hear(script.Start, "a", "b", "c", "d", "e", "f", "imported")
	hear(script.Start-5*model.Day, "old")
	// An event from the future is no sign of life.
	hear(script.Start+9*model.Day, "a")
	for hour := range model.Micros(3) {
		hear(script.Start+(hour-4)*model.Hour, "draining")
		r.passAfter(20 * model.Minute)
	}
	if silent := r.expect("ALL", "Cluster a has sent no request since 2017-03-01 01:00 UTC")[0]; len(silent.Items) != 6 || silent.Kind != model.SilenceAlert {
		t.Errorf("got %+v", silent)
	}
	hear(r.Clock, "a", "draining")
	r.passAfter(5 * model.Minute)
	r.expect("ALL", "Cluster a sends requests again.")
	// It flaps, and is told again only after hours.
	r.passAfter(2 * model.Hour)
	r.expect("ALL", "Cluster draining")
	r.passAfter(4 * model.Hour)
	r.expect("ALL", "Cluster a has sent no")
}

func TestOneProcessAtMostHoldsTheLease(t *testing.T) {
	r := newRig(t, script.Start)
	var holders atomic.Int64
	var processes sync.WaitGroup
	for process := range uint64(3) {
		acquire, release := r.Notify.NewLease(process)
		processes.Go(func() {
			for range 8 {
				if won, err := acquire(t.Context()); err != nil {
					t.Error(err)
				} else if won {
					if holders.Add(1) > 1 {
						t.Error("two hold the lease")
					}
					r.Ask("SELECT sleep(0.01)")
					holders.Add(-1)
					release(t.Context())
				}
			}
		})
	}
	processes.Wait()
	first, _ := r.Notify.NewLease(7)
	second, _ := r.Notify.NewLease(8)
	acquired := func(acquire func(context.Context) (bool, error)) bool {
		won, err := acquire(t.Context())
		r.Must(err)
		return won
	}
	if !acquired(first) || acquired(second) {
		t.Fatal("the lease did not go to the first alone")
	}
	// The holder died a minute ago.
	r.Ask("TRUNCATE TABLE notifier_claims")
	r.Ask("INSERT INTO notifier_claims VALUES (7, now() - 60, true)")
	if !acquired(second) {
		t.Error("a dead process keeps the lease")
	}
}
