package pipeline

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
)

func instant(text string) model.Micros {
	at, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return model.MicrosOf(at)
}

// callsBy are lists by a namespace's service account of the pods in "web", a second apart.
func callsBy(namespace, start string, count int) []model.Request {
	requests := steadyRequests(instant(start), count, model.Second)
	for i := range requests {
		requests[i].Caller = &model.Caller{User: "system:serviceaccount:" + namespace + ":agent"}
	}
	return requests
}

// centConfig charges a cent a request, and gives each namespace a team of its name.
func centConfig(changes ...func(*model.Config)) *model.Config {
	config := &model.Config{Clusters: map[string]model.Cluster{"prod": {Rates: model.PerDriver{model.RequestsDriver: decimal.New(1, -2)}}}}
	for _, name := range []string{"ops", "shop", "web"} {
		config.Owners.Rules = append(config.Owners.Rules, model.OwnerRule{Namespace: name, Team: name})
	}
	for _, change := range changes {
		change(config)
	}
	return config
}

func withBill(bill model.Bill) func(*model.Config) {
	return func(c *model.Config) { c.Clusters["prod"] = model.Cluster{Bill: bill} }
}

func sharingOps(c *model.Config) { c.Shared = []string{"system:serviceaccount:ops:*"} }

// newBooksRig has 10 requests by ops in January 2025. It is June.
func newBooksRig(t *testing.T, changes ...func(*model.Config)) *rig {
	r := newRig(t, instant("2025-06-10 00:00"))
	r.config.Store(centConfig(changes...))
	r.write(callsBy("ops", "2025-01-14 09:00", 10))
	return r
}

func (r *rig) close(month model.Month, amend ...model.Month) *model.Statement {
	r.t.Helper()
	result, err := r.Close(r.t.Context(), CloseRequest{Month: month, Force: true, Amend: amend})
	r.must(err)
	return &result.Statements[0]
}

func (r *rig) exported(month model.Month) string {
	r.t.Helper()
	chargeback, err := r.Chargeback(r.t.Context(), month, "")
	r.must(err)
	var out bytes.Buffer
	r.must(export.Write(&out, model.CSV, &chargeback))
	return out.String()
}

// expectPosted compares the teams' sums of the closed lines that meet a condition, as in "ops 0.1, web -2".
func (r *rig) expectPosted(condition, want string) {
	r.t.Helper()
	r.expect(`SELECT arrayStringConcat(arraySort(groupArray(concat(team, ' ', toString(total)))), ', ')
		FROM (SELECT team, sum(cost) AS total FROM statements WHERE `+condition+` GROUP BY team HAVING total != 0)`, want)
}

func (r *rig) transfer() (waiting bool) {
	r.t.Helper()
	waiting, err := r.Adjust(r.t.Context(), &model.Adjustment{From: "ops", To: "web", Amount: 500, Reason: "load test"})
	r.must(err)
	return waiting
}

func TestCloseRefusesAndRecordsNothing(t *testing.T) {
	r := newBooksRig(t)
	refuse := func(request CloseRequest, want string) {
		t.Helper()
		if _, err := r.Close(t.Context(), request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q", request, err, want)
		}
	}
	refuse(CloseRequest{Month: "2025-06", Force: true}, "does not end until 2025-07-01")
	refuse(CloseRequest{Month: "2025-01"}, "743 of 744 hours have no data")
	refuse(CloseRequest{Month: "2025-01", Cluster: "typo", Force: true}, `cluster "typo"`)
	refuse(CloseRequest{Month: "2025-02", Amend: []model.Month{"2025-01"}, Force: true}, "2025-01 is not closed")
	r.must(r.NoteProgress(t.Context(), []model.Progress{{Queue: "spool a", At: r.clock, Drained: instant("2025-01-20 00:00"), Waiting: 1}}))
	refuse(CloseRequest{Month: "2025-01"}, "spool a is drained only up to 2025-01-20")
	r.must(r.Write(t.Context(), model.Batch{Cluster: "staging", Requests: callsBy("ops", "2025-01-14 09:00", 1)}))
	refuse(CloseRequest{Month: "2025-01", Force: true}, "cluster staging has no bill")
	preview, err := r.Close(t.Context(), CloseRequest{Month: "2025-01", Cluster: "prod", DryRun: true})
	if r.must(err); preview.Closed() || preview.Total() != 10 {
		t.Errorf("the preview is %+v", preview)
	}
	r.expect("SELECT count() FROM statement_drafts", "0")

	result, err := r.Close(t.Context(), CloseRequest{Month: "2025-01", Cluster: "prod", Force: true})
	if r.must(err); len(result.Statements[0].Forced) != 2 {
		t.Errorf("the statement records %q", result.Statements[0].Forced)
	}
	if all, err := r.Chargeback(t.Context(), "2025-01", ""); err != nil || len(all.Statements) != 1 || fmt.Sprint(all.Open) != "[staging]" {
		t.Errorf("closed and open clusters are mixed: %+v, %v", all, err)
	}
}

func TestAStatementSaysWhatItsLogLacks(t *testing.T) {
	r := newRig(t, instant("2025-06-10 00:00"))
	r.config.Store(centConfig())
	writes := callsBy("ops", "2025-01-14 09:00", 3)
	*writes[0].Call = model.Call{Verb: "delete", Version: "v1", Resource: "pods"}
	r.write(writes)
	r.close("2025-01")
	statements, err := r.Statements(t.Context())
	r.must(err)
	if s := statements[0]; !strings.Contains(fmt.Sprint(s.Notes), "no reads at all") || s.Coverage.Held != 3 || s.Evidence.Modelled == 0 {
		t.Errorf("the statement is %+v", s)
	}
}

func TestAClosedMonthKeepsItsConfigurationUntilAmended(t *testing.T) {
	r := newBooksRig(t)
	r.close("2025-01")
	frozen := r.exported("2025-01")

	r.config.Store(centConfig(sharingOps, func(c *model.Config) { c.Clusters["prod"].Rates[model.RequestsDriver] = decimal.New(1, 0) }))
	if revisions := r.close("2025-02").Revisions; len(revisions) > 0 {
		t.Errorf("an unchanged month was priced again: %+v", revisions)
	}
	r.write(callsBy("ops", "2025-01-15 09:00", 5))
	r.settle()
	if next, later := r.exported("2025-03"), r.exported("2025-04"); !strings.Contains(next, ",0.05,2025-01,") || strings.Contains(later, "correction") {
		t.Errorf("the pending correction should show in March alone:\n%s%s", next, later)
	}
	r.close("2025-03")
	r.expectPosted("amends = '2025-01'", "ops 0.05")

	preview, err := r.Close(t.Context(), CloseRequest{Month: "2025-04", Amend: []model.Month{"2025-01"}, DryRun: true})
	if r.must(err); preview.Total() != 1485 || len(preview.Notes) != 1 {
		t.Errorf("the preview is %+v", preview)
	}
	r.expect("SELECT count() FROM amendments", "0")
	r.close("2025-04", "2025-01")
	r.expectPosted("month = '2025-04'", "ops -0.15, web 15")
	if revisions := r.close("2025-05").Revisions; len(revisions) > 0 || r.exported("2025-01") != frozen {
		t.Errorf("January moved again: %+v", revisions)
	}
}

func TestOnlyANamedInvoiceCorrectsAClosedMonth(t *testing.T) {
	r := newBooksRig(t, withBill(model.Bill{PerHour: new(decimal.New(1, 0))}))
	r.close("2025-01")
	dearer := model.Bill{PerHour: new(decimal.New(5, 0))}
	r.config.Store(centConfig(withBill(dearer)))
	r.close("2025-02")
	r.expectPosted("amends != ''", "")

	r.config.Store(centConfig(withBill(model.Bill{PerHour: dearer.PerHour, Months: map[model.Month]decimal.Decimal{"2025-01": decimal.New(1488, 0)}})))
	r.close("2025-03")
	r.expectPosted("reason = 'corrected invoice'", "(unmetered) 743, ops 1")

	// The invoice stays in force when it leaves the file.
	r.config.Store(centConfig(withBill(dearer)))
	r.write(callsBy("shop", "2025-01-14 09:00", 10))
	r.close("2025-04")
	r.expectPosted("month = '2025-04' AND amends != ''", "ops -1, shop 1")
}

func TestLateLabelsCorrectAClosedMonth(t *testing.T) {
	r := newBooksRig(t, func(c *model.Config) { c.Owners = model.Owners{Label: "team"} })
	label := func(at, team string) {
		inventory := model.Inventory{At: instant(at), Namespaces: []model.NamespaceLabels{{Name: "ops", Labels: map[string]string{"team": team}}}}
		r.must(r.Write(t.Context(), model.Batch{Cluster: "prod", Inventories: []model.Inventory{inventory}}))
	}
	r.close("2025-01")
	label("2025-02-03 00:00", "sre")
	r.close("2025-02")
	r.expectPosted("amends = '2025-01'", "(unassigned) -0.1, sre 0.1")
	label("2025-03-03 00:00", "other")
	if revisions := r.close("2025-03").Revisions; len(revisions) > 0 {
		t.Errorf("a later label made close look back: %+v", revisions)
	}
}

func TestNewZoneOrCurrencyBillsNothingTwice(t *testing.T) {
	r := newBooksRig(t)
	r.write(callsBy("shop", "2025-01-31 20:00", 7))
	r.close("2025-01")
	r.write(callsBy("ops", "2025-01-15 09:00", 5))
	r.transfer()
	r.config.Store(centConfig(func(c *model.Config) { c.Timezone, c.Currency = "Asia/Tokyo", "EUR" }))
	february := r.close("2025-02")
	if february.Period.From != instant("2025-02-01 00:00") || february.Total != 0 || strings.Count(fmt.Sprint(february.Notes), "in USD") != 2 {
		t.Errorf("February is %+v", february)
	}
	if _, err := r.Amend(t.Context(), []model.Month{"2025-01"}, "", false); err == nil || !strings.Contains(err.Error(), "closed in USD") {
		t.Errorf("amending gives %v", err)
	}
}

func TestRivalClosesBookEverythingOnce(t *testing.T) {
	r := newBooksRig(t)
	r.close("2025-01")
	r.write(callsBy("shop", "2025-01-15 09:00", 5))
	if r.transfer() || !r.transfer() {
		t.Error("a repeated transfer was not told from the first")
	}
	r.settle()
	var rivals errgroup.Group
	made := make(chan model.Month, 5)
	for i, month := range []model.Month{"2025-04", "2025-02", "2025-02", "2025-03", "2025-03"} {
		// With one clock, rivals would draw up the very same statement.
		rival, err := New(t.Context(), r.store, Options{Config: r.Config(), Now: (r.clock + model.Micros(i)).Time})
		r.must(err)
		rivals.Go(func() error {
			result, err := rival.Close(t.Context(), CloseRequest{Month: month, Force: true})
			if len(result.Before) == 0 {
				made <- month
			}
			return err
		})
	}
	if r.must(rivals.Wait()); len(made) != 3 {
		t.Errorf("%d closes claim to have made three statements", len(made))
	}
	r.expect("SELECT count(), uniqExact(month), max(position) FROM closed_statements", "4\t4\t4")
	r.expectPosted("month != '2025-01'", "ops -5, shop 0.05, web 5")
	if r.transfer() {
		t.Error("a booked transfer cannot be made again")
	}
}

func TestACloseThatDiesAtAnyStepIsWholeOrAbsent(t *testing.T) {
	r := newBooksRig(t)
	r.close("2025-01")
	for i, step := range []string{"claim", "propose", "decide"} {
		r.write(callsBy("shop", fmt.Sprintf("2025-01-15 0%d:00", i), 1))
		month, before := model.Month("2025-02").Add(i), r.ask("SELECT count() FROM statements")
		r.ask("ALTER TABLE statement_votes ADD CONSTRAINT crash CHECK step != '" + step + "'")
		if _, err := r.Close(t.Context(), CloseRequest{Month: month, Force: true}); err == nil {
			t.Fatalf("the close got past %s", step)
		}
		r.expect("SELECT count() FROM statements", before)
		r.ask("ALTER TABLE statement_votes DROP CONSTRAINT crash")
		if step == "decide" {
			// A close of another month finishes the one that had all but won.
			month = month.Add(1)
		}
		r.close(month)
	}
	r.expect("SELECT count(), uniqExact(month) FROM closed_statements", "5\t5")
	r.expectPosted("amends = '2025-01'", "shop 0.03")
}

func TestAMonthWithNothingToBillIsNamed(t *testing.T) {
	if _, err := newBooksRig(t).Chargeback(t.Context(), "2024-12", ""); !errors.Is(err, model.ErrNothingBilled) {
		t.Errorf("got %v", err)
	}
}
