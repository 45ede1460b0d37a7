package metrics

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/expfmt"
	prometheus "github.com/prometheus/common/model"
	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
)

const smallScrape = `# HELP apiserver_audit_event_total Counter of audit events.
apiserver_audit_error_total{plugin="webhook"} 3
apiserver_audit_event_total 90
apiserver_audit_level_total{level="Metadata"} 40
apiserver_audit_level_total{level="None"} 7
apiserver_request_duration_seconds_bucket{verb="GET",le="0.1"} 5
apiserver_request_duration_seconds_bucket{verb="GET",le="+Inf"} 6
apiserver_request_duration_seconds_bucket{verb="WATCH",le="+Inf"} 100
apiserver_request_duration_seconds_sum{verb="GET"} 1.5
apiserver_request_total{code="200",group="apps",resource="deployments",scope="cluster",verb="LIST",version="v1"} 4
apiserver_request_total{code="500",group="apps",resource="deployments",scope="cluster",verb="LIST",version="v1beta1"} 1
apiserver_request_total{code="201",resource="pods",scope="resource",subresource="binding",verb="POST"} 2
apiserver_response_sizes_bucket{group="apps",resource="deployments",scope="cluster",verb="LIST",le="1e+06"} 5
apiserver_response_sizes_sum{group="apps",resource="deployments",scope="cluster",verb="LIST"} 1.25e+06
apiserver_response_sizes_count{group="apps",resource="deployments",scope="cluster",verb="LIST"} 5
apiserver_storage_objects{resource="networkpolicies.networking.k8s.io"} 12
apiserver_watch_events_total{group="networking.k8s.io",kind="NetworkPolicy",version="v1"} 8
kubernetes_build_info{git_version="v1.31.4-eks",major="1",minor="31+"} 1
process_start_time_seconds 1.79817321361e+09
workqueue_depth{name="admission_quota_controller"} 3
`

func mustParse(t *testing.T, text string) model.Scrape {
	t.Helper()
	scrape, _, err := parse(strings.NewReader(text), "")
	if err != nil {
		t.Fatal(err)
	}
	return scrape
}

func TestAScrapeIsSummedIntoCellsResourcesAndSignals(t *testing.T) {
	want := model.Scrape{
		Component: model.APIServer, ProcessStart: 1798173213_610000, Version: "1.31",
		Cells: []model.CellTotals{
			{Cell: model.Cell{Verb: "POST", Resource: "pods", Subresource: "binding", Scope: "resource"}, Requests: 2},
			{
				Cell:     model.Cell{Verb: "LIST", Group: "apps", Resource: "deployments", Scope: "cluster"},
				Requests: 5, Responses: 5, Bytes: 1_250_000, AtMost: [7]int64{3: 5},
			},
		},
		Resources: []model.ResourceTotals{{
			Group: "networking.k8s.io", Resource: "networkpolicies",
			Objects: 12, StoredBytes: -1, WatchEvents: 8, SizedEvents: -1, SizedEventBytes: -1,
		}},
		Readings: []model.Reading{
			{Signal: model.APIFailures, Value: 1}, {Signal: model.APIRequests, Value: 7}, {Signal: model.APIThrottled},
			{Signal: model.AuditErrors, Key: "webhook", Value: 3}, {Signal: model.AuditEvents, Value: 90},
			{Signal: model.AuditedRequests, Value: 40}, {Signal: model.PodBindings, Value: 2},
		},
		Histograms: []model.Histogram{{Signal: model.APILatency, Bounds: []float64{0.1}, AtMost: []float64{5}, Count: 6, Sum: 1.5}},
	}
	for name, text := range map[string]string{
		"as served": smallScrape, "saved on Windows": "\ufeff" + strings.ReplaceAll(smallScrape, "\n", "\r\n"),
		"saved by PowerShell":        "\xff\xfe" + strings.Join(strings.Split(smallScrape, ""), "\x00") + "\x00",
		"without the last line feed": smallScrape + `workqueue_work_duration_seconds_count{name="x"} 1`,
	} {
		if diff := cmp.Diff(want, mustParse(t, text)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestListCountersFindTheirResourceInOldAndNewReleases(t *testing.T) {
	const stored = `apiserver_storage_list_total{resource="nodes"} 1
apiserver_storage_list_fetched_objects_total{resource="deployments.apps"} 20
apiserver_storage_list_returned_objects_total{group="example.com",resource="deployments"} 3
`
	want := map[string][2]model.ListTotals{
		"nodes": {{Lists: 4}, {Lists: 1}}, "deployments.apps": {{Scanned: 55}, {Scanned: 20}}, "deployments.example.com": {{Returned: 6}, {Returned: 3}},
	}
	for release, cached := range map[string]string{
		"1.31": `apiserver_cache_list_total{index="",resource_prefix="/minions"} 4
apiserver_cache_list_fetched_objects_total{index="",resource_prefix="/deployments"} 50
apiserver_cache_list_fetched_objects_total{index="f:name",resource_prefix="/deployments"} 5
apiserver_cache_list_returned_objects_total{resource_prefix="/example.com/deployments"} 6
`,
		"1.34": `apiserver_cache_list_total{group="",index="",resource="nodes"} 4
apiserver_cache_list_fetched_objects_total{group="apps",index="",resource="deployments"} 55
apiserver_cache_list_returned_objects_total{group="example.com",resource="deployments"} 6
`,
	} {
		got := map[string][2]model.ListTotals{}
		for _, r := range mustParse(t, cached+stored).Resources {
			got[model.GroupResource(r.Group, r.Resource)] = [2]model.ListTotals{r.Cache, r.Storage}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", release, diff)
		}
	}
}

func TestTheComponentIsToldFromItsSeries(t *testing.T) {
	queue := "workqueue_depth{name=\"a\"} 1\n"
	for text, want := range map[string]model.Component{
		"etcd_server_leader_changes_seen_total 1\n":              model.Etcd,
		"scheduler_pending_pods{queue=\"active\"} 0\n" + queue:   model.Scheduler,
		"apiserver_audit_event_total 0\n" + queue:                model.ControllerManager,
		"apiserver_request_total{verb=\"GET\"} 1\n" + queue + "": model.APIServer,
	} {
		if got := mustParse(t, text).Component; got != want {
			t.Errorf("%q is of the %s, want %s", text, got, want)
		}
	}
}

func TestEscapesTimestampsAndExemplarsAreRead(t *testing.T) {
	scrape := mustParse(t, `apiserver_request_total { subresource = "a\"}\\\n#" , } 2 1798173213610 # {trace_id="1"} 1`+"\n")
	if got := scrape.Cells[0]; got.Subresource != "a\"}\\\n#" || got.Requests != 2 || scrape.At != 1798173213_610000 {
		t.Errorf("got %+v at %d", got, scrape.At)
	}
}

func TestBadTextIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"# ok\napiserver_request_total{verb=\"GET\"} 12":        "line 2: the scrape is cut off",
		"apiserver_request_total{verb=\"GET} 1\n":               "line 1: apiserver_request_total: a label's value has no closing quote",
		"apiserver_request_total{verb=GET} 1\n":                 "not of the form",
		"apiserver_request_total twelve\n":                      "not a number",
		"apiserver_request_total +Inf\n":                        "out of range",
		"apiserver_request_total -1\n":                          "out of range",
		"<html>\nForbidden\n":                                   "no metrics of an apiserver",
		"apiserver_request_total " + strings.Repeat("1", 2<<20): "over the limit of 64 KiB",
	} {
		if _, _, err := parse(strings.NewReader(text), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q gave %v, want %q", text, err, want)
		}
	}
}

func wholeScrape(t *testing.T) []byte {
	t.Helper()
	packed, err := os.ReadFile(recordings.Path("operators", "metrics", "20261225T043743.975Z.prom.gz"))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestARealScrapeAgreesWithPrometheusOwnParser(t *testing.T) {
	text := wholeScrape(t)
	parser := expfmt.NewTextParser(prometheus.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	want := map[model.Cell][2]int64{}
	for _, metric := range families["apiserver_response_sizes"].GetMetric() {
		labels := map[string]string{}
		for _, pair := range metric.GetLabel() {
			labels[pair.GetName()] = pair.GetValue()
		}
		cell := model.Cell{Verb: labels["verb"], Group: labels["group"], Resource: labels["resource"], Subresource: labels["subresource"], Scope: labels["scope"]}
		want[cell] = [2]int64{want[cell][0] + int64(metric.GetHistogram().GetSampleCount()), want[cell][1] + int64(metric.GetHistogram().GetSampleSum())}
	}
	got := map[model.Cell][2]int64{}
	for _, cell := range mustParse(t, string(text)).Cells {
		if cell.Responses > 0 {
			got[cell.Cell] = [2]int64{cell.Responses, cell.Bytes}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) < 100 {
		t.Errorf("of %d cells (-want +got):\n%s", len(want), diff)
	}
}

func TestAScrapeCutAnywhereIsRefusedLacksItsStartOrHasAllItsCells(t *testing.T) {
	whole := mustParse(t, smallScrape)
	rapid.Check(t, func(t *rapid.T) {
		cut, _, err := parse(strings.NewReader(smallScrape[:rapid.IntRange(0, len(smallScrape)).Draw(t, "length")]), "")
		if err == nil && cut.ProcessStart != 0 && (cut.ProcessStart != whole.ProcessStart || !slices.Equal(cut.Cells, whole.Cells)) {
			t.Fatalf("accepted %+v", cut)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(smallScrape)
	f.Add("scheduler_pending_pods{queue=\"a\\\"\"} 1 1798173213610\nworkqueue_work_duration_seconds_bucket{le=\"1\"} NaN\n")
	f.Fuzz(func(t *testing.T, text string) {
		scrape, _, err := parse(strings.NewReader(text), "")
		if err != nil {
			return
		}
		for _, cell := range scrape.Cells {
			if min(cell.Requests, cell.Responses, cell.Bytes, slices.Min(cell.AtMost[:])) < 0 {
				t.Fatalf("a negative counter: %+v", cell)
			}
		}
		for _, histogram := range scrape.Histograms {
			if !slices.IsSorted(histogram.Bounds) || len(histogram.Bounds) != len(histogram.AtMost) {
				t.Fatalf("a malformed histogram: %+v", histogram)
			}
		}
		for _, at := range []model.Micros{scrape.At, scrape.ProcessStart} {
			if at != 0 && (at < model.EarliestTime || at > model.LatestTime) {
				t.Fatalf("the time %d cannot be stored", at)
			}
		}
	})
}

func TestA429IsThrottlingUnlessItAnswersAnEviction(t *testing.T) {
	scrape := mustParse(t, smallScrape+`apiserver_request_total{code="429",resource="pods",scope="cluster",verb="LIST"} 5
apiserver_request_total{code="429",resource="pods",scope="resource",subresource="eviction",verb="POST"} 3
`)
	if !slices.Contains(scrape.Readings, model.Reading{Signal: model.APIThrottled, Value: 5}) {
		t.Errorf("got %+v", scrape.Readings)
	}
}
