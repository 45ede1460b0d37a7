package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// openCost stands in for OpenCost's exporter: the namespace shop holds two cores at 0.05 an hour, and 4 GiB at 0.01.
const openCost = `container_cpu_allocation{namespace="shop",pod="a",container="app",instance="n1",node="n1"} 2
container_memory_allocation_bytes{namespace="shop",pod="a",container="app",instance="n1",node="n1"} 4294967296
node_cpu_hourly_cost{instance="n1",node="n1"} 0.05
node_ram_hourly_cost{instance="n1",node="n1"} 0.01
`

func readShipped(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(testbed.Root(t), path))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// expectPrometheus has a real Prometheus scrape the site twice, as it would two replicas, and runs all that is shipped for it.
func expectPrometheus(t *testing.T, site *consoleSite) {
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, openCost) }))
	defer exporter.Close()
	dir, addr := t.TempDir(), testbed.FreeAddr(t)
	target, _ := url.Parse(site.url)
	config := fmt.Sprintf("global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: [%q]\nscrape_configs:\n"+
		"- {job_name: opencost, honor_labels: true, static_configs: [{targets: [%q]}]}\n",
		filepath.Join(testbed.Root(t), "deploy/helm/kubetoll/files/costs.rules.yaml"), exporter.Listener.Addr())
	for _, replica := range []string{"a", "b"} {
		config += fmt.Sprintf("- {job_name: %s, honor_labels: true, metrics_path: %smetrics, authorization: {credentials: %q}, static_configs: [{targets: [%q]}]}\n",
			replica, target.Path, site.admin, target.Host)
	}
	// The first scrape is kept for a minute, so it must come after the worker's first look for findings.
	testbed.Eventually(t, "a finding is on record", func() error {
		if _, history := site.get(t, site.admin, "findings/history"); !strings.Contains(history, "list-polling") {
			return errors.New(history)
		}
		return nil
	})
	testbed.StartProcess(t, exec.Command(testbed.Tool(t, "prometheus"), "--web.listen-address="+addr, "--storage.tsdb.path="+dir,
		"--config.file="+testbed.WriteFile(t, filepath.Join(dir, "prometheus.yaml"), config))).WaitForOutput(t, "Server is ready")
	p := &livePrometheus{"http://" + addr}
	value := func(query string) float64 { return p.value(t, query, time.Now()) }
	// In a month's last hour, the forecast is the cost.
	_, budgets := site.get(t, site.admin, "budgets")
	atRisk := float64(strings.Count(budgets, `"at_risk"`))
	testbed.Eventually(t, "all targets are scraped, and the rules have seen them", func() error {
		if up, alerts := value("sum(up)"), value(`count(ALERTS{alertname!="KubetollCostsMissing"})`); up != 3 || alerts != 2+atRisk {
			return fmt.Errorf("%g targets are up, and %g alerts raised", up, alerts)
		}
		return nil
	})

	var report struct {
		Total struct {
			Cost     float64 `json:",string"`
			Forecast float64 `json:",string"`
		}
	}
	_, body := site.get(t, site.team, "report?month="+time.Now().UTC().Format("2006-01"))
	if err := json.Unmarshal([]byte(body), &report); err != nil || report.Total.Cost == 0 {
		t.Fatal(err, body)
	}
	documented := regexp.MustCompile("(?s)```promql\n(.*?)```").FindStringSubmatch(readShipped(t, "docs/console.md"))[1]
	month := model.MonthOf(model.MicrosOf(time.Now()), time.UTC).Interval(time.UTC)
	hoursBegun := float64((model.MicrosOf(time.Now())-month.From)/model.Hour + 1)
	hourly := 720 / float64((month.To-month.From)/model.Hour)
	for query, want := range map[string]float64{
		`max(kubetoll_month_cost{cluster="default", team="checkout", namespace="shop", currency="USD"})`: report.Total.Cost,
		`max(kubetoll_month_requests{team="search"})`:                                                    120,
		`sum(kubetoll_month_forecast{job="a"})`:                                                          720,
		`max(kubetoll_open_findings{team="research"}) > bool 0`:                                          1,
		`ALERTS{alertname="KubetollOverBudget", team="checkout", alertstate="firing"}`:                   1,
		`ALERTS{alertname="KubetollBudgetAtRisk", team="search"} or on () vector(0)`:                     atRisk,
		`ALERTS{alertname="KubetollCostWithoutOwner", cluster="default"}`:                                1,
		"sum((" + documented + `) and on (namespace) kubetoll_month_cost{namespace="shop"})`:             730*(2*0.05+4*0.01) + report.Total.Forecast,
	} {
		if got := value(query); !(math.Abs(got-want) < 0.005) {
			t.Errorf("%s is %g, want %g", query, got, want)
		}
	}
	if soFar := value(`sum(kubetoll_month_cost{job="a"})`); !(math.Abs(soFar-hoursBegun*hourly) < 1.01*hourly) {
		t.Errorf("after %g hours of a bill of 720, the cost so far is %g", hoursBegun, soFar)
	}

	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	if err := json.Unmarshal([]byte(readShipped(t, "deploy/grafana/kubetoll-prometheus.json")), &dashboard); err != nil {
		t.Fatal(err)
	}
	shown := map[string]float64{}
	for _, panel := range dashboard.Panels {
		query := strings.NewReplacer("$cluster", ".*", "$team", "checkout").Replace(panel.Targets[0].Expr)
		if shown[panel.Title] = value(query); !(shown[panel.Title] > 0) {
			t.Errorf("the panel %q shows %g for one team", panel.Title, shown[panel.Title])
		}
	}
	if shown["Cost so far"] != report.Total.Cost || shown["Forecast"] != report.Total.Forecast {
		t.Errorf("the dashboard shows %v, and the report %+v", shown, report.Total)
	}
}
