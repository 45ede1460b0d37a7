package billing

import (
	"flag"
	"fmt"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
)

// TestMain fixes the seed. Pass -rapid.seed=0 -rapid.checks=N to search further.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// world is two clusters over two months, one of which has a change of clocks in most of the zones drawn.
type world struct {
	config *model.Config
	usage  memory
	months []Terms
}

func drawTime(t *rapid.T) model.Micros {
	return instant("2026-03-02 00:00") + model.Micros(rapid.IntRange(0, 57*96).Draw(t, "quarter"))*model.Quarter
}

func drawUsage(t *rapid.T) model.Usage {
	amount := func(label string, most int64) int64 {
		return rapid.Int64Range(0, oneOf(t, "limit", 0, 3, most)).Draw(t, label)
	}
	u := model.Usage{
		Quarter: drawTime(t), User: oneOf(t, "user", "ann", "bot", ""), Verb: oneOf(t, "verb", "get", "create"),
		Payer:    model.Payer{Namespace: oneOf(t, "namespace", "web", "pay-1", "pay-2", "db", model.Platform, model.Unassigned)},
		Evidence: oneOf(t, "evidence", model.Measured, model.Modelled),
		Quantities: model.Quantities{
			Requests: 1 + amount("requests", 1e13), Bytes: amount("bytes", 1e15), Writes: amount("writes", 1e6),
			ByteHours: amount("storage", 1e15), Schedulings: amount("bindings", 1e3), Reconciles: amount("reconciles", 1e5),
			CPUMicros: oneOf[int64](t, "least CPU", 1, 1, 1, 1, 0) + amount("CPU", 1e12),
		},
	}
	if u.User == "ann" {
		u.Subject, u.Groups = "ann", "dev\nsre"
	}
	return u
}

func drawRule(t *rapid.T) model.OwnerRule {
	rule := model.OwnerRule{
		Namespace: oneOf(t, "glob", "", "web", "pay*", "*", model.Platform), Group: oneOf(t, "group", "", "", "sre"),
		Cluster: oneOf(t, "cluster", "", "a"), From: oneOf[model.Date](t, "from", "", "2026-03-10"),
		Until: oneOf[model.Date](t, "until", "", "2026-04-15"), Team: oneOf(t, "team", "red", "blue", ""),
	}
	if rule.Team == "" {
		red := decimal.New(rapid.Int64Range(0, 9000).Draw(t, "percent"), -2)
		rule.Split = map[string]decimal.Decimal{"red": red, "blue": number("10"), "green": number("90").Sub(red)}
	}
	return rule
}

func drawWorld(t *rapid.T) world {
	config := &model.Config{
		Currency: oneOf[model.Currency](t, "currency", "USD", "JPY", "KWD"),
		Timezone: oneOf(t, "zone", "UTC", "Europe/Berlin", "Asia/Kathmandu", "Australia/Lord_Howe"),
		Platform: oneOf(t, "platform", model.KeepPlatform, model.SpreadPlatform, model.EvenPlatform),
		Owners:   model.Owners{Label: "team", Rules: rapid.SliceOfN(rapid.Custom(drawRule), 0, 4).Draw(t, "rules")},
		Teams:    map[string]model.Team{"red": {CostCenter: "1"}, "blue": {CostCenter: "1"}},
		Weights:  model.PerDriver{model.RequestsDriver: number(oneOf(t, "weight", "25", "0", "0.5"))},
		Clusters: map[string]model.Cluster{},
	}
	if rapid.Bool().Draw(t, "measured") {
		config.Method, config.Weights = model.MeasuredMethod, nil
	}
	if rapid.Bool().Draw(t, "limited") {
		config.MaxUnitPrice = model.PerDriver{model.SchedulingsDriver: number("0.01"), model.WritesDriver: number("0.002")}
	}
	w := world{config: config, usage: memory{}}
	for _, cluster := range []string{"a", "b"} {
		amount := config.Currency.Decimal(model.Money(rapid.Int64Range(0, oneOf[int64](t, "most", 7, 1e6, 1e12)).Draw(t, "bill")))
		config.Clusters[cluster] = oneOf(t, "pricing",
			model.Cluster{Bill: model.Bill{PerMonth: &amount}}, model.Cluster{Bill: model.Bill{PerHour: new(number("0.6037"))}},
			model.Cluster{Rates: model.PerDriver{model.RequestsDriver: number("0.00003"), model.BytesDriver: number("9e-11")}}, model.Cluster{})
		w.usage[cluster] = rapid.SliceOfN(rapid.Custom(drawUsage), 0, 25).Draw(t, "usage")
		labels := map[string][]Label{"db": {{instant("2026-03-01 00:00"), "team", "green"}, {drawTime(t) + model.Minute, "team", "red"}}}
		for _, month := range []model.Month{"2026-03", "2026-04"} {
			terms := termsOf(t, config, cluster, month)
			terms.Labels = labels
			w.months = append(w.months, terms)
		}
	}
	return w
}

func drawGrouping(t *rapid.T) []model.Dimension {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(model.Dimensions()), 1, 4, rapid.ID).Draw(t, "by")
}

func lineDimensions() []model.Dimension {
	return []model.Dimension{model.DimCluster, model.DimMonth, model.DimTeam, model.DimCostCenter, model.DimNamespace, model.DimDriver}
}

// byLineDimensions sums a report over all but those of the given dimensions that lines have.
func byLineDimensions(report model.Report, by []model.Dimension) map[string]model.Money {
	sums := map[string]model.Money{}
	for _, row := range report.Rows {
		var key string
		for _, dimension := range lineDimensions() {
			if slices.Contains(by, dimension) {
				key += row.Values[slices.Index(report.By, dimension)] + "|"
			}
		}
		if row.Cost != 0 {
			sums[key] += row.Cost
		}
	}
	return sums
}

func (w world) lines(t *rapid.T) model.Report {
	report := model.Report{By: lineDimensions()}
	for _, terms := range w.months {
		priced := mustPrice(t, w.usage, terms)
		for _, l := range priced.Lines {
			values := []string{l.Cluster, string(l.Month), l.Team, l.CostCenter, l.Namespace, string(l.Driver)}
			report.Rows = append(report.Rows, model.ReportRow{Values: values, Cost: l.Cost})
		}
	}
	return report
}

func same[T any](t failer, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(fmt.Sprintf("%s (-want +got):\n%s", what, diff))
	}
}

func TestLinesSumToTheBillAndConserveUsage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		for _, terms := range w.months {
			priced := mustPrice(t, w.usage, terms)
			if priced.Pricing == model.SplitBill {
				same(t, "the sum of the lines", priced.Bill, priced.Charged())
			}
			var used model.Quantities
			for _, u := range w.usage[terms.Cluster] {
				if terms.Period.Contains(u.Quarter) {
					used.Add(u.Quantities)
				}
			}
			var charged [model.DriverCount]decimal.Decimal
			for _, line := range priced.Lines {
				gap := line.Quantity.Mul(line.UnitPrice).Sub(priced.Currency.Decimal(line.Cost)).Abs()
				if line.Cost < 0 || line.Quantity.IsNegative() || gap.GreaterThan(priced.Currency.Decimal(1)) {
					t.Fatalf("line %+v is negative, or not quantity × unit price", line)
				}
				if line.Namespace != model.Idle && line.Namespace != model.Unmetered {
					d := line.Driver.Index()
					charged[d] = charged[d].Add(line.Quantity)
				}
			}
			if priced.Pools.Method == model.FixedMethod {
				used.CPUMicros = 0
			}
			for d := range charged {
				same(t, "the lines' quantity", inUnits(&inMillionths(used)[d]), charged[d])
			}
			same(t, "a second pricing", priced, mustPrice(t, w.usage, terms))
		}
	})
}

func TestEveryGroupingAgreesWithTheLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, by := drawWorld(t), drawGrouping(t)
		lines := w.lines(t)
		var used model.Quantities
		if rapid.Bool().Draw(t, "closed") {
			for i, terms := range w.months {
				w.months[i].Posted = new(mustPrice(t, w.usage, terms))
			}
			// Usage that arrives or goes after the close moves no money.
			w.usage["a"] = append(w.usage["a"][len(w.usage["a"])/2:], drawUsage(t))
		}
		for _, u := range slices.Concat(w.usage["a"], w.usage["b"]) {
			used.Add(u.Quantities)
		}
		book := mustOpen(t, w.usage, Scope{Config: w.config, Months: w.months})
		report := mustReport(t, book, nil, by...)
		same(t, "costs", byLineDimensions(lines, by), byLineDimensions(report, by))
		same(t, "usage", used, report.Total.Quantities)
		for _, row := range report.Rows {
			if quantities := row.ByDriver(); row.Cost < 0 || slices.Min(quantities[:]) < 0 {
				t.Fatalf("row %+v is negative", row)
			}
		}
		same(t, "a second report", report.Rows, mustReport(t, book, nil, by...).Rows)
	})
}

func TestGroupingsAgreeUnderAnyFilterPeriodAndBill(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, by := drawWorld(t), drawGrouping(t)
		scope := Scope{Config: w.config, Months: w.months, Window: model.Interval{From: drawTime(t)}}
		scope.Window.To = oneOf(t, "to", 0, scope.Window.From+model.Quarter, scope.Window.From+20*model.Day)
		if rapid.Bool().Draw(t, "one bill") {
			scope.Bill = new(model.Money(rapid.Int64Range(0, 1e9).Draw(t, "amount")))
		}
		filter := oneOf(t, "filter", nil, model.Filter{model.DimTeam: {"red"}}, model.Filter{model.DimUser: {"ann"}},
			model.Filter{model.DimNamespace: {"web", "db"}, model.DimVerb: {"get"}}, model.Filter{model.DimDriver: {"api_bytes"}})
		book := mustOpen(t, w.usage, scope)
		lines, report := mustReport(t, book, filter, lineDimensions()...), mustReport(t, book, filter, by...)
		same(t, "costs", byLineDimensions(lines, by), byLineDimensions(report, by))
		if scope.Bill != nil && filter == nil && len(report.Rows) > 0 {
			same(t, "the total", *scope.Bill, report.Total.Cost)
		}

		// A team sees exactly what the platform team sees of it.
		red := model.Filter{model.DimTeam: {"red"}}
		if rapid.Bool().Draw(t, "one user") {
			red[model.DimUser] = []string{"ann"}
		}
		ownReport := mustReport(t, book, red, model.DimTeam, model.DimUser, model.DimVerb)
		own, all := costs(ownReport), costs(mustReport(t, book, nil, ownReport.By...))
		for values := range all {
			if !strings.HasPrefix(values, "red "+strings.Join(red[model.DimUser], "")) {
				delete(all, values)
			}
		}
		same(t, "one team's rows", all, own)

		rows, err := book.Quantities(t.Context(), ownReport.By, red)
		same(t, "the error", nil, err)
		same(t, "the quantities alone", quantitiesIn(ownReport.Rows), quantitiesIn(rows))
	})
}

func quantitiesIn(rows []model.ReportRow) map[string]model.Quantities {
	quantities := map[string]model.Quantities{}
	for _, row := range rows {
		if row.Quantities != (model.Quantities{}) {
			quantities[strings.Join(row.Values, " ")] = row.Quantities
		}
	}
	return quantities
}

func TestApportionConservesAndStaysWithinAUnit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		total := model.Money(rapid.Int64Range(-1e15, 1e15).Draw(t, "total"))
		weights := []*big.Int{big.NewInt(1)}
		for _, weight := range rapid.SliceOf(rapid.Int64Range(0, 1e18)).Draw(t, "weights") {
			weights = append(weights, big.NewInt(weight))
		}
		all, left := sumOf(weights), total
		for i, part := range apportion(total, weights) {
			left -= part
			if gap := product(big.NewInt(int64(part)), all); gap.Sub(gap, product(weights[i], big.NewInt(int64(total)))).CmpAbs(all) >= 0 {
				t.Fatalf("part %d is %d, a unit or more from its share", i, part)
			}
		}
		same(t, "what is left", 0, left)
	})
}
