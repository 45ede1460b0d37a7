package traces

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
)

// oldRequest is the spans of request n as Kubernetes 1.31 ends them, and what they measure. All requests
// are of one trace, as a caller's may be. A watch has only the first span and the last.
func oldRequest(n int, parent []byte) ([]*trace.Span, model.Span) {
	const internal, client, server = trace.Span_SPAN_KIND_INTERNAL, trace.Span_SPAN_KIND_CLIENT, trace.Span_SPAN_KIND_SERVER
	auditID := "request-" + strconv.Itoa(n)
	id := func(span int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n*10+span)) }
	span := func(kind trace.Span_SpanKind, self int, parent []byte, auditID string) *trace.Span {
		s := otlpSpan(kind, auditID, "http.response_content_length", int64(100*n+self))
		s.TraceId, s.SpanId, s.ParentSpanId = bytes.Repeat([]byte{7}, traceIDBytes), id(self), parent
		return s
	}
	return []*trace.Span{
		span(internal, 2, id(1), ""),      // authentication
		span(client, 5, id(4), ""),        // the call to etcd
		span(internal, 4, id(3), auditID), // the storage layer
		span(internal, 6, id(2), auditID), // serialization
		span(internal, 3, id(2), auditID), // the handler
		span(server, 1, parent, ""),
	}, model.Span{ID: model.ParseAuditID([]byte(auditID)).UUID, Start: sampleStart, End: sampleStart + 7, WireBytes: int64(100*n + 1)}
}

func exportOf(spans ...*trace.Span) *trace.TracesData {
	return &trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{ScopeSpans: []*trace.ScopeSpans{{Spans: spans}}}}}
}

func protobufOf(spans ...*trace.Span) []byte { return must(proto.Marshal(exportOf(spans...))) }

func TestSpansAreJoinedInAnyOrderAndAnyExports(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		first, want1 := oldRequest(1, nil)
		// The apiserver calls itself while it admits the first, and while it serves a watch.
		nested, want2 := oldRequest(2, first[4].SpanId)
		watch, _ := oldRequest(3, nil)
		belowWatch, want4 := oldRequest(4, watch[0].SpanId)
		spans := rapid.Permutation(slices.Concat(first, nested, belowWatch, watch[:1], watch[5:])).Draw(t, "spans")
		asJSON := rapid.Bool().Draw(t, "JSON")
		var file []byte
		for export := range slices.Chunk(spans, rapid.IntRange(1, len(spans)).Draw(t, "spans in an export")) {
			if asJSON {
				file = append(append(file, jsonOf(exportOf(export...))...), '\n')
			} else {
				file = append(file, framed(protobufOf(export...))...)
			}
		}
		got, warnings := readBytes(t, file)
		slices.SortFunc(got, func(a, b model.Span) int { return cmp.Compare(a.WireBytes, b.WireBytes) })
		if want := []model.Span{want1, want2, want4}; !slices.Equal(got, want) || warnings != "" {
			t.Fatalf("got %v with %q, want %v", got, warnings, want)
		}
	})
}

func TestARequestMayLieInTwoFilesOfAFolder(t *testing.T) {
	t.Parallel()
	spans, want := oldRequest(1, nil)
	dir := t.TempDir()
	for name, part := range map[string][]*trace.Span{"traces-2026-12-24.otlp": spans[:4], "traces.otlp": spans[4:]} {
		if err := os.WriteFile(filepath.Join(dir, name), framed(protobufOf(part...)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var got []model.Span
	err := ReadFile(dir, func(found []model.Span) error { got = append(got, found...); return nil }, func(r model.Reject) { t.Error(r) })
	if err != nil || !slices.Equal(got, []model.Span{want}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestWaitingSpansAreBoundedAndJoinedOnesTakeNoRoom(t *testing.T) {
	t.Parallel()
	var j joiner
	slow, want := oldRequest(1, nil)
	quick, _ := oldRequest(2, nil)
	join := func(export []piece) []model.Span {
		done := j.join("prod", export)
		j.forget(done)
		return done.spans
	}
	join(must(decodeProtobuf(protobufOf(slow[0]))))
	join(must(decodeProtobuf(protobufOf(quick...))))
	if len(j.newer) != 1 {
		t.Errorf("%d spans wait, want the slow request's first", len(j.newer))
	}
	strays := make([]piece, 3*maxWaiting)
	for i := range strays {
		// Each pair are one another's parents.
		strays[i] = piece{key: spanKey(i + 2), parent: spanKey(i ^ 1 + 2)}
	}
	join(append(strays[:maxWaiting:maxWaiting], piece{key: 1, parent: 2, audited: true}))
	if got := join(must(decodeProtobuf(protobufOf(slow[1:]...)))); !slices.Equal(got, []model.Span{want}) {
		t.Errorf("after many strays, the slow request gives %v", got)
	}
	if join(strays); len(j.newer)+len(j.older) > 2*maxWaiting {
		t.Errorf("%d spans wait", len(j.newer)+len(j.older))
	}
}

func TestTheReceiverJoinsExportsAndWarnsOfThoseThatMeasureNothing(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	sink := &keptSpans{spans: map[string][]model.Span{}}
	receiver := NewReceiver(ReceiverOptions{
		Sink: sink, Observe: func(string, int, int) {}, Log: slog.New(slog.NewTextHandler(&log, nil)),
		ClusterOf: func(token string) (string, error) { return token, nil },
	})
	post := func(cluster string, status int, spans ...*trace.Span) {
		t.Helper()
		request, answer := httptest.NewRequest(http.MethodPost, httpPath, bytes.NewReader(protobufOf(spans...))), httptest.NewRecorder()
		request.Header = http.Header{"Authorization": {"Bearer " + cluster}, "Content-Type": {"application/x-protobuf"}}
		if receiver.ServeHTTP(answer, request); answer.Code != status {
			t.Errorf("got %d, want %d", answer.Code, status)
		}
	}
	spans, want := oldRequest(1, nil)
	post("prod", http.StatusOK, spans[:5]...)
	// The same IDs from another cluster match nothing.
	post("lab", http.StatusOK, spans[5])
	post("lab", http.StatusOK, spans[5])
	sink.full = true
	post("prod", http.StatusServiceUnavailable, spans[5])
	sink.full = false
	post("prod", http.StatusOK, spans[5])
	watch, _ := oldRequest(2, nil)
	post("prod", http.StatusOK, watch[0], watch[5])

	if !slices.Equal(sink.spans["prod"], []model.Span{want}) || len(sink.spans["lab"]) > 0 {
		t.Errorf("kept %v", sink.spans)
	}
	if strings.Count(log.String(), "measure nothing") != 1 || !strings.Contains(log.String(), `measure nothing" cluster=lab`) {
		t.Errorf("want one warning, for lab:\n%s", &log)
	}
}
