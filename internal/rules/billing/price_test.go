package billing

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

type money = map[string]model.Money

func requests(at, namespace string, count int64) model.Usage {
	return model.Usage{
		Quarter: instant(at), Payer: model.Payer{Namespace: namespace}, User: "bot", Verb: "get", Evidence: model.Measured,
		Quantities: model.Quantities{Requests: count * model.OneRequest},
	}
}

func billed(bill model.Bill) *model.Config {
	return &model.Config{Clusters: map[string]model.Cluster{"prod": {Bill: bill}}}
}

func november(t *testing.T, config *model.Config, usage ...model.Usage) *Book {
	return mustOpen(t, memory{"prod": usage}, Scope{Config: config, Months: []Terms{termsOf(t, config, "prod", "2026-11")}})
}

// split divides a bill over November's usage, as --bill does.
func split(t *testing.T, config *model.Config, bill model.Money, usage ...model.Usage) *Book {
	return mustOpen(t, memory{"prod": usage}, Scope{Config: config, Months: []Terms{termsOf(t, config, "prod", "2026-11")}, Bill: &bill})
}

func TestAPoolWithoutUsagePassesItsWeightOn(t *testing.T) {
	web, db := requests("2026-11-02 10:00", "web", 30), requests("2026-11-02 10:00", "db", 10)
	db.Bytes = 5000
	same(t, "25 to 30", money{"web api_requests": 1875, "db api_requests": 625, "db api_bytes": 3000},
		costs(mustReport(t, split(t, &model.Config{}, 5500, web, db), nil, model.DimNamespace, model.DimDriver)))
}

func TestATieGoesToTheFirstLine(t *testing.T) {
	book := split(t, &model.Config{}, 100, requests("2026-11-02 10:00", "c", 1), requests("2026-11-02 10:00", "b", 1), requests("2026-11-02 10:00", "a", 1))
	same(t, "thirds", money{"a": 34, "b": 33, "c": 33}, costs(mustReport(t, book, nil, model.DimNamespace)))
	book = split(t, &model.Config{}, 100, requests("2026-11-02 10:00", "c", 1), requests("2026-11-02 10:00", "b", 1), requests("2026-11-02 10:00", "a", 4))
	same(t, "equal remainders of unequal amounts", money{"a": 67, "b": 17, "c": 16}, costs(mustReport(t, book, nil, model.DimNamespace)))
}

func TestHoursWithoutRequestsAreUnmetered(t *testing.T) {
	stored := model.Usage{Quarter: instant("2026-11-03 00:00"), Payer: model.Payer{Namespace: "web"}, Quantities: model.Quantities{ByteHours: 9}}
	book := november(t, billed(model.Bill{PerMonth: new(number("720"))}),
		requests("2026-11-20 10:00", "web", 1), requests("2026-11-20 10:45", "web", 1), requests("2026-11-21 11:15", "web", 2), stored)
	same(t, "by namespace", money{"web": 200, model.Unmetered: 71800}, costs(mustReport(t, book, nil, model.DimNamespace)))
	days := costs(mustReport(t, book, model.Filter{model.DimNamespace: {model.Unmetered}}, model.DimDay))
	same(t, "an empty and a metered day", []model.Money{2400, 2300}, []model.Money{days["2026-11-01"], days["2026-11-20"]})
}

func TestAnHourlyBillFollowsTheClocks(t *testing.T) {
	for _, c := range []struct {
		zone  string
		month model.Month
		bill  model.Money
	}{
		{"UTC", "2026-03", 74400}, {"Europe/Berlin", "2026-03", 74300}, {"Europe/Berlin", "2026-10", 74500},
		{"Australia/Lord_Howe", "2026-10", 74350},
		// Midnight on the first was skipped.
		{"America/Asuncion", "2023-10", 74300}, {"America/Asuncion", "2023-09", 72000},
	} {
		config := billed(model.Bill{PerHour: new(number("1"))})
		config.Timezone = c.zone
		priced := mustPrice(t, memory{}, termsOf(t, config, "prod", c.month))
		same(t, c.zone+" "+string(c.month), c.bill, priced.Charged())
	}
}

func TestTheRepeatedHourIsTwoRows(t *testing.T) {
	config := &model.Config{Timezone: "America/New_York"}
	book := split(t, config, 300, requests("2026-11-01 05:30", "web", 1), requests("2026-11-01 06:30", "web", 2), requests("2026-11-01 03:45", "october", 9))
	same(t, "hours", money{"2026-11-01T01:00:00-04:00": 100, "2026-11-01T01:00:00-05:00": 200}, costs(mustReport(t, book, nil, model.DimHour)))
}

func TestMaxUnitPriceSendsTheExcessToIdle(t *testing.T) {
	config := &model.Config{MaxUnitPrice: model.PerDriver{model.SchedulingsDriver: number("0.05"), model.RequestsDriver: number("100")}}
	pod := requests("2026-11-02 10:00", "web", 1)
	pod.Schedulings = 1
	same(t, "lines", money{"web api_requests": 2500, "web schedulings": 5, "(idle) schedulings": 995},
		costs(mustReport(t, split(t, config, 3500, pod), nil, model.DimNamespace, model.DimDriver)))
}

func TestARateCardShowsItsRecovery(t *testing.T) {
	config := &model.Config{Currency: "KWD", Clusters: map[string]model.Cluster{"prod": {
		Bill: model.Bill{PerMonth: new(number("1"))}, Rates: model.PerDriver{model.RequestsDriver: number("0.0005")},
	}}}
	report := mustReport(t, november(t, config, requests("2026-11-02 10:00", "web", 1001), requests("2026-11-02 10:00", "db", 200)), nil, model.DimNamespace)
	same(t, "half a fils rounds up", money{"web": 501, "db": 100}, costs(report))
	if notes := strings.Join(Notes(report.Months), "\n"); !strings.Contains(notes, "under-recovered by 0.399 KWD") {
		t.Errorf("notes: %s", notes)
	}
}

func TestOwners(t *testing.T) {
	config := &model.Config{
		Timezone: "Europe/Berlin",
		Teams:    map[string]model.Team{"checkout": {CostCenter: "4100"}},
		Owners: model.Owners{Label: "team", Rules: []model.OwnerRule{
			{Namespace: "pay*", Cluster: "staging", Team: "elsewhere"},
			{Namespace: "pay*", Team: "checkout", Until: "2026-11-15"},
			{Namespace: "pay*", Team: "costing"},
			{Namespace: "web", Split: map[string]decimal.Decimal{"checkout": number("70"), "growth": number("30")}},
			{Group: "sre", Team: "platform"},
			{Namespace: "(*", Team: "greedy"},
		}},
	}
	person := requests("2026-11-02 10:00", "web", 4)
	person.Subject, person.Groups = "ann", "dev\nsre"
	terms := termsOf(t, config, "prod", "2026-11")
	terms.Labels = map[string][]Label{"db": {{instant("2026-11-10 00:00"), "team", "data"}, {instant("2026-11-20 12:07"), "team", "growth"}, {instant("2026-11-25 00:00"), "team", ""}}}
	usage := memory{"prod": {
		requests("2026-11-14 22:45", "payments", 1), requests("2026-11-14 23:00", "payments", 2), requests("2026-11-02 10:00", "web", 1), person,
		requests("2026-11-02 10:00", "db", 5), requests("2026-11-20 12:00", "db", 6), requests("2026-11-26 00:00", "db", 7),
		requests("2026-11-02 10:00", model.Platform, 8),
	}}
	book := mustOpen(t, usage, Scope{Config: config, Months: []Terms{terms}, Bill: new(model.Money(3400))})
	same(t, "at 1.00 a request", money{
		"checkout 4100 payments": 100, "costing  payments": 200, "checkout 4100 web": 70, "growth  web": 30, "platform  web": 400,
		"data  db": 500, "growth  db": 600, "(unassigned)  db": 700, "(platform)  (platform)": 800,
	}, costs(mustReport(t, book, nil, model.DimTeam, model.DimCostCenter, model.DimNamespace)))
}

func TestPlatformPolicies(t *testing.T) {
	for policy, want := range map[model.PlatformPolicy]money{
		model.KeepPlatform:   {"a1": 100, "a2": 200, "b": 700, model.Platform: 2000, model.Unassigned: 100},
		model.SpreadPlatform: {"a1": 300, "a2": 600, "b": 2100, model.Unassigned: 100},
		model.EvenPlatform:   {"a1": 600, "a2": 700, "b": 1700, model.Unassigned: 100},
	} {
		config := &model.Config{Platform: policy, Owners: model.Owners{Rules: []model.OwnerRule{{Namespace: "a?", Team: "a"}}}}
		kubelet := requests("2026-11-02 10:00", model.Platform, 20)
		kubelet.User = "kubelet"
		book := split(t, config, 3100, kubelet, requests("2026-11-02 10:00", "a1", 1), requests("2026-11-02 10:00", "a2", 2),
			requests("2026-11-02 10:00", "b", 7), requests("2026-11-02 10:00", model.Unassigned, 1))
		same(t, string(policy), want, costs(mustReport(t, book, nil, model.DimNamespace)))
		same(t, "callers", money{"kubelet": 2000, "bot": 1100}, costs(mustReport(t, book, nil, model.DimUser)))
		if policy != model.KeepPlatform {
			same(t, "one namespace's callers", money{"bot": 700, model.Platform: want["b"] - 700},
				costs(mustReport(t, book, model.Filter{model.DimNamespace: {"b"}}, model.DimUser)))
		}
	}
}

// Rounding each line's callers apart would give the small one nothing, or a cent on every line.
func TestACallerThatIsSmallOnEveryLineStillPaysItsShare(t *testing.T) {
	var usage []model.Usage
	for i := range 100 {
		small := requests("2026-11-02 10:00", fmt.Sprint("ns", i), 3)
		small.User = "small"
		usage = append(usage, small, requests("2026-11-02 10:00", small.Namespace, 97))
	}
	same(t, "callers", money{"small": 30, "bot": 970}, costs(mustReport(t, split(t, &model.Config{}, 1000, usage...), nil, model.DimUser)))
}

func TestWithoutABillThereAreSharesButNoCosts(t *testing.T) {
	report := mustReport(t, november(t, &model.Config{}, requests("2026-11-02 10:00", "web", 1), requests("2026-11-02 10:00", "db", 3)), nil, model.DimNamespace)
	same(t, "rows", []model.ReportRow{
		{Values: []string{"db"}, Quantities: model.Quantities{Requests: 3e6}, Share: 0.75},
		{Values: []string{"web"}, Quantities: model.Quantities{Requests: 1e6}, Share: 0.25},
	}, report.Rows)
	same(t, "priced", false, report.Priced)
}

func TestARunningMonthIsForecast(t *testing.T) {
	usage := memory{"prod": {requests("2026-11-01 02:00", "web", 3), requests("2026-11-01 03:00", "db", 1)}}
	for name, c := range map[string]struct {
		cluster        model.Cluster
		cost, forecast money
	}{
		"per hour": {model.Cluster{Bill: model.Bill{PerHour: new(number("1"))}},
			money{"web": 150, "db": 50, model.Unmetered: 200}, money{"web": 53850, "db": 17950, model.Unmetered: 200}},
		"per month": {model.Cluster{Bill: model.Bill{PerMonth: new(number("720"))}},
			money{"web": 150, "db": 50, model.Unmetered: 71800}, money{"web": 53850, "db": 17950, model.Unmetered: 200}},
		"rates": {model.Cluster{Rates: model.PerDriver{model.RequestsDriver: number("1")}},
			money{"web": 300, "db": 100}, money{"web": 107700, "db": 35900}},
	} {
		config := &model.Config{Clusters: map[string]model.Cluster{"prod": c.cluster}}
		terms := termsOf(t, config, "prod", "2026-11")
		terms.Now = instant("2026-11-01 03:50")
		report := mustReport(t, mustOpen(t, usage, Scope{Config: config, Months: []Terms{terms}}), nil, model.DimNamespace)
		same(t, name+": so far", c.cost, costs(report))
		for i := range report.Rows {
			report.Rows[i].Cost = report.Rows[i].Forecast
		}
		same(t, name+": forecast", c.forecast, costs(report))
	}
}

func TestAnAccountsForecastIsTheSameWhoeverAsks(t *testing.T) {
	usage := memory{"prod": {requests("2026-11-01 02:00", "web", 3), requests("2026-11-01 02:00", "db", 1), requests("2026-11-01 02:00", "ml", 7)}}
	config := &model.Config{Clusters: map[string]model.Cluster{"prod": {Bill: model.Bill{PerMonth: new(number("697"))}}}}
	terms := termsOf(t, config, "prod", "2026-11")
	for hour := range model.Micros(48) {
		terms.Now = instant("2026-11-01 03:50") + hour*model.Hour
		book := mustOpen(t, usage, Scope{Config: config, Months: []Terms{terms}})
		whole := mustReport(t, book, nil, model.DimNamespace)
		if whole.Total.Forecast != 69700 {
			t.Fatalf("after %d hours the forecast is %d", hour, whole.Total.Forecast)
		}
		for _, row := range whole.Rows {
			if alone := mustReport(t, book, model.Filter{model.DimNamespace: row.Values}, model.DimDriver).Total; alone.Forecast != row.Forecast {
				t.Fatalf("after %d hours, %s has a forecast of %d beside the others, and of %d alone", hour, row.Values, row.Forecast, alone.Forecast)
			}
		}
	}
}

func TestAnExplanationAsksForNoEvidenceThatTheClusterHas(t *testing.T) {
	for cluster, want := range map[model.ByteEvidence]string{
		{Modelled: 9}: "--metrics --traces", {Calibrated: 90, Modelled: 9}: "--traces", {Measured: 90, Modelled: 9}: "--metrics", {Measured: 1, Calibrated: 90, Modelled: 9}: "",
	} {
		e := model.Explanation{Evidence: model.ByteEvidence{Modelled: 9}}
		e.Months = []model.ReportMonth{{PricedMonth: model.PricedMonth{Evidence: cluster}}}
		notes := strings.Join(ExplanationNotes(&e), " ")
		for _, flag := range []string{"--metrics", "--traces"} {
			if !strings.Contains(notes, "100% of response bytes") || strings.Contains(notes, flag) != strings.Contains(want, flag) {
				t.Errorf("with %+v: %s", cluster, notes)
			}
		}
	}
}

func TestNotesNameWhatTheLogCannotSupport(t *testing.T) {
	write := requests("2026-11-02 10:00", "web", 1)
	write.Verb, write.Evidence, write.Bytes = "create", model.Modelled, 10
	notes := strings.Join(Notes(mustReport(t, split(t, &model.Config{}, 1, write), nil, model.DimUser).Months), "\n")
	if !strings.Contains(notes, "no get or list") || !strings.Contains(notes, "100% of response bytes are modelled") {
		t.Errorf("notes: %s", notes)
	}
	read := requests("2026-11-02 10:00", "web", 1)
	read.CPUMicros = 1
	same(t, "notes on good data", nil, Notes(mustReport(t, split(t, &model.Config{}, 1, read), nil, model.DimUser).Months))
}
