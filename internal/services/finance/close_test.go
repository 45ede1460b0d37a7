package finance_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/finance"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func TestCloseRefusesAndRecordsNothing(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t)
	refuse := func(request finance.CloseRequest, want string) {
		t.Helper()
		if _, err := r.Finance.Close(t.Context(), request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q", request, err, want)
		}
	}
	refuse(finance.CloseRequest{Month: "2025-06", Force: true}, "does not end until 2025-07-01")
	refuse(finance.CloseRequest{Month: "2025-01"}, "743 of 744 hours have no data")
	refuse(finance.CloseRequest{Month: "2025-01", Cluster: "typo", Force: true}, `cluster "typo"`)
	refuse(finance.CloseRequest{Month: "2025-02", Amend: []model.Month{"2025-01"}, Force: true}, "2025-01 is not closed")
	r.Must(r.Queues.NoteProgress(t.Context(), []model.Progress{{Queue: "spool a", At: r.Clock, Drained: script.Instant("2025-01-20 00:00"), Waiting: 1}}))
	refuse(finance.CloseRequest{Month: "2025-01"}, "spool a is drained only up to 2025-01-20")
	r.Must(r.Writer.Write(t.Context(), model.Batch{Cluster: "staging", Requests: script.CallsBy("ops", "2025-01-14 09:00", 1)}))
	refuse(finance.CloseRequest{Month: "2025-01", Force: true}, "cluster staging has no bill")
	preview, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-01", Cluster: "prod", DryRun: true})
	if r.Must(err); preview.Closed() || preview.Total() != 10 {
		t.Errorf("the preview is %+v", preview)
	}
	r.Expect("SELECT count() FROM statement_drafts", "0")

	result, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-01", Cluster: "prod", Force: true})
	if r.Must(err); len(result.Statements[0].Forced) != 2 {
		t.Errorf("the statement records %q", result.Statements[0].Forced)
	}
	if all, err := r.Finance.Chargeback(t.Context(), "2025-01", ""); err != nil || len(all.Statements) != 1 || fmt.Sprint(all.Open) != "[staging]" {
		t.Errorf("closed and open clusters are mixed: %+v, %v", all, err)
	}
}

func TestAStatementSaysWhatItsLogLacks(t *testing.T) {
	t.Parallel()
	r := servicetest.New(t, script.Instant("2025-06-10 00:00"))
	r.Config.Set(servicetest.CentConfig())
	writes := script.CallsBy("ops", "2025-01-14 09:00", 3)
	*writes[0].Call = model.Call{Verb: "delete", Version: "v1", Resource: "pods"}
	r.Write(writes)
	r.CloseMonth("2025-01")
	statements, err := r.Finance.Statements(t.Context())
	r.Must(err)
	if s := statements[0]; !strings.Contains(fmt.Sprint(s.Notes), "no reads at all") || s.Coverage.Held != 3 || s.Evidence.Modelled == 0 {
		t.Errorf("the statement is %+v", s)
	}
}

func TestAClosedMonthKeepsItsConfigurationUntilAmended(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t)
	r.CloseMonth("2025-01")
	frozen := r.Exported("2025-01")

	r.Config.Set(servicetest.CentConfig(servicetest.SharingOps, func(c *model.Config) { c.Clusters["prod"].Rates[model.RequestsDriver] = decimal.New(1, 0) }))
	if revisions := r.CloseMonth("2025-02").Revisions; len(revisions) > 0 {
		t.Errorf("an unchanged month was priced again: %+v", revisions)
	}
	r.Write(script.CallsBy("ops", "2025-01-15 09:00", 5))
	r.Settle()
	if next, later := r.Exported("2025-03"), r.Exported("2025-04"); !strings.Contains(next, ",0.05,2025-01,") || strings.Contains(later, "correction") {
		t.Errorf("the pending correction should show in March alone:\n%s%s", next, later)
	}
	r.CloseMonth("2025-03")
	r.ExpectPosted("amends = '2025-01'", "ops 0.05")

	preview, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-04", Amend: []model.Month{"2025-01"}, DryRun: true})
	if r.Must(err); preview.Total() != 1485 || len(preview.Notes) != 1 {
		t.Errorf("the preview is %+v", preview)
	}
	r.Expect("SELECT count() FROM amendments", "0")
	r.CloseMonth("2025-04", "2025-01")
	r.ExpectPosted("month = '2025-04'", "ops -0.15, web 15")
	if revisions := r.CloseMonth("2025-05").Revisions; len(revisions) > 0 || r.Exported("2025-01") != frozen {
		t.Errorf("January moved again: %+v", revisions)
	}
}

func TestOnlyANamedInvoiceCorrectsAClosedMonth(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t, servicetest.WithBill(model.Bill{PerHour: new(decimal.New(1, 0))}))
	r.CloseMonth("2025-01")
	dearer := model.Bill{PerHour: new(decimal.New(5, 0))}
	r.Config.Set(servicetest.CentConfig(servicetest.WithBill(dearer)))
	r.CloseMonth("2025-02")
	r.ExpectPosted("amends != ''", "")

	r.Config.Set(servicetest.CentConfig(servicetest.WithBill(model.Bill{PerHour: dearer.PerHour, Months: map[model.Month]decimal.Decimal{"2025-01": decimal.New(1488, 0)}})))
	r.CloseMonth("2025-03")
	r.ExpectPosted("reason = 'corrected invoice'", "(unmetered) 743, ops 1")

	// The invoice stays in force when it leaves the file.
	r.Config.Set(servicetest.CentConfig(servicetest.WithBill(dearer)))
	r.Write(script.CallsBy("shop", "2025-01-14 09:00", 10))
	r.CloseMonth("2025-04")
	r.ExpectPosted("month = '2025-04' AND amends != ''", "ops -1, shop 1")
}

func TestLateLabelsCorrectAClosedMonth(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t, func(c *model.Config) { c.Owners = model.Owners{Label: "team"} })
	label := func(at, team string) {
		inventory := model.Inventory{At: script.Instant(at), Namespaces: []model.NamespaceLabels{{Name: "ops", Labels: map[string]string{"team": team}}}}
		r.Must(r.Writer.Write(t.Context(), model.Batch{Cluster: "prod", Inventories: []model.Inventory{inventory}}))
	}
	r.CloseMonth("2025-01")
	label("2025-02-03 00:00", "sre")
	r.CloseMonth("2025-02")
	r.ExpectPosted("amends = '2025-01'", "(unassigned) -0.1, sre 0.1")
	label("2025-03-03 00:00", "other")
	if revisions := r.CloseMonth("2025-03").Revisions; len(revisions) > 0 {
		t.Errorf("a later label made close look back: %+v", revisions)
	}
}

func TestNewZoneOrCurrencyBillsNothingTwice(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t)
	r.Write(script.CallsBy("shop", "2025-01-31 20:00", 7))
	r.CloseMonth("2025-01")
	r.Write(script.CallsBy("ops", "2025-01-15 09:00", 5))
	r.Transfer()
	r.Config.Set(servicetest.CentConfig(func(c *model.Config) { c.Timezone, c.Currency = "Asia/Tokyo", "EUR" }))
	february := r.CloseMonth("2025-02")
	if february.Period.From != script.Instant("2025-02-01 00:00") || february.Total != 0 || strings.Count(fmt.Sprint(february.Notes), "in USD") != 2 {
		t.Errorf("February is %+v", february)
	}
	if _, err := r.Finance.Amend(t.Context(), []model.Month{"2025-01"}, "", false); err == nil || !strings.Contains(err.Error(), "closed in USD") {
		t.Errorf("amending gives %v", err)
	}
}

func TestRivalClosesBookEverythingOnce(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t)
	r.CloseMonth("2025-01")
	r.Write(script.CallsBy("shop", "2025-01-15 09:00", 5))
	if r.Transfer() || !r.Transfer() {
		t.Error("a repeated transfer was not told from the first")
	}
	r.Settle()
	var rivals errgroup.Group
	made := make(chan model.Month, 5)
	for i, month := range []model.Month{"2025-04", "2025-02", "2025-02", "2025-03", "2025-03"} {
		// With one clock, rivals would draw up the very same statement.
		rival, err := services.New(t.Context(), r.Store, services.Options{Config: r.Config.Get(), Now: (r.Clock + model.Micros(i)).Time})
		r.Must(err)
		rivals.Go(func() error {
			result, err := rival.Finance.Close(t.Context(), finance.CloseRequest{Month: month, Force: true})
			if len(result.Before) == 0 {
				made <- month
			}
			return err
		})
	}
	if r.Must(rivals.Wait()); len(made) != 3 {
		t.Errorf("%d closes claim to have made three statements", len(made))
	}
	r.Expect("SELECT count(), uniqExact(month), max(position) FROM closed_statements", "4\t4\t4")
	r.ExpectPosted("month != '2025-01'", "ops -5, shop 0.05, web 5")
	if r.Transfer() {
		t.Error("a booked transfer cannot be made again")
	}
}

func TestACloseThatDiesAtAnyStepIsWholeOrAbsent(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t)
	r.CloseMonth("2025-01")
	for i, step := range []string{"claim", "propose", "decide"} {
		r.Write(script.CallsBy("shop", fmt.Sprintf("2025-01-15 0%d:00", i), 1))
		month, before := model.Month("2025-02").Add(i), r.Ask("SELECT count() FROM statements")
		r.Ask("ALTER TABLE statement_votes ADD CONSTRAINT crash CHECK step != '" + step + "'")
		if _, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: month, Force: true}); err == nil {
			t.Fatalf("the close got past %s", step)
		}
		r.Expect("SELECT count() FROM statements", before)
		r.Ask("ALTER TABLE statement_votes DROP CONSTRAINT crash")
		if step == "decide" {
			// A close of another month finishes the one that had all but won.
			month = month.Add(1)
		}
		r.CloseMonth(month)
	}
	r.Expect("SELECT count(), uniqExact(month) FROM closed_statements", "5\t5")
	r.ExpectPosted("amends = '2025-01'", "shop 0.03")
}

func TestAMonthWithNothingToBillIsNamed(t *testing.T) {
	t.Parallel()
	if _, err := servicetest.WithJanuary(t).Finance.Chargeback(t.Context(), "2024-12", ""); !errors.Is(err, model.ErrNothingBilled) {
		t.Errorf("got %v", err)
	}
}
