package metrics

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/model"
)

func scrapeText(requests int, start string) string {
	text := fmt.Sprintf("apiserver_request_total{verb=\"GET\"} %d\nprocess_cpu_seconds_total %[1]d\n", requests)
	if start != "" {
		text += "process_start_time_seconds " + start + "\n"
	}
	return text
}

func readAll(t *testing.T, contents map[string]string) (scrapes []model.Scrape, warnings []string) {
	t.Helper()
	files := fstest.MapFS{}
	for name, content := range contents {
		files[name] = &fstest.MapFile{Data: []byte(content), ModTime: time.Date(2026, 1, 5, 11, 0, 0, 0, time.UTC)}
	}
	err := ReadFS(files, func(scrape model.Scrape) error { scrapes = append(scrapes, scrape); return nil },
		func(warning model.Reject) { warnings = append(warnings, warning.Place+": "+warning.Reason) })
	if err != nil {
		t.Fatal(err)
	}
	return scrapes, warnings
}

func TestPathsGiveTheTimeAndTheInstance(t *testing.T) {
	text := scrapeText(1, "1767600000")
	scrapes, warnings := readAll(t, map[string]string{
		"a/20260105T100000.250Z.prom":           text,
		"b-2026-01-05T11:00:01+01:00.txt":       text,
		"10.0.0.1/1767607202.prom":              text,
		"2026-01-05_10-00-03/c.metrics":         text,
		"etcd/1767607204500":                    "etcd_server_leader_changes_seen_total 1\nprocess_cpu_seconds_total 1\n",
		"20260105T103000Z.prom":                 scrapeText(0, "1767600000"),
		"latest":                                text,
		".git/20260105T100000Z":                 "not a scrape",
		"a/.20260105T100015Z.prom.half-written": "",
	})
	var got []string
	for _, scrape := range scrapes {
		got = append(got, fmt.Sprint(scrape.At.Time().Format("15:04:05.000 "), scrape.Instance, " of ", scrape.Replicas))
	}
	want := []string{
		"10:00:00.250 a of 4", "10:00:01.000 b of 4", "10:00:02.000 10.0.0.1 of 4", "10:00:03.000 c of 4", "10:00:04.500 etcd of 1",
		"10:30:00.000 apiserver of 1", "11:00:00.000 apiserver of 1",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "latest: the name holds no time") {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestDamagedScrapesAreNamedAndLeftOut(t *testing.T) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(scrapeText(6, "1767600000")))
	_ = writer.Close()
	scrapes, warnings := readAll(t, map[string]string{
		"20260105T100000Z":    scrapeText(1, ""),
		"20260105T100015Z":    scrapeText(2, "1767600000"),
		"20260105T100030Z.gz": packed.String()[:packed.Len()-4],
		"20260105T100045Z":    "apiserver_request_total{verb=\"GET\"} 4",
		"20260105T100100Z":    "apiserver_resource_objects{resource=\"pods\"} -1\n" + scrapeText(5, "1767600000"),
		"20260105T100115Z.gz": packed.String(),
	})
	if len(scrapes) != 3 || scrapes[1].Resources[0].Objects != -1 {
		t.Errorf("got %+v", scrapes)
	}
	want := []string{
		"20260105T100030Z.gz: line 4: the scrape is cut off; the file is left out",
		"20260105T100045Z: line 1: the scrape is cut off; the file is left out",
		`20260105T100100Z: apiserver_resource_objects read -1 for "pods"; other scrapes and the audit log stand in`,
		"20260105T100000Z: the scrape is cut off before process_start_time_seconds; it is left out",
	}
	if diff := cmp.Diff(want, warnings); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWithoutStartTimesAFallingCounterIsARestart(t *testing.T) {
	scrapes, warnings := readAll(t, map[string]string{
		"20260105T100000Z": scrapeText(5, ""), "20260105T100015Z": scrapeText(9, ""), "20260105T100030Z": scrapeText(2, ""),
	})
	if len(warnings) != 1 || scrapes[0].ProcessStart == 0 ||
		scrapes[1].ProcessStart != scrapes[0].ProcessStart || scrapes[2].ProcessStart == scrapes[0].ProcessStart {
		t.Errorf("got %+v with %q", scrapes, warnings)
	}
}

func TestEachFaultOfACPUCounterIsWarnedOfOnce(t *testing.T) {
	const etcd = "etcd_server_leader_changes_seen_total 1\n"
	_, warnings := readAll(t, map[string]string{
		"sound/20260105T100000Z": scrapeText(5, "1767600000"), "sound/20260105T100001Z": scrapeText(5, "1767600000"),
		"sound/20260105T100015Z": scrapeText(6, "1767600001"),
		"stuck/20260105T100000Z": scrapeText(5, "1767600000"), "stuck/20260105T100015Z": scrapeText(5, "1767600000"),
		"stuck/20260105T100030Z": scrapeText(5, "1767600000"),
		"fell/20260105T100000Z":  scrapeText(5, "1767600000"), "fell/20260105T100016Z": scrapeText(1, "1767600000"),
		"again/20260105T100000Z": scrapeText(5, "1767600000"), "again/20260105T100017Z": scrapeText(7, "1767607210"),
		"hidden/20260105T100018Z": etcd, "hidden/20260105T100033Z": etcd,
		"scheduler/20260105T100000Z": "scheduler_pending_pods 1\n",
	})
	want := []string{
		"stuck/20260105T100015Z: process_cpu_seconds_total of the apiserver stood still; for that time its CPU is modelled",
		"fell/20260105T100016Z: process_cpu_seconds_total of the apiserver began again; for that time its CPU is modelled",
		"again/20260105T100017Z: process_cpu_seconds_total of the apiserver began again; for that time its CPU is modelled",
		"hidden/20260105T100018Z: process_cpu_seconds_total of etcd is missing; for that time its CPU is modelled",
	}
	if diff := cmp.Diff(want, warnings); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
