package store

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// The first write has more users than two-byte keys can tell apart, and more text than a reader's buffer holds.
func TestLargeWritesComeBackAsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	callers := make([]*model.Caller, 70_000)
	for i := range callers {
		callers[i] = &model.Caller{User: fmt.Sprint("user-", i), UserAgent: fmt.Sprint("agent/", i%300)}
	}
	want := make([]model.Request, 80_000)
	for i := range want {
		want[i] = plainRequest(fmt.Sprint("id-", i), "", []string{"get", "list"}[i%2], noon+model.Micros(i))
		want[i].Caller, want[i].Namespace, want[i].Name = callers[i%len(callers)], fmt.Sprint("ns-", random.IntN(999)), strings.Repeat("n", random.IntN(200))
	}
	check := func(t *testing.T, s *Store) {
		writeRequests(t, s, want[:75_000]...)
		writeRequests(t, s, want[75_000:]...)
		got := collect(t, s.Requests("prod").Calls, noon)
		if len(got) != len(want) {
			t.Fatalf("got %d requests, want %d", len(got), len(want))
		}
		for i := range got {
			if g, w := &got[i], &want[i]; g.ID != w.ID || g.Name != w.Name || g.Namespace != w.Namespace || *g.Call != *w.Call ||
				g.Caller.User != w.Caller.User || g.Caller.UserAgent != w.Caller.UserAgent {
				t.Fatalf("request %d (-want +got):\n%s", i, cmp.Diff(w, g))
			}
		}
	}
	eachProtocol(t, check)
	t.Run("compressed", func(t *testing.T) { check(t, openStore(t, testbed.ClickHouseHTTP(t)+"?compress=lz4")) })
}

func TestUsageOfManyChunksShowsWholeOrNotAtAll(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *Store) {
		const rows = mostChunkRows + 5000
		p, shown := s.NewPublisher("prod"), "SELECT toString((count(), sum(bytes), uniqExact(namespace))) FROM current_usage"
		var results []model.RunResult
		for hour := range model.Micros(2) {
			run := model.Run{Slot: model.Slot{Grain: model.ByHour, Start: noon + hour*model.Hour}, ID: model.RunID(hour + 1)}
			usage := make([]model.Usage, rows)
			for i := range usage {
				// The two runs number their namespaces differently.
				usage[i] = model.Usage{
					Quarter: run.Start, Payer: model.Payer{Namespace: fmt.Sprint("ns-", (i+int(hour))%7)}, User: fmt.Sprint(i % 900),
					Evidence: model.Measured, Quantities: model.Quantities{Bytes: int64(1 + (i+int(hour))%7)},
				}
			}
			if err := p.Add(t.Context(), run, model.RowsOf(usage)); err != nil {
				t.Fatal(err)
			}
			results = append(results, model.RunResult{Run: run})
		}
		if got := textOf(t, s, shown); got != "(0,0,0)" {
			t.Errorf("before it is published, %s shows", got)
		}
		if err := p.Publish(t.Context(), results); err != nil {
			t.Fatal(err)
		}
		const byNamespace = "SELECT toString(groupArray(row)) FROM (SELECT (namespace, sum(%s)) AS row FROM %s GROUP BY namespace ORDER BY namespace)"
		want := textOf(t, s, fmt.Sprintf(byNamespace, "toUInt8(substring(namespace, 4)) + 1", "current_usage"))
		for _, sum := range [][]any{{"bytes", "current_usage"}, {"bytes", "current_payer_usage"}, {"measured_bytes", "current_payer_usage"}} {
			if got := textOf(t, s, fmt.Sprintf(byNamespace, sum...)); got != want {
				t.Errorf("%s: got %s, want %s", sum, got, want)
			}
		}
		if got := textOf(t, s, shown); !strings.HasPrefix(got, fmt.Sprintf("(%d,", 2*rows)) {
			t.Errorf("%s shows, want %d rows", got, 2*rows)
		}
	})
}

func TestAQuerysSettingsKeepThoseOfItsContext(t *testing.T) {
	s := openStore(t, testbed.ClickHouseHTTP(t))
	var got string
	ctx := withSettings(Latest(t.Context()), clickhouse.Settings{"max_block_size": 77})
	err := s.conn.QueryRow(ctx, "SELECT toString((getSetting('select_sequential_consistency'), getSetting('max_block_size')))").Scan(&got)
	if err != nil || got != "(1,77)" {
		t.Errorf("got %s, %v", got, err)
	}
}
