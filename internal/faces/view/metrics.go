package view

import (
	"cmp"
	"io"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

// The bounds on series. What is past one is summed: by cluster and team, then by team, and last of all in one.
const (
	MostNamespaces   = 5000
	mostClusterTeams = 2000
	mostTeams        = 1000
	other            = "(other)"
)

// Metrics is the running month.
type Metrics struct {
	At    model.Micros
	Month model.Interval
	// Report is by cluster, team and namespace.
	Report model.Report
	// Namespaces is how many of its rows keep their namespace.
	Namespaces int
	Budgets    model.Budgets
	// Findings are the open ones.
	Findings []model.Finding
}

// place is a cluster, a team and a namespace.
type place [3]string

// series is what is known of one place.
type series struct {
	place
	model.ReportRow
	findings int
	saving   model.Money
}

// MetricsText writes Prometheus's text format. Each series is a gauge, since costs are divided anew as a month goes on.
func MetricsText(w io.Writer, m *Metrics) error {
	all, summed := m.bounded()
	currency := m.Report.Currency
	money := func(amount model.Money) float64 { return currency.Decimal(amount).InexactFloat64() }
	units := func(driver model.Driver) func(*series) float64 {
		return func(s *series) float64 { return s.Of(driver).InexactFloat64() }
	}
	var out gauges
	byPlace := func(name, help string, value func(*series) float64, more ...string) {
		out.begin(name, help)
		for _, s := range all {
			out.add(value(s), append([]string{"cluster", s.place[0], "team", s.place[1], "namespace", s.place[2]}, more...)...)
		}
	}
	if m.Report.Priced {
		byPlace("month_cost", "The running month's cost so far.", func(s *series) float64 { return money(s.Cost) }, "currency", currency.Code())
	}
	if m.Report.Priced && m.Report.HasForecast {
		byPlace("month_forecast", "The running month's cost at its end, if its remaining hours are like the metered ones.",
			func(s *series) float64 { return money(s.Forecast) }, "currency", currency.Code())
	}
	byPlace("month_cpu_seconds", "CPU used in the apiserver and etcd in the running month.", units(model.CPUDriver))
	byPlace("month_requests", "API requests in the running month.", units(model.RequestsDriver))
	byPlace("month_response_bytes", "Response bytes in the running month.", units(model.BytesDriver))
	byPlace("month_audit_bytes", "Bytes of audit log in the running month.", units(model.AuditDriver))

	all = slices.DeleteFunc(all, func(s *series) bool { return s.findings == 0 })
	byPlace("open_findings", "Findings that are neither fixed nor muted.", func(s *series) float64 { return float64(s.findings) })
	if m.Report.Priced {
		byPlace("open_findings_saving", "What fixing them would save in a month.", func(s *series) float64 { return money(s.saving) }, "currency", currency.Code())
	}
	byBudget := func(name, help string, value func(model.Budget) model.Money) {
		out.begin(name, help)
		for _, b := range m.Budgets.Rows {
			out.add(m.Budgets.Currency.Decimal(value(b)).InexactFloat64(), "team", b.Team, "currency", m.Budgets.Currency.Code())
		}
	}
	byBudget("budget", "A team's monthly budget, over all clusters.", func(b model.Budget) model.Money { return b.Budget })
	byBudget("budget_cost", "The running month's cost that counts against the budget.", func(b model.Budget) model.Money { return b.Cost })
	byBudget("budget_forecast", "That cost at the month's end.", func(b model.Budget) model.Money { return b.Forecast })

	out.single("month_start_timestamp_seconds", "When the running month began.", float64(m.Month.From/model.Second))
	out.single("month_end_timestamp_seconds", "When the running month ends.", float64(m.Month.To/model.Second))
	out.single("costs_computed_timestamp_seconds", "When these figures were worked out.", float64(m.At/model.Second))
	out.single("namespaces_summed", "Namespaces that have no series of their own, and are summed as (other).", float64(summed))
	return out.write(w)
}

// bounded gives the costliest places series of their own, and sums the rest so that totals still hold.
func (m *Metrics) bounded() (kept []*series, summed int) {
	var rest []*series
	for _, row := range m.Report.Rows {
		// A row may be there only for last month's cost.
		if row.Cost != 0 || row.Forecast != 0 || row.Quantities != (model.Quantities{}) {
			rest = append(rest, &series{place: place(row.Values), ReportRow: row})
		}
	}
	for _, f := range m.Findings {
		if f.Currency.Code() != m.Report.Currency.Code() {
			f.Saving = 0
		}
		teams := f.Teams
		if len(teams) == 0 {
			teams = []string{model.Unassigned}
		}
		for _, team := range teams {
			rest = append(rest, &series{place: place{f.Cluster, team, f.Namespace}, findings: 1, saving: f.Saving})
		}
	}
	for level, step := range []struct {
		most   int
		coarse func(place) place
	}{
		{m.Namespaces, func(p place) place { return p }},
		{mostClusterTeams, func(p place) place { return place{p[0], p[1], other} }},
		{mostTeams, func(p place) place { return place{other, p[1], other} }},
		{1, func(place) place { return place{other, other, other} }},
	} {
		rest = sumBy(rest, step.coarse)
		count := min(step.most, len(rest))
		if kept, rest = append(kept, rest[:count]...), rest[count:]; level == 0 {
			summed = len(rest)
		}
	}
	// A team may itself be called (other).
	return sumBy(kept, func(p place) place { return p }), summed
}

// sumBy puts the costliest first.
func sumBy(all []*series, coarse func(place) place) (sums []*series) {
	byPlace := map[place]*series{}
	for _, s := range all {
		at := coarse(s.place)
		for i := range at {
			at[i] = strings.ToValidUTF8(at[i], "\ufffd")
		}
		if byPlace[at] == nil {
			byPlace[at] = &series{place: at}
			sums = append(sums, byPlace[at])
		}
		sum := byPlace[at]
		sum.Merge(&s.ReportRow)
		sum.findings, sum.saving = sum.findings+s.findings, sum.saving+s.saving
	}
	slices.SortStableFunc(sums, func(a, b *series) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Requests, a.Requests))
	})
	return sums
}

type gauges []*dto.MetricFamily

func (g *gauges) begin(name, help string) {
	*g = append(*g, &dto.MetricFamily{Name: new("kubetoll_" + name), Help: &help, Type: dto.MetricType_GAUGE.Enum()})
}

// add takes the labels' names and values in turn.
func (g gauges) add(value float64, labels ...string) {
	metric := &dto.Metric{Gauge: &dto.Gauge{Value: &value}}
	for pair := range slices.Chunk(labels, 2) {
		metric.Label = append(metric.Label, &dto.LabelPair{Name: &pair[0], Value: &pair[1]})
	}
	g[len(g)-1].Metric = append(g[len(g)-1].Metric, metric)
}

func (g *gauges) single(name, help string, value float64) {
	g.begin(name, help)
	g.add(value)
}

func (g gauges) write(w io.Writer) error {
	for _, family := range g {
		if len(family.Metric) == 0 {
			continue
		}
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return nil
}
