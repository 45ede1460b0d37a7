package store

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/schema"
)

func TestTheSchemaFollowsTheDriverTable(t *testing.T) {
	t.Parallel()
	s := openStore(t, testbed.ClickHouse(t))
	usage := model.Usage{Quarter: 20_000 * model.Day, Payer: model.Payer{Namespace: "web"}}
	for d := range model.DriverCount {
		usage.Amounts()[d] = int64(math.Pow(7, float64(d+2)))
	}
	run := model.Run{Slot: model.Slot{Grain: model.ByHour, Start: usage.Quarter}, ID: 1}
	if err := s.Publish(t.Context(), "prod", []model.RunResult{{Run: run, Usage: []model.Usage{usage}}}); err != nil {
		t.Fatal(err)
	}
	reports, err := schema.Reports()
	if err != nil {
		t.Fatal(err)
	}
	var byNamespace string
	for _, report := range reports {
		if report.Name == "by-namespace" {
			byNamespace = report.SQL
		}
	}
	for _, spec := range model.DriverTable() {
		holders := textOf(t, s, fmt.Sprintf(`SELECT arrayStringConcat(arraySort(groupArray(table)), ' ') FROM system.columns
			WHERE database = currentDatabase() AND (name, type) IN (('%[1]s', 'Int64'), ('totals.%[1]s', 'Array(Int64)'))
				AND table NOT IN ('usage_hourly', 'finding_records')`, spec.Column))
		if want := "current_payer_usage current_usage day_totals payer_usage usage usage_rollups"; holders != want {
			t.Errorf("%s is a column of %s, want %s", spec.Column, holders, want)
		}
		for _, view := range []string{"usage_hourly", "team_usage_hourly"} {
			if got, want := textOf(t, s, "SELECT toString("+spec.Field+") FROM "+view), usage.Of(spec.Driver).String(); got != want {
				t.Errorf("%s.%s is %s, want %s", view, spec.Field, got, want)
			}
		}
		if !strings.Contains(byNamespace, fmt.Sprintf("driver = '%[1]s') AS %[1]s", spec.Driver)) {
			t.Errorf("the report by-namespace has no column for %s", spec.Driver)
		}
	}
}
