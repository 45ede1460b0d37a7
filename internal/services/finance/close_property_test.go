package finance_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/finance"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

var closeSeeds = flag.Int("close-seeds", 2, "how many random histories of closing to try")

// history closes three months of one cluster in any order, while usage arrives late and the configuration changes.
type history struct {
	*servicetest.Rig
	*rand.Rand
	cluster  string
	currency model.Currency
	zone     string
	invoices map[model.Month]decimal.Decimal
	// frozen is the configuration that each closed month should be under.
	frozen map[model.Month]model.Config
	facts  []model.Request
}

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func (h *history) newInvoice(month model.Month) {
	h.invoices[month] = h.currency.Decimal(model.Money(h.Int64N(pick(h.Rand, int64(10), 1e5, 1e12))))
}

func (h *history) reconfigure() {
	team := func() string { return pick(h.Rand, "=1+1", "支付", "a", "b") }
	percent := int64(1 + h.IntN(99))
	terms := model.Cluster{Bill: model.Bill{Months: maps.Clone(h.invoices)}}
	if h.IntN(5) == 0 {
		terms.Rates = model.PerDriver{model.RequestsDriver: decimal.New(h.Int64N(9999), -3), model.BytesDriver: decimal.New(h.Int64N(99), -7)}
	}
	h.Config.Set(&model.Config{
		Currency: h.currency, Timezone: h.zone, Clusters: map[string]model.Cluster{h.cluster: terms},
		Weights:  model.PerDriver{model.RequestsDriver: decimal.New(1+h.Int64N(50), 0), model.WritesDriver: decimal.New(h.Int64N(50), 0)},
		Platform: pick(h.Rand, model.KeepPlatform, model.SpreadPlatform, model.EvenPlatform),
		Shared:   pick(h.Rand, nil, []string{"system:serviceaccount:ns0:*"}),
		Teams:    map[string]model.Team{team(): {CostCenter: fmt.Sprint(h.IntN(3)), Account: fmt.Sprint(h.IntN(3))}},
		Owners: model.Owners{Rules: []model.OwnerRule{
			{User: "ann", Team: team()},
			{Namespace: "ns1", Team: team(), Until: "2025-03-15"},
			{Namespace: pick(h.Rand, "ns2", "ns*"), Split: map[string]decimal.Decimal{team(): decimal.New(percent, 0), "c": decimal.New(100-percent, 0)}},
		}},
	})
}

// arrive writes requests into two hours, which often lie where months meet.
func (h *history) arrive() {
	namespace := func() string { return fmt.Sprint("ns", h.IntN(4)) }
	var requests []model.Request
	for range 2 {
		hour := script.Instant(pick(h.Rand, "2025-02-10 10:00", "2025-02-28 18:00", "2025-02-28 23:00", "2025-03-20 08:00", "2025-03-31 22:00", "2025-04-12 12:00"))
		for range 1 + h.IntN(30) {
			at := hour + model.Micros(h.Int64N(int64(model.Hour)))
			requests = append(requests, model.Request{
				ID: model.ParseAuditID(fmt.Append(nil, h.Uint64())), Received: at, Ended: at, Code: 200, Stage: model.ResponseComplete,
				Caller:    &model.Caller{User: pick(h.Rand, "ann", "system:kube-scheduler", "system:serviceaccount:"+namespace()+":app")},
				Call:      &model.Call{Verb: pick(h.Rand, "get", "list", "create", "update"), Version: "v1", Resource: pick(h.Rand, "pods", "configmaps")},
				Namespace: pick(h.Rand, "", namespace(), namespace()), Name: fmt.Sprint("object", h.IntN(5)),
			})
		}
	}
	h.facts = append(h.facts, requests...)
	h.Must(h.Writer.Write(h.T.Context(), model.Batch{Cluster: h.cluster, Requests: requests}))
}

func (h *history) closeMonth(month model.Month) {
	h.reconfigure()
	request := finance.CloseRequest{Month: month, Cluster: h.cluster, Force: true}
	for _, earlier := range slices.Sorted(maps.Keys(h.frozen)) {
		if earlier < month && h.IntN(4) == 0 {
			request.Amend, h.frozen[earlier] = append(request.Amend, earlier), *h.Config.Get()
		}
	}
	result, err := h.Finance.Close(h.T.Context(), request)
	h.Must(err)
	h.frozen[month] = *h.Config.Get()

	statement := &result.Statements[0]
	charged := statement.Sum(model.ChargeLine)
	if statement.Pricing == model.SplitBill && !h.currency.Decimal(charged).Equal(h.invoices[month]) {
		h.T.Errorf("%s charges %s of %s", month, h.currency.Format(charged), h.invoices[month])
	}
	for range 2 {
		by := slices.Compact([]model.Dimension{pick(h.Rand, model.Dimensions()...), pick(h.Rand, model.Dimensions()...)})
		report, err := h.Reports.Report(h.T.Context(), model.ReportQuery{Month: month, By: by, Filter: model.Filter{model.DimCluster: {h.cluster}}})
		h.Must(err)
		var sum model.Money
		for _, row := range report.Rows {
			sum += row.Cost
		}
		if sum != charged {
			h.T.Errorf("%s by %v sums to %d, not %d", month, by, sum, charged)
		}
	}
}

// reconcile holds each period's report against the statements in it, team by team. Some of its months may be open.
func (h *history) reconcile(periods ...string) {
	for _, period := range periods {
		months, err := h.Config.Get().Finance.ParseMonths(period)
		h.Must(err)
		query := model.ReportQuery{By: []model.Dimension{model.DimTeam, model.DimCostCenter, pick(h.Rand, model.DimMonth, model.DimUser, model.DimDay)}, Posted: true}
		query.SetMonths(months)
		report, err := h.Reports.Report(h.T.Context(), query)
		h.Must(err)
		chargeback, err := h.Finance.Chargebacks(h.T.Context(), months, "")
		h.Must(err)
		left := map[[2]string]model.Subtotal{}
		for _, team := range chargeback.Teams() {
			left[[2]string{team.Name, team.CostCenter}] = model.Subtotal{Charges: team.Charges, Corrections: team.Corrections, Adjustments: team.Adjustments}
		}
		for _, row := range report.Rows {
			team := left[[2]string(row.Values)]
			team.Add(model.Subtotal{Charges: row.Unposted() - row.Cost, Corrections: -row.Corrections, Adjustments: -row.Adjustments})
			left[[2]string(row.Values)] = team
		}
		maps.DeleteFunc(left, func(_ [2]string, team model.Subtotal) bool { return team == model.Subtotal{} })
		if len(left) > 0 || report.Total.Posted != chargeback.Total() || len(chargeback.OpenMonths) == 0 && report.Total.Unposted() != 0 {
			h.T.Errorf("%s by %v has %+v, and its statements %d: %+v is left", period, query.By, report.Total, chargeback.Total(), left)
		}
	}
}

// compareAbstracts holds reports that take closed months from their abstracts against those that price them anew.
func (h *history) compareAbstracts() {
	h.Expect("SELECT countIf(abstract != '') FROM priced_months FINAL", fmt.Sprint(len(h.frozen)))
	accounts := []model.Dimension{model.DimParent, model.DimTeam, model.DimCostCenter, model.DimNamespace, model.DimDriver, model.DimMonth}
	for _, filter := range []model.Filter{nil, {model.DimTeam: {"c", "a"}}, {model.DimNamespace: {"ns2", model.Unmetered}}, {model.DimDriver: {"requests"}}} {
		query := model.ReportQuery{Month: "2025-01", LastMonth: "2025-06", By: slices.Compact([]model.Dimension{pick(h.Rand, accounts...), pick(h.Rand, accounts...)}), Filter: filter, Posted: true}
		got, err := h.Reports.Report(h.T.Context(), query)
		h.Must(err)
		snapshot, err := h.Reports.Snapshot(h.T.Context(), true)
		h.Must(err)
		book, err := snapshot.Book(h.T.Context(), query)
		h.Must(err)
		want, err := book.Answer(h.T.Context(), query, nil)
		h.Must(err)
		charged := cmp.Transformer("charged", func(lines []model.Line) model.Money { return (&model.PricedMonth{Lines: lines}).Charged() })
		// A shared namespace's whole bytes and writes are rounded for each row, and so by the grouping.
		nearly := cmp.Comparer(func(a, b model.Quantities) bool {
			return slices.EqualFunc(a.Amounts()[:], b.Amounts()[:], func(a, b int64) bool { return max(a-b, b-a) <= 4 })
		})
		if diff := cmp.Diff(want, got, charged, nearly); diff != "" {
			h.T.Errorf("by %v with %v, the abstracts differ:\n%s", query.By, filter, diff)
		}
	}
}

// posted sums what the statements book for a month, by line.
func posted(statements []model.Statement, month model.Month) map[string]string {
	costs, quantities := map[string]model.Money{}, map[string]decimal.Decimal{}
	for _, statement := range statements {
		for _, l := range statement.Lines {
			if l.Amends == month || l.Kind == model.ChargeLine && l.Month == month {
				key := fmt.Sprint(l.Team, "|", l.CostCenter, "|", l.Account, "|", l.Namespace, "|", l.Driver)
				costs[key], quantities[key] = costs[key]+l.Cost, quantities[key].Add(l.Quantity)
			}
		}
	}
	sums := map[string]string{}
	for key, cost := range costs {
		if cost != 0 || !quantities[key].IsZero() {
			sums[key] = fmt.Sprint(cost, " for ", quantities[key])
		}
	}
	return sums
}

func TestStatementsAndTheirCorrectionsEqualAFreshComputation(t *testing.T) {
	t.Parallel()
	months := []model.Month{"2025-02", "2025-03", "2025-04"}
	for seed := range *closeSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h := history{
				Rig: servicetest.New(t, script.Instant("2025-06-10 00:00")), Rand: rand.New(rand.NewPCG(uint64(seed), 4)), cluster: "prod",
				currency: []model.Currency{"JPY", "USD", "KWD"}[seed%3], zone: []string{"Europe/Berlin", "Asia/Kolkata", "UTC", "America/New_York"}[seed%4],
				invoices: map[model.Month]decimal.Decimal{}, frozen: map[model.Month]model.Config{},
			}
			for _, month := range append(months, "2025-05") {
				h.newInvoice(month)
			}
			for _, i := range h.Perm(len(months)) {
				h.arrive()
				h.closeMonth(months[i])
				_, err := h.Finance.Adjust(t.Context(), &model.Adjustment{From: "a", To: "c", Amount: model.Money(1 + h.IntN(999)), Currency: h.currency, Reason: "agreed"}, true)
				h.Must(err)
				h.newInvoice(pick(h.Rand, months...))
				h.reconcile(pick(h.Rand, "2025", "2025-Q1", "2025-03..2025-04"))
			}
			h.arrive()
			h.closeMonth("2025-05")

			var statements []model.Statement
			for month := range h.frozen {
				chargeback, err := h.Finance.Chargeback(t.Context(), month, h.cluster)
				h.Must(err)
				statements = append(statements, chargeback.Statements...)
			}
			h.compareAbstracts()
			h.reconcile("2025", "2025-Q1", "2025-Q2", "2025-03..2025-04")
			// A store that had everything in time, and closes each month once.
			fresh := servicetest.New(t, h.Clock)
			fresh.Write(h.facts)
			for _, month := range months {
				config := h.frozen[month]
				config.Clusters = map[string]model.Cluster{h.cluster: {Rates: config.Clusters[h.cluster].Rates, Bill: model.Bill{Months: h.invoices}}}
				fresh.Config.Set(&config)
				want := posted([]model.Statement{*fresh.CloseMonth(month)}, month)
				if diff := cmp.Diff(want, posted(statements, month)); diff != "" {
					t.Errorf("%s differs from a fresh computation:\n%s", month, diff)
				}
			}
		})
	}
}
