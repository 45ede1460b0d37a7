package billing

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestAnyRowEqualsTheSumOfItsDrillDown(t *testing.T) {
	// The order in which a reader goes down, from who pays to what was asked.
	path := slices.DeleteFunc(model.Dimensions(), func(d model.Dimension) bool { return d.IsTime() || d == model.DimCluster })
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		scope := Scope{Config: w.config, Months: w.months, Window: oneOf(t, "window", model.Interval{}, model.Interval{From: drawTime(t)})}
		book := mustOpen(t, w.usage, scope)
		by := rapid.SliceOfNDistinct(rapid.SampledFrom(path), 1, 3, rapid.ID).Draw(t, "by")
		slices.SortFunc(by, func(a, b model.Dimension) int { return slices.Index(path, a) - slices.Index(path, b) })
		report := mustReport(t, book, nil, by...)
		if len(report.Rows) == 0 {
			return
		}
		row, filter := oneOf(t, "row", report.Rows...), model.Filter{}
		for i, dimension := range by {
			filter[dimension] = []string{row.Values[i]}
		}
		same(t, "the total of the row's page", row.Cost, mustReport(t, book, filter, drawGrouping(t)...).Total.Cost)

		finer := oneOf(t, "finer", slices.Concat(path[slices.Index(path, by[len(by)-1])+1:], []model.Dimension{model.DimDay, model.DimHour, model.DimMonth})...)
		sums := map[string]model.Money{}
		for _, part := range mustReport(t, book, nil, append(by, finer)...).Rows {
			if part.Cost != 0 {
				sums[strings.Join(part.Values[:len(by)], " ")] += part.Cost
			}
		}
		same(t, "the rows, summed from finer ones", costs(report), sums)
	})
}

func TestManySmallNamespacesShowNoTrend(t *testing.T) {
	var usage []model.Usage
	for namespace := range 200 {
		for day := 1; day <= 30; day++ {
			usage = append(usage, requests(fmt.Sprintf("2026-11-%02d 10:00", day), fmt.Sprint("ns", namespace), 1))
		}
	}
	// A third of a cent for each namespace and day.
	book := split(t, &model.Config{}, 2100, usage...)
	for _, by := range [][]model.Dimension{{model.DimDay}, {model.DimDay, model.DimNamespace}} {
		days := map[string]model.Money{}
		for _, row := range mustReport(t, book, nil, by...).Rows {
			days[row.Values[0]] += row.Cost
		}
		for day, cost := range days {
			same(t, fmt.Sprint(day, " by ", by), 70, cost)
		}
	}
}

func TestAFixSavesWhatItsUsageCostBefore(t *testing.T) {
	config := billed(model.Bill{PerMonth: new(number("720"))})
	var usage []model.Usage
	for hour := range model.Micros(720) {
		poller, web := requests("2026-11-01 00:00", "shop", 9), requests("2026-11-01 00:00", "web", 1)
		if poller.User = "poller"; hour >= 360 {
			poller.Requests = model.OneRequest
		}
		poller.Quarter, web.Quarter = poller.Quarter+hour*model.Hour, web.Quarter+hour*model.Hour
		usage = append(usage, poller, web)
	}
	half := func(from, to string) *Book {
		return mustOpen(t, memory{"prod": usage}, Scope{
			Config: config, Months: []Terms{termsOf(t, config, "prod", "2026-11")}, Window: model.Interval{From: instant(from), To: instant(to)},
		})
	}
	change, err := half("2026-11-16 00:00", "2026-12-01 00:00").Change(t.Context(), half("2026-11-01 00:00", "2026-11-16 00:00"), model.Filter{model.DimNamespace: {"shop"}})
	same(t, "the error", nil, err)
	// Within one invoice there is one price, so neither the bill nor the others have a part in the change.
	same(t, "the change", &model.CostChange{
		Before: change.Before, Pools: change.Pools, Previous: 54000, OwnUsage: -48000, AtPreviousPrices: 6000,
		Shrank: []model.CallerChange{{User: "poller", Previous: 54000, Cost: 6000, AtPreviousPrices: 6000}},
	}, change)
}

func TestTheSameUsageUnderAnotherBillShowsNoChangeOfUsage(t *testing.T) {
	usage := []model.Usage{requests("2026-11-02 10:00", "web", 1), requests("2026-11-02 10:00", "db", 3)}
	query := model.ReportQuery{By: []model.Dimension{model.DimNamespace}, Compare: &model.Comparison{}}
	report, err := split(t, &model.Config{}, 3000, usage...).Answer(t.Context(), query, split(t, &model.Config{}, 1000, usage...))
	same(t, "the error", nil, err)
	db := &report.Rows[0]
	same(t, "cost, previous, change and change of usage", [4]model.Money{2250, 750, 1500, 0}, [4]model.Money{db.Cost, db.Previous, report.Change(db), db.UsageChange()})
}

func TestOwnersComeFromRulesThenRowsThenLabels(t *testing.T) {
	config := &model.Config{
		Teams: map[string]model.Team{"blue": {CostCenter: "1", Parent: "colours"}, "red": {Parent: "colours"}},
		Owners: model.Owners{Label: "team", Rules: []model.OwnerRule{{Namespace: "db", Team: "data"}}, Rows: map[string][]model.OwnerRow{
			"db":    {{Team: "red"}},
			"web":   {{Team: "red"}, {Team: "blue", From: "2026-11-15"}, {Team: "green", Cluster: "staging"}},
			"pay*":  {{Team: "red", Percent: new(number("0.25"))}, {Team: "blue", CostCenter: "2", Percent: new(number("0.75"))}},
			"pay-x": {{Team: "green"}},
		}},
	}
	terms := termsOf(t, config, "prod", "2026-11")
	terms.Labels = map[string][]Label{"web": {{Key: "team", Value: "grey"}}, "ml": {{Key: "team", Value: "grey"}}}
	usage := memory{"prod": {requests("2026-11-20 10:00", "web", 2)}}
	for namespace, count := range map[string]int64{"db": 1, "web": 1, "pay-1": 4, "pay-x": 1, "ml": 1} {
		usage["prod"] = append(usage["prod"], requests("2026-11-02 10:00", namespace, count))
	}
	book := mustOpen(t, usage, Scope{Config: config, Months: []Terms{terms}, Bill: new(model.Money(100))})
	same(t, "teams", money{"data  db": 10, "red  web": 10, "blue 1 web": 20, "red  pay-1": 10, "blue 2 pay-1": 30, "green  pay-x": 10, "grey  ml": 10},
		costs(mustReport(t, book, nil, model.DimTeam, model.DimCostCenter, model.DimNamespace)))
	same(t, "parents", money{"colours": 70, "data": 10, "green": 10, "grey": 10}, costs(mustReport(t, book, nil, model.DimParent)))
}

func TestASharedNamespaceIsSpreadOverTheOthers(t *testing.T) {
	config := &model.Config{Platform: model.SpreadPlatform, Owners: model.Owners{Rules: []model.OwnerRule{
		{Namespace: "ingress", Team: model.Platform},
		{Namespace: "mesh", Split: map[string]decimal.Decimal{model.Platform: number("50"), "net": number("50")}},
	}}}
	at := "2026-11-02 10:00"
	book := split(t, config, 1500, requests(at, "ingress", 4), requests(at, "mesh", 2), requests(at, "web", 3), requests(at, "db", 6))
	same(t, "the costs", money{"web": 450, "db": 900, "mesh": 150}, costs(mustReport(t, book, nil, model.DimNamespace)))
}

func TestARunningMonthKnowsItsWholeBill(t *testing.T) {
	config := billed(model.Bill{PerHour: new(number("1"))})
	terms := termsOf(t, config, "prod", "2026-11")
	terms.Now = instant("2026-11-02 10:30")
	book := mustOpen(t, memory{"prod": {requests("2026-11-02 10:00", "web", 1)}}, Scope{Config: config, Months: []Terms{terms}})
	month := mustReport(t, book, nil).Months[0]
	same(t, "the bill so far, and at the end", [2]model.Money{3500, 72000}, [2]model.Money{month.Bill, month.WholeBill})
}
