package record_test

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
)

// TestMain fixes the seed. Pass -rapid.seed=0 to search further.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func decodeAll(t rapid.TB, records []record.Record) (contents record.Contents) {
	decoder := record.NewDecoder()
	for _, r := range records {
		if len(r.Value) > record.MaxBytes {
			t.Fatalf("a record has %d bytes", len(r.Value))
		}
		if err := decoder.Decode(r, &contents); err != nil {
			t.Fatal(err)
		}
	}
	return contents
}

func recorded(t testing.TB) []model.Request {
	requests, err := logfile.ReadFile(recordings.Path("mixed", "audit.log.gz"))
	if err != nil {
		t.Fatal(err)
	}
	return requests
}

// The facts are made by reflection, so a field that the encoding forgets fails this test.
func TestEveryFieldSurvives(t *testing.T) {
	text := rapid.StringMatching(`[a-zé"\\ ]{0,6}`)
	made := rapid.MakeConfig{Kinds: map[reflect.Kind]*rapid.Generator[any]{reflect.String: text.AsAny()}}
	instant, encoder := rapid.Int64Range(int64(model.EarliestTime), int64(model.LatestTime)), record.NewEncoder()
	period := func(t *rapid.T) (from, to model.Micros) {
		a, b := model.Micros(instant.Draw(t, "from")), model.Micros(instant.Draw(t, "to"))
		return min(a, b), max(a, b)
	}
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MakeCustom[record.Contents](made).Draw(t, "contents")
		callers := rapid.SliceOfN(rapid.MakeCustom[model.Caller](made), 1, 3).Draw(t, "callers")
		for i := range want.Requests {
			r, call := &want.Requests[i], rapid.MakeCustom[model.Call](made).Draw(t, "call")
			r.Caller, r.Call, r.Stage = &callers[rapid.IntRange(0, len(callers)-1).Draw(t, "caller")], &call, r.Stage%4
			r.Received, r.Ended = period(t)
		}
		for i := range want.Spans {
			span := &want.Spans[i]
			span.Start, span.End = period(t)
			span.WireBytes = max(0, span.WireBytes)
		}
		records := encoder.Encode(model.Batch{Cluster: "prod", Requests: want.Requests, Spans: want.Spans, Rejects: want.Rejects, Refused: want.Refused})
		got := decodeAll(t, append(records, encoder.EncodeProgress(want.Progress...)...))
		if difference := cmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
			t.Fatal(difference)
		}
	})
}

func TestRecordingIsSmallAndSharesCallers(t *testing.T) {
	var (
		requests, encoder = recorded(t), record.NewEncoder()
		records           []record.Record
		size              int
	)
	for batch := range slices.Chunk(requests, 400) {
		records = append(records, encoder.Encode(model.Batch{Cluster: "prod", Requests: batch})...)
		size += len(records[len(records)-1].Value)
	}
	if perEvent := size / len(requests); perEvent > 70 {
		t.Errorf("an event takes %d bytes", perEvent)
	}
	got := decodeAll(t, records).Requests
	if !reflect.DeepEqual(requests, got) {
		t.Fatal(cmp.Diff(requests, got))
	}
	decodedAs := map[*model.Caller]*model.Caller{}
	for i, request := range requests {
		if earlier, seen := decodedAs[request.Caller]; seen && earlier != got[i].Caller {
			t.Fatalf("request %d has a copy of its caller", i)
		}
		decodedAs[request.Caller] = got[i].Caller
	}
}

func TestLargeBatchesAreSplitAroundUnfitRequests(t *testing.T) {
	noise := func(bytes int) string {
		text := make([]byte, bytes)
		_, _ = rand.Read(text)
		return string(text)
	}
	requests := slices.Repeat(savedRequests(), 5000)
	for i := range 30 {
		requests[i].Name = noise(100_000)
	}
	requests[0].Name = noise(2 * record.MaxBytes)
	requests[1].Ended = model.LatestTime + 1
	got := decodeAll(t, record.NewEncoder().Encode(model.Batch{Cluster: "prod", Requests: requests}))
	if !reflect.DeepEqual(got.Requests, requests[2:]) || len(got.Rejects) != 2 || !strings.Contains(got.Rejects[0].Place, requests[0].ID.String()) {
		t.Errorf("got %d requests and the rejects %v", len(got.Requests), got.Rejects)
	}
}

// The file is a Kafka record's value as format 1 was released. Never write it again.
func TestFormat1StaysReadable(t *testing.T) {
	value, err := os.ReadFile("testdata/requests-format-1.zst")
	if err != nil {
		t.Fatal(err)
	}
	got := decodeAll(t, []record.Record{{Cluster: "prod", Kind: record.Requests, Format: 1, Value: value}})
	if difference := cmp.Diff(savedRequests(), got.Requests); difference != "" {
		t.Error(difference)
	}
}

func savedRequests() []model.Request {
	caller := &model.Caller{
		User: "alice", Groups: []string{"sre", "system:authenticated"}, Node: "node-1",
		Impersonated: "bob", ImpersonatedGroups: []string{"dev"}, UserAgent: "kubectl/v1.34.3",
	}
	return []model.Request{{
		ID: model.ParseAuditID([]byte("0a1b2c3d-0000-4000-8000-000000000001")), Received: 1741064767000000, Ended: 1741064767100000,
		Caller: caller, Namespace: "web", Name: "web-1", LabelSelector: "app=web", FieldSelector: "spec.nodeName=node-1", Owner: "ReplicaSet/web",
		Call: &model.Call{
			Verb: "patch", Group: "apps", Version: "v1beta1", Resource: "deployments", Subresource: "scale",
			RemovedIn: "1.16", Limit: 500, Traits: model.DryRun | model.Deprecated,
		},
		RequestBytes: 12, ResponseBytes: 3456, Code: 200, Stage: model.ResponseComplete, Flaws: model.Truncated,
	}, {
		ID: model.ParseAuditID([]byte("chosen")), Received: 1741064766000000, Ended: 1741064766000000,
		Caller: caller, Call: &model.Call{Verb: "get", Path: "/healthz"}, Code: 401, Stage: model.ResponseStarted,
	}}
}

func TestUnreadableRecordsAddNothing(t *testing.T) {
	encoder := record.NewEncoder()
	changed := func(change func(*record.Record)) record.Record {
		r := encoder.Encode(model.Batch{Cluster: "prod", Requests: savedRequests()})[0]
		change(&r)
		return r
	}
	compressor, _ := zstd.NewWriter(nil)
	for want, r := range map[string]record.Record{
		"format 3":     changed(func(r *record.Record) { r.Format = 3 }),
		"kind":         changed(func(r *record.Record) { r.Kind = "future" }),
		"cluster name": changed(func(r *record.Record) { r.Cluster = "../etc" }),
		"zstd":         changed(func(r *record.Record) { r.Value = r.Value[:len(r.Value)/2] }),
		"expands":      changed(func(r *record.Record) { r.Value = compressor.EncodeAll(make([]byte, 9<<20), nil) }),
		"malformed":    changed(func(r *record.Record) { r.Kind = record.Spans }),
	} {
		var contents record.Contents
		if err := record.NewDecoder().Decode(r, &contents); err == nil || !strings.Contains(err.Error(), want) || len(contents.Requests) > 0 {
			t.Errorf("want an error with %q and no request, got %v and %d", want, err, len(contents.Requests))
		}
	}
}

// The input is taken as already decompressed, or zstd's checksum would stop every mutation.
func FuzzDecode(f *testing.F) {
	compressor, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	decompressor, _ := zstd.NewReader(nil)
	seed, _ := decompressor.DecodeAll(record.NewEncoder().Encode(model.Batch{Cluster: "prod", Requests: savedRequests()})[0].Value, nil)
	f.Add(seed)
	for i := range seed {
		f.Add(slices.Concat(seed[:i], []byte{seed[i] + 1}, seed[i+1:]))
	}
	decoder := record.NewDecoder()
	f.Fuzz(func(t *testing.T, plain []byte) {
		var contents record.Contents
		for _, kind := range []record.Kind{record.Requests, record.Spans, record.Rejects, record.Progress} {
			_ = decoder.Decode(record.Record{Cluster: "prod", Kind: kind, Format: record.Format, Value: compressor.EncodeAll(plain, nil)}, &contents)
		}
		for _, r := range contents.Requests {
			if r.Caller == nil || r.Call == nil || r.Received < model.EarliestTime || r.Ended < r.Received || r.Stage == 0 {
				t.Fatalf("a request that the store could not take: %+v", r)
			}
		}
	})
}

func TestCoalesceJoinsWaitingWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sizes []int
		broken := errors.New("broken")
		writer := record.Coalesce(record.WriterFunc(func(_ context.Context, records []record.Record) error {
			time.Sleep(time.Second)
			sizes = append(sizes, len(records))
			return broken
		}))
		var senders sync.WaitGroup
		for range 6 {
			senders.Go(func() {
				if err := writer.WriteRecords(t.Context(), make([]record.Record, 1)); !errors.Is(err, broken) {
					t.Errorf("got %v, want the write's own error", err)
				}
			})
			synctest.Wait()
		}
		if senders.Wait(); !slices.Equal(sizes, []int{1, 5}) {
			t.Errorf("writes of %v records", sizes)
		}
	})
}

func TestFallbackWaitsOnlyNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			hanging = true
			ways    string
		)
		writer := record.Fallback(record.WriterFunc(func(ctx context.Context, _ []record.Record) error {
			if ways += "1"; hanging {
				<-ctx.Done()
			}
			return ctx.Err()
		}), record.WriterFunc(func(context.Context, []record.Record) error {
			ways += "2"
			return nil
		}), time.Second)
		write := func() {
			if err := writer.WriteRecords(t.Context(), nil); err != nil {
				t.Error(err)
			}
			ways += " "
		}
		write()
		write()
		hanging = false
		time.Sleep(time.Minute)
		write()
		write()
		if ways != "12 2 1 1 " {
			t.Errorf("the writes went these ways: %s", ways)
		}
	})
}
