package billing

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestAnExplanationAddsUpToTheReport(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		w := drawWorld(rt)
		subject := oneOf(rt, "subject", model.Filter{model.DimTeam: {"red"}}, model.Filter{model.DimNamespace: {"db"}}, model.Filter{model.DimUser: {"ann"}})
		month := func(first int) *Book {
			return mustOpen(rt, w.usage, Scope{Config: w.config, Months: []Terms{w.months[first], w.months[first+2]}})
		}
		march, april := month(0), month(1)
		explanation, err := april.Explain(t.Context(), subject)
		if err != nil {
			rt.Fatal(err)
		}
		cost := mustReport(rt, april, subject, model.DimDay).Total.Cost
		var pools model.Money
		for _, pool := range explanation.Pools {
			pools += pool.Cost
		}
		same(rt, "the amount and its pools", [2]model.Money{cost, cost}, [2]model.Money{explanation.Total.Cost, pools})
		change, err := april.Change(t.Context(), march, subject)
		if err != nil {
			rt.Fatal(err)
		}
		if change != nil {
			same(rt, "last month", mustReport(rt, march, subject, model.DimVerb).Total.Cost, change.Previous)
			same(rt, "last month and the causes", cost, change.Previous+change.Owner+change.OwnUsage+change.OthersUsage+change.Bill)
		}
	})
}

func TestAChangeIsPutDownToItsCause(t *testing.T) {
	rates := func(price string) *model.Config {
		return &model.Config{Clusters: map[string]model.Cluster{"prod": {Rates: model.PerDriver{model.RequestsDriver: number(price)}}}}
	}
	bill := func(amount model.Money, own, others int64) *Book {
		return split(t, &model.Config{}, amount, requests("2026-11-02 10:00", "web", own), requests("2026-11-02 10:00", "db", others))
	}
	rated := func(price string, own, others int64) *Book {
		return november(t, rates(price), requests("2026-11-02 10:00", "web", own), requests("2026-11-02 10:00", "db", others))
	}
	for name, c := range map[string]struct {
		before, after *Book
		want          [3]model.Money
	}{
		"own usage":     {bill(1000, 1, 3), bill(1000, 3, 3), [3]model.Money{250, 0, 0}},
		"others' usage": {bill(1000, 1, 3), bill(1000, 1, 1), [3]model.Money{0, 250, 0}},
		"the bill":      {bill(1000, 1, 3), bill(2000, 1, 3), [3]model.Money{0, 0, 250}},
		"all three":     {bill(1000, 1, 3), bill(2000, 3, 9), [3]model.Money{250, -250, 250}},
		"a rate card":   {rated("1", 1, 3), rated("2", 3, 9), [3]model.Money{200, 0, 300}},
	} {
		change, err := c.after.Change(t.Context(), c.before, model.Filter{model.DimNamespace: {"web"}})
		if err != nil {
			t.Fatal(err)
		}
		same(t, name, c.want, [3]model.Money{change.OwnUsage, change.OthersUsage, change.Bill})
	}
}

// The figures are those of the example in docs/cost-method.md.
func TestTheWorkedExample(t *testing.T) {
	config := billed(model.Bill{PerMonth: new(number("720"))})
	config.Owners.Rules = []model.OwnerRule{{Namespace: "pay*", Team: "checkout", From: "2026-11-05"}}
	own, others := requests("2026-11-06 00:00", "payments", 400_000), requests("2026-11-06 00:00", "web", 599_300)
	own.Bytes, own.Writes, others.Bytes, others.Writes = 10e9, 15_000, 40e9, 5_000
	usage := []model.Usage{own, others}
	for hour := range model.Micros(700) {
		usage = append(usage, requests("2026-11-01 20:00", "web", 1))
		usage[len(usage)-1].Quarter += hour * model.Hour
	}
	explanation, err := november(t, config, usage...).Explain(t.Context(), model.Filter{model.DimTeam: {"checkout"}})
	if err != nil {
		t.Fatal(err)
	}
	var rows []string
	for _, pool := range explanation.Pools {
		rows = append(rows, fmt.Sprintln(pool.Driver, pool.PoolCost, pool.PoolQuantity, pool.Quantity, pool.Cost))
	}
	same(t, "pools", []string{
		"api_requests 25000 1000000 400000 10000\n", "api_bytes 30000 50000000000 10000000000 6000\n", "etcd_writes 15000 20000 15000 11250\n",
	}, rows)
	same(t, "owners", []model.OwnerMatch{{
		Cluster: "prod", Namespace: "payments", Team: "checkout", Percent: number("100"), Reason: "owners.rules[0] {namespace: pay*, from: 2026-11-05}",
		Period: model.Interval{From: instant("2026-11-05 00:00"), To: instant("2026-12-01 00:00")},
	}}, explanation.Owners)
}
