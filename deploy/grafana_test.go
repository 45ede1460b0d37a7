package deploy_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

func TestEachDashboardQueryFindsRows(t *testing.T) {
	t.Parallel()
	dsn, kubetoll := testbed.ClickHouseHTTP(t), testbed.Kubetoll(t)
	kubetoll.Env = append(kubetoll.Env, "KUBETOLL_CLICKHOUSE="+dsn, "KUBETOLL_CONFIG="+kubetoll.File("config.yaml", `clusters: {prod: {bill: {per_month: "100.00"}}}`))
	// Only a month that has ended can be closed.
	kubetoll.Run("import", kubetoll.File("audit.log", strings.ReplaceAll(recorded(t, "mixed", "audit.log.gz"), `Timestamp":"2026-`, `Timestamp":"2020-`)))
	query := func(sql string) string {
		t.Helper()
		answer, err := testbed.QueryHTTP(dsn+"?readonly=1", sql)
		must(t, err)
		if answer == "" {
			t.Errorf("no rows from %s", sql)
		}
		return answer
	}
	dashboard := decode[struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ RawSQL string }
		}
	}](t, readFile(t, "grafana/kubetoll.json"))

	// The macros expand as in Grafana's ClickHouse data source.
	end := "toDateTime(" + query("SELECT toUnixTimestamp(max(received_at)) FROM requests") + ")"
	expansions := map[string]string{
		`\$__timeFilter\((\w+)\)`:   "$1 >= toDateTime(0) AND $1 <= " + end,
		`\$__timeInterval\((\w+)\)`: "toStartOfInterval(toDateTime($1), INTERVAL 3600 second)",
		`\$__toTime`:                end,
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			expansions[`\$\{`+variable.Name+`:singlequote\}`] = "'" + query(variable.Query) + "'"
		}
	}
	kubetoll.Run("close", query("SELECT any(month) FROM charges"), "--force")

	answers := map[string]string{}
	for _, panel := range dashboard.Panels {
		sql := panel.Targets[0].RawSQL
		for macro, expansion := range expansions {
			sql = regexp.MustCompile(macro).ReplaceAllString(sql, expansion)
		}
		answers[panel.Title] = query(sql)
	}
	if answers["Bill for $month"] != "100" || !strings.HasSuffix(answers["Closed statements"], "\t100") {
		t.Errorf("the bill of 100.00 shows as %q, and closed as %q", answers["Bill for $month"], answers["Closed statements"])
	}
}
