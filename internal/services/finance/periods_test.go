package finance_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/finance"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

func TestAStandingPriceBeginsWithTheFirstRequest(t *testing.T) {
	t.Parallel()
	hourly := model.Bill{PerHour: new(decimal.New(1, 0))}
	r := servicetest.WithJanuary(t, servicetest.WithBill(hourly), func(c *model.Config) { c.Clusters["planned"] = model.Cluster{Bill: hourly} })
	r.Write(script.CallsBy("ops", "2099-01-14 09:00", 1))
	_, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-01"})
	const want = "2025-01 was not closed:\n  cluster prod: 743 of 744 hours have no data: 2025-01-01 00:00 to 2025-01-14 09:00, 2025-01-14 10:00 to 2025-02-01 00:00 (UTC)"
	if fmt.Sprint(err) != want {
		t.Errorf("the refusal is %v", err)
	}
	for _, c := range []struct {
		query model.ReportQuery
		hours model.Money
	}{{model.ReportQuery{Month: "2024-10", LastMonth: "2025-02"}, 744 + 672}, {model.ReportQuery{Month: "2025-04"}, 720}, {model.ReportQuery{}, 744}} {
		if report, err := r.Reports.Report(t.Context(), c.query); err != nil || report.Total.Cost != 100*c.hours {
			t.Errorf("%s costs %d, %v: want %d hours", c.query.Months(), report.Total.Cost, err, c.hours)
		}
	}
}

func TestAMissingInvoiceIsEstimatedAndNeverClosed(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t, servicetest.WithBill(model.Bill{Months: map[model.Month]decimal.Decimal{"2024-11": decimal.New(1, 0), "2024-12": decimal.New(500, 0)}}))
	r.Clock = script.Instant("2025-01-20 00:00")
	r.Settle()
	report, err := r.Reports.Report(t.Context(), model.ReportQuery{Month: "2025-01", Outlook: true})
	if err != nil || !report.Estimated || report.Months[0].EstimatedFrom != "2024-12" || report.Total.Forecast != 50000 {
		t.Errorf("January is %+v, %v", report, err)
	}
	r.Clock = script.Instant("2025-02-02 00:00")
	if _, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-01", Force: true}); !strings.Contains(fmt.Sprint(err), "has no bill") {
		t.Errorf("closing it gives %v", err)
	}
}

func TestASlipIsRefusedAndAWaitingTransferCanBeCancelled(t *testing.T) {
	t.Parallel()
	r := servicetest.WithJanuary(t, servicetest.WithBill(model.Bill{PerMonth: new(decimal.New(1890, 0))}))
	r.Settle()
	_, err := r.Finance.Adjust(t.Context(), &model.Adjustment{From: "ops", To: "wbe", Amount: 9999900}, false)
	for _, want := range []string{`no team "wbe": the teams are ops, shop, web`, "99,999.00 is more than the highest monthly bill of cluster prod, 1,890.00"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q in %v", want, err)
		}
	}
	record := func(amount model.Money) string {
		transfer := model.Adjustment{From: "ops", To: "web", Amount: amount, Reason: "load test"}
		if waiting, err := r.Finance.Adjust(t.Context(), &transfer, false); waiting || err != nil {
			t.Fatal(waiting, err)
		}
		return transfer.ID
	}
	for _, id := range []string{record(100), record(700)} {
		_, err = r.Finance.Cancel(t.Context(), id)
		r.Must(err)
	}
	again := record(700)
	r.CloseMonth("2025-01")
	r.ExpectPosted("kind = 'adjustment'", "ops -7, web 7")
	if _, err := r.Finance.Cancel(t.Context(), again); !strings.Contains(fmt.Sprint(err), "2025-01-prod has booked") {
		t.Errorf("cancelling a booked transfer gives %v", err)
	}
}

func TestAStatementKeepsTheOwnersOfItsOwnNamespaces(t *testing.T) {
	t.Parallel()
	owned := func(teams map[string]string) func(*model.Config) {
		return func(c *model.Config) {
			c.Owners = model.Owners{Rows: map[string][]model.OwnerRow{}}
			for namespace, team := range teams {
				c.Owners.Rows[namespace] = []model.OwnerRow{{Team: team}}
			}
		}
	}
	r := servicetest.WithJanuary(t, owned(map[string]string{"ops": "first", "shop": "late", "elsewhere": "other"}))
	r.Write(script.CallsBy("db", "2025-01-15 09:00", 3))
	if rows := r.CloseMonth("2025-01").Config.Owners.Rows; rows["ops"] == nil || rows["elsewhere"] != nil {
		t.Errorf("the statement keeps %v", rows)
	}
	r.Config.Set(servicetest.CentConfig(owned(map[string]string{"ops": "second", "db": "second", "shop": "late"})))
	r.Write(script.CallsBy("shop", "2025-01-16 09:00", 5))
	r.CloseMonth("2025-02")
	r.ExpectPosted("true", "(unassigned) 0.03, first 0.1, late 0.05")
}
