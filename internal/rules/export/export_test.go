package export

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// hostileNames each stand as a team, a cost centre and a namespace in the sample.
func hostileNames() []string {
	return []string{"=1+1", "+SUM(A1)", "-2", "@cmd", " =1+1", "\t=1+1", `Société, "générale"`, "two\nlines", "支付", "007", "_x0041_", "<b>&"}
}

// sample has two clusters, a correction of February that raises its bill, and a transfer.
func sample(currency model.Currency) *model.Chargeback {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	basis := func(month model.Month, bill model.Money) model.Basis {
		return model.Basis{
			Month: month, Period: month.Interval(berlin), Pricing: model.SplitBill, Bill: bill, HasBill: true, Hours: 743,
			Config: model.Config{
				Currency: currency, Timezone: berlin.String(), Finance: model.Finance{CreditAccount: "6590"},
				Teams: map[string]model.Team{"rival": {CostCenter: "9999"}},
			},
		}
	}
	add := func(s *model.Statement, kind model.LineKind, team, namespace string, cost model.Money) {
		l := model.StatementLine{Kind: kind, Line: model.Line{
			LineKey:  model.LineKey{Cluster: s.Cluster, Month: s.Month, Team: team, CostCenter: team, Namespace: namespace, Driver: model.RequestsDriver},
			Quantity: decimal.New(int64(cost), -1), UnitPrice: decimal.RequireFromString("0.1"), Cost: cost,
		}}
		switch kind {
		case model.CorrectionLine:
			l.Amends, l.Reason = "2025-02", "corrected invoice"
		case model.AdjustmentLine:
			l.Driver, l.Reason = model.Adjusted, "=HYPERLINK()"
		}
		s.Add(l)
	}
	prod := model.Statement{Cluster: "prod", ClosedAt: model.Day, Digest: "abc", Basis: basis("2025-03", 7777777), Revisions: []model.Basis{basis("2025-02", 5)}}
	for _, name := range hostileNames() {
		add(&prod, model.ChargeLine, name, name, 1001)
	}
	add(&prod, model.ChargeLine, "checkout", "web", 2000)
	add(&prod, model.ChargeLine, "rival", "secret", 3000)
	add(&prod, model.ChargeLine, model.Platform, model.Platform, prod.Bill-prod.Total)
	add(&prod, model.CorrectionLine, "checkout", "web", -150)
	add(&prod, model.CorrectionLine, "rival", "secret", 250)
	add(&prod, model.AdjustmentLine, "checkout", model.Adjusted, -40)
	add(&prod, model.AdjustmentLine, "rival", model.Adjusted, 40)
	staging := model.Statement{Cluster: "staging", ClosedAt: model.Day, Basis: basis("2025-03", 900)}
	staging.Pricing = model.RateCard
	add(&staging, model.ChargeLine, "checkout", "web", 700)
	return &model.Chargeback{Month: "2025-03", Statements: []model.Statement{prod, staging}}
}

type failer interface {
	Helper()
	Fatal(...any)
	Errorf(string, ...any)
}

func written(t failer, format model.ExportFormat, c *model.Chargeback) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, format, c); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

type record map[string]string

func (r record) number(name string) decimal.Decimal { return decimal.RequireFromString(r[name]) }

func readCSV(t failer, data []byte) (header []string, records []record) {
	t.Helper()
	data, marked := bytes.CutPrefix(data, []byte{0xef, 0xbb, 0xbf})
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil || !marked {
		t.Fatal("not UTF-8 CSV with a byte order mark: ", err)
	}
	for _, row := range rows[1:] {
		r := record{}
		for i, name := range rows[0] {
			r[name] = row[i]
		}
		records = append(records, r)
	}
	return rows[0], records
}

func TestLinesHaveTheCurrencysDecimals(t *testing.T) {
	for currency, want := range map[model.Currency]string{"JPY": "-150", "": "-1.50", "KWD": "-0.150"} {
		line := "2025-03,prod,checkout,checkout,web,api_requests,-15,0.1," + want + ",2025-02," + currency.Code() +
			",requests,correction,,corrected invoice,2025-03-prod,closed\n"
		if got := string(written(t, model.CSV, sample(currency))); !strings.Contains(got, line) {
			t.Errorf("no line %q in\n%s", line, got)
		}
	}
}

func TestNamesStayTextInCSV(t *testing.T) {
	want := []string{"'=1+1", "'+SUM(A1)", "'-2", "'@cmd", "' =1+1", "'\t=1+1", `Société, "générale"`, "two\nlines", "支付", "007", "_x0041_", "<b>&"}
	for format, columns := range map[model.ExportFormat][]string{
		model.CSV:     {"team", "cost_center", "namespace"},
		model.Journal: {"team", "cost_center"},
		model.FOCUS:   {"x_Team", "x_CostCenter", "x_Namespace", "AllocatedResourceName"},
	} {
		data := written(t, format, sample("EUR"))
		_, records := readCSV(t, data)
		for _, name := range columns {
			for i := range want {
				if records[i][name] != want[i] {
					t.Errorf("%s: %s is %q, want %q", format, name, records[i][name], want[i])
				}
			}
		}
		if bytes.Contains(data, []byte(",=")) {
			t.Errorf("%s has a cell that starts a formula", format)
		}
	}
}

func TestTheJournalBalancesEachEntry(t *testing.T) {
	_, records := readCSV(t, written(t, model.Journal, sample("EUR")))
	balances, credited := map[string]decimal.Decimal{}, map[string]string{}
	for _, r := range records {
		debit, credit := r.number("debit"), r.number("credit")
		if debit.Sign()+credit.Sign() != 1 || r["posting_date"] != "2025-03-31" || r["currency"] != "EUR" || r["account"] == "" {
			t.Errorf("cannot be posted: %v", r)
		}
		entry := r["statement_id"] + " " + r["kind"]
		balances[entry] = balances[entry].Add(debit).Sub(credit)
		if r["account"] == "6590" {
			credited[entry] = r["credit"]
		}
	}
	for entry, balance := range balances {
		if !balance.IsZero() {
			t.Errorf("%s is off by %s", entry, balance)
		}
	}
	want := map[string]string{"2025-03-prod charge": "77777.77", "2025-03-prod correction": "1.00", "2025-03-staging charge": "7.00"}
	if diff := cmp.Diff(want, credited); diff != "" || len(balances) != 4 {
		t.Error(diff, balances)
	}
}

// allText is all that a reader can get out of a file.
func allText(t *testing.T, format model.ExportFormat, c *model.Chargeback) string {
	if format == model.XLSX {
		return unzipped(t, written(t, format, c))
	}
	return string(written(t, format, c))
}

// Parquet has the rows of FOCUS, as its own test shows.
func readableFormats() []model.ExportFormat {
	return []model.ExportFormat{model.CSV, model.Journal, model.FOCUS, model.XLSX}
}

func TestATeamSeesNoOtherTeamAndNotTheBill(t *testing.T) {
	whole := sample("EUR")
	own := whole.ForTeam("checkout")
	if own.Total() != 2000-150-40+700 {
		t.Errorf("the total is %d", own.Total())
	}
	for _, format := range readableFormats() {
		text := allText(t, format, &own)
		// 104.68 is the whole bill's price an hour.
		for _, secret := range []string{"rival", "secret", "77777", "104.68"} {
			if strings.Contains(text, secret) {
				t.Errorf("%s gives away %s", format, secret)
			}
		}
		if !strings.Contains(text, "checkout") || !strings.Contains(allText(t, format, whole), "rival") {
			t.Errorf("%s lacks a team that it should have", format)
		}
	}
}

func TestAnOpenMonthIsMarkedProvisional(t *testing.T) {
	open := sample("EUR")
	open.Statements[0].ClosedAt, open.Statements[1].ClosedAt = 0, 0
	for _, format := range readableFormats() {
		if !strings.Contains(allText(t, format, open), "provisional") || strings.Contains(allText(t, format, sample("EUR")), "provisional") {
			t.Errorf("%s does not tell open from closed", format)
		}
	}
}

func TestAStatementWithoutLinesCanBeWritten(t *testing.T) {
	empty := sample("EUR").ForTeam("nobody")
	for _, format := range model.ExportFormats() {
		if len(written(t, format, &empty)) == 0 {
			t.Errorf("%s is empty", format)
		}
	}
}
