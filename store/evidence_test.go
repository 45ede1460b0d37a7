package store

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

func noonHour() model.Interval { return model.Interval{From: noon, To: noon + model.Hour} }

func writeTwice(t *testing.T, s *Store, batch model.Batch) {
	t.Helper()
	batch.Cluster = "prod"
	for range 2 {
		if err := s.Write(t.Context(), batch); err != nil {
			t.Fatal(err)
		}
	}
}

func expectRead[T any](t *testing.T, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("error %v, (-want +got):\n%s", err, diff)
		}
	}
}

func TestEvidenceComesBackOnceAndAsWritten(t *testing.T) {
	head := model.Scrape{Component: model.APIServer, Instance: "10.0.0.1:6443", At: noon, ProcessStart: noon - model.Day, Replicas: 2, Version: "1.34"}
	sizes, vitals := head, head
	sizes.Cells = []model.CellTotals{{
		Cell:     model.Cell{Verb: "LIST", Group: "apps", Resource: "deployments", Subresource: "\x00'?", Scope: "cluster"},
		Requests: 9, Responses: 8, Bytes: 1 << 50, AtMost: [7]int64{1, 1, 4, 8, 8, 8, 8},
	}}
	sizes.Resources = []model.ResourceTotals{{Resource: "pods", Objects: 3, StoredBytes: -1, WatchEvents: 5, SizedEvents: 4, SizedEventBytes: 99}}
	sizes.Resources[0].Cache, sizes.Resources[0].Storage = model.ListTotals{Lists: 2, Scanned: 6, Returned: 1}, model.ListTotals{Lists: 1, Scanned: 3, Returned: 2}
	sizes.Readings = []model.Reading{{Signal: model.CPUSeconds, Value: 0.25}}
	vitals.Readings = []model.Reading{{Signal: model.CPUSeconds, Value: 0.25}, {Signal: model.AuditErrors, Key: "log", Value: 1}}
	vitals.Histograms = []model.Histogram{{Signal: model.APILatency, Bounds: []float64{0.005, 60}, AtMost: []float64{1, 2}, Count: 3, Sum: 70.5}}
	whole := sizes
	whole.Readings, whole.Histograms = vitals.Readings, vitals.Histograms
	etcd := model.Scrape{Component: model.Etcd, Instance: "etcd", At: noon + 1, ProcessStart: noon, Readings: []model.Reading{{Signal: model.CPUSeconds, Value: 7}}}

	watch := plainRequest("watch", "alice", "watch", noon-2*model.Hour)
	watch.Ended = noon + 5
	spans := []model.Span{
		{ID: watch.ID.UUID, Start: watch.Received + 1, End: watch.Ended + 1, WireBytes: 1 << 33},
		{ID: [16]byte{1, 15: 2}, Start: noon, End: noon + 3, WireBytes: 7},
	}
	inventory := model.Inventory{At: noon + 9, Counts: []model.ObjectCount{{Group: "apps", Resource: "deployments", Namespace: "web", Objects: 4}}}

	eachProtocol(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		writeTwice(t, s, model.Batch{
			Requests: []model.Request{watch}, Spans: spans, Scrapes: []model.Scrape{whole, etcd},
			Inventories: []model.Inventory{inventory, {At: noon, Counts: []model.ObjectCount{{Resource: "pods"}}}, {At: noon + 10}},
		})
		writeTwice(t, s, model.Batch{Scrapes: []model.Scrape{head}})
		expectRead(t, []model.Scrape{sizes, etcd})(s.Scrapes(ctx, "prod", noonHour()))
		expectRead(t, []model.Scrape{vitals, etcd})(s.Vitals(ctx, "prod", noonHour(), model.Minute, noon))
		expectRead(t, spans[1:])(s.Spans(ctx, "prod", noonHour()))
		expectRead(t, spans[:1])(s.SpansEnded(ctx, "prod", noonHour()))
		expectRead(t, &inventory)(s.LatestInventory(ctx, "prod", noonHour()))
		expectRead[*model.Inventory](t, nil)(s.LatestInventory(ctx, "test", noonHour()))
		expectRead[[]model.Scrape](t, nil)(s.Scrapes(ctx, "test", noonHour()))
		expectRead(t, []string{"prod"})(s.ScrapedClusters(ctx))
	})
}

func TestScrapesOfTheFirstFormatStillOpen(t *testing.T) {
	want := []model.ResourceTotals{{Resource: "pods", Objects: 3, StoredBytes: -1, WatchEvents: 5, SizedEvents: 4, SizedEventBytes: 9}, {Resource: "nodes"}}
	stored := packedSeries{"\x00\x08pods\x00\x0anodes", "\x06\x01\x0a\x08\x12\x00\x00\x00\x00\x00"}
	expectRead(t, want)(unpackResources(stored, 1))
}

func TestOnlyChangesOfLabelsAreKept(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *Store) {
		for i, team := range []string{"a", "a", "b", "b", "a"} {
			writeTwice(t, s, model.Batch{Inventories: []model.Inventory{{At: noon + model.Micros(i), Namespaces: []model.NamespaceLabels{
				{Name: "bare"}, {Name: "web", Labels: map[string]string{"team": team}},
			}}}})
		}
		change := func(after model.Micros, team string) model.NamespaceChange {
			return model.NamespaceChange{Cluster: "prod", Namespace: "web", At: noon + after, Labels: map[string]string{"team": team}}
		}
		expectRead(t, []model.NamespaceChange{
			{Cluster: "prod", Namespace: "bare", At: noon, Labels: map[string]string{}}, change(0, "a"), change(2, "b"), change(4, "a"),
		})(s.NamespaceHistory(t.Context()))
		if rows := textOf(t, s, "SELECT toString(count()) FROM namespace_labels"); rows != "4" {
			t.Errorf("%s rows are stored, want 4", rows)
		}
	})
}

func TestThinningKeepsTheFirstScrapeAndTheLastOfEachStep(t *testing.T) {
	s := openStore(t, testbed.ClickHouse(t))
	var batch model.Batch
	for second := model.Micros(15); second <= 210; second += 15 {
		batch.Scrapes = append(batch.Scrapes, model.Scrape{Component: model.Etcd, Instance: "a", At: noon + second*model.Second, ProcessStart: noon})
	}
	writeTwice(t, s, batch)
	scrapes, err := s.Vitals(t.Context(), "prod", noonHour(), model.Minute, noon+165*model.Second)
	expectRead(t, []model.Micros{15, 60, 120, 165, 180, 195, 210})(
		fieldOf(scrapes, func(s *model.Scrape) model.Micros { return (s.At - noon) / model.Second }), err)
}

func TestEachInstanceNameStandsForOneReplica(t *testing.T) {
	type seen struct {
		name     string
		start    model.Micros
		replicas int
	}
	const a, b = noon - model.Hour, noon - model.Minute
	for name, c := range map[string]struct {
		scrapes []seen
		want    string
	}{
		"two replicas that started together": {[]seen{{"x", a, 2}, {"y", a, 2}}, "[x/2 y/2]"},
		"a restart":                          {[]seen{{"x", a, 1}, {"x", a, 1}, {"x", noon, 1}}, "[x/1 x/1 x/1]"},
		"one process by two routes":          {[]seen{{"y", a, 1}, {"x", a, 1}, {"y", a, 1}}, "[x/1 x/1 x/1]"},
		"a start time that wobbles":          {[]seen{{"x", a, 1}, {"x", a + model.Second, 1}, {"x", a, 1}}, "[x/1 x/1 x/1]"},
		"a load balancer": {
			[]seen{{"x", a, 0}, {"x", b, 0}, {"x", a, 0}},
			"[x@20250314T110000.000Z/2 x@20250314T115900.000Z/2 x@20250314T110000.000Z/2]",
		},
	} {
		var scrapes []model.Scrape
		for i, s := range c.scrapes {
			scrapes = append(scrapes, model.Scrape{
				Component: model.APIServer, Instance: s.name, At: noon + model.Micros(i), ProcessStart: s.start, Replicas: s.replicas,
			})
		}
		got := fmt.Sprint(fieldOf(settleInstances(scrapes), func(s *model.Scrape) string { return fmt.Sprint(s.Instance, "/", s.Replicas) }))
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestPackedSeriesSurviveAndDamageIsFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cells := rapid.SliceOfN(rapid.Make[model.CellTotals](), 1, 5).Draw(t, "cells")
		packed := packSeries(cells, cellFields)
		if got, err := unpackSeries(packed, cellFields); err != nil || !cmp.Equal(got, cells) {
			t.Fatalf("got %v, %v", got, err)
		}
		packed.values = packed.values[:rapid.IntRange(0, len(packed.values)-1).Draw(t, "kept")]
		if _, err := unpackSeries(packed, cellFields); err == nil {
			t.Fatal("damaged values were read")
		}
	})
}
