package view

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/prometheus/common/expfmt"
	prometheus "github.com/prometheus/common/model"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestSeriesAreBoundedAndStillSumToTheReport(t *testing.T) {
	for _, fleet := range []struct{ clusters, teams, namespaces, want int }{
		{2, 3, 4, 24}, {200, 30, 1, 5000 + 1000}, {300, 30, 1, 5000 + 2000 + 30}, {1, 9000, 1, 5000 + 2000 + 1000 + 1},
	} {
		m := Metrics{Report: model.Report{Priced: true}, Namespaces: MostNamespaces}
		var total float64
		for i := range fleet.clusters * fleet.teams * fleet.namespaces {
			names := []string{fmt.Sprint(i / fleet.teams / fleet.namespaces), fmt.Sprint("a\"\\\n}\xff", i%fleet.teams), fmt.Sprint(i)}
			m.Report.Rows, total = append(m.Report.Rows, model.ReportRow{Values: names, Cost: model.Money(100 * (i + 1))}), total+float64(i+1)
		}
		var text bytes.Buffer
		if err := MetricsText(&text, &m); err != nil {
			t.Fatal(err)
		}
		parser := expfmt.NewTextParser(prometheus.LegacyValidation)
		families, err := parser.TextToMetricFamilies(&text)
		if err != nil {
			t.Fatal(err)
		}
		distinct := map[string]bool{}
		for _, series := range families["kubetoll_month_cost"].Metric {
			distinct[fmt.Sprint(series.Label)], total = true, total-series.Gauge.GetValue()
		}
		if len(distinct) != fleet.want || total != 0 {
			t.Errorf("%+v has %d series, which miss %g of the cost", fleet, len(distinct), total)
		}
	}
}
