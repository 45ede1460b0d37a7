package billing

import (
	"fmt"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

// loggedNovember has requests in every hour: web sends a quarter of them, and writes three quarters of 720 GB of log.
func loggedNovember() (usage []model.Usage) {
	for hour := range 720 {
		at := fmt.Sprintf("2026-11-%02d %02d:00", 1+hour/24, hour%24)
		web, db := requests(at, "web", 1), requests(at, "db", 3)
		web.AuditBytes, db.AuditBytes = model.Gigabyte*3/4, model.Gigabyte/4
		usage = append(usage, web, db)
	}
	return usage
}

func TestItemsGoToTheirOwnPools(t *testing.T) {
	logs := func(item model.BillItem) map[model.Driver]model.BillItem {
		return map[model.Driver]model.BillItem{model.AuditDriver: item}
	}
	exported := func(rest, logs string) map[model.Month]model.Invoice {
		return map[model.Month]model.Invoice{"2026-11": {Rest: new(number(rest)), Items: model.PerDriver{model.AuditDriver: number(logs)}}}
	}
	hourly, perGB := new(number("0.10")), logs(model.BillItem{PerGB: new(number("0.50"))})
	for name, c := range map[string]struct {
		bill      model.Bill
		fee, logs model.Money
	}{
		"no item":                {model.Bill{PerHour: hourly}, 7200, 0},
		"typed":                  {model.Bill{PerHour: hourly, Items: logs(model.BillItem{PerMonth: new(number("310"))})}, 7200, 31000},
		"by the gigabyte":        {model.Bill{PerHour: hourly, Items: perGB}, 7200, 36000},
		"only an item":           {model.Bill{Items: perGB}, 0, 36000},
		"an export beats rates":  {model.Bill{PerHour: hourly, Items: perGB, Invoices: exported("80", "400")}, 8000, 40000},
		"a typed bill beats it":  {model.Bill{PerMonth: new(number("100")), Invoices: exported("80", "400")}, 10000, 0},
		"a typed item beats it":  {model.Bill{Items: logs(model.BillItem{PerMonth: new(number("4"))}), Invoices: exported("80", "400")}, 8000, 400},
		"a credit spills over":   {model.Bill{Invoices: exported("-100", "400")}, 0, 30000},
		"a refund beyond costs":  {model.Bill{Invoices: exported("-80", "-40")}, -8000, -4000},
		"an item without usage":  {model.Bill{Items: map[model.Driver]model.BillItem{model.WritesDriver: {PerHour: hourly}}}, 7200, 0},
		"an item beside weights": {model.Bill{PerHour: hourly, Items: map[model.Driver]model.BillItem{model.RequestsDriver: {PerHour: hourly}}}, 14400, 0},
	} {
		book := november(t, billed(c.bill), loggedNovember()...)
		got := costs(mustReport(t, book, nil, model.DimNamespace, model.DimDriver))
		same(t, name, []model.Money{c.fee / 4, c.fee * 3 / 4, c.logs * 3 / 4, c.logs / 4},
			[]model.Money{got["web api_requests"], got["db api_requests"], got["web audit_bytes"], got["db audit_bytes"]})
		var byDay model.Money
		for _, cost := range costs(mustReport(t, book, nil, model.DimDay, model.DimVerb)) {
			byDay += cost
		}
		same(t, name+", by day", c.fee+c.logs, byDay)
	}
}

func TestHoursWithoutDataBearNoPriceForUse(t *testing.T) {
	bill := model.Bill{PerMonth: new(number("720")), Items: map[model.Driver]model.BillItem{model.AuditDriver: {PerGB: new(number("1"))}}}
	same(t, "one hour", money{"web": 25 + 75, "db": 75 + 25, model.Unmetered: 71900},
		costs(mustReport(t, november(t, billed(bill), loggedNovember()[:2]...), nil, model.DimNamespace)))
}
