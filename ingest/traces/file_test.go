package traces

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	sampleID    = "ef439194-940f-4672-9226-d3fd4fe061bd"
	sampleStart = model.Micros(1798173217_460597)
)

func otlpSpan(kind trace.Span_SpanKind, auditID, sizeKey string, size int64) *trace.Span {
	return &trace.Span{
		Kind: kind, StartTimeUnixNano: uint64(sampleStart) * 1000, EndTimeUnixNano: uint64(sampleStart+7) * 1000,
		Attributes: []*common.KeyValue{
			{Key: sizeKey, Value: &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: size}}},
			{Key: "audit-id", Value: &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: auditID}}},
		},
	}
}

// sampleExport has the wire format of an ExportTraceServiceRequest, and holds sampleSpans among others.
func sampleExport() *trace.TracesData {
	const server = trace.Span_SPAN_KIND_SERVER
	return &trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{ScopeSpans: []*trace.ScopeSpans{{Spans: []*trace.Span{
		otlpSpan(trace.Span_SPAN_KIND_INTERNAL, sampleID, "size", 999),
		otlpSpan(server, sampleID, "http.response.body.size", 1828),
		otlpSpan(server, "", "http.response.body.size", 1),
		otlpSpan(server, sampleID, "http.response.body.size", -5),
	}}, {Spans: []*trace.Span{
		otlpSpan(server, "chosen", "http.response_content_length", 35),
		otlpSpan(server, "empty", "http.status_code", 200),
	}}}}}}
}

func sampleSpans() (spans []model.Span) {
	for i, id := range []string{sampleID, "chosen", "empty"} {
		spans = append(spans, model.Span{
			ID: model.ParseAuditID([]byte(id)).UUID, Start: sampleStart, End: sampleStart + 7, WireBytes: []int64{1828, 35, 0}[i],
		})
	}
	return spans
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sampleProtobuf() []byte { return must(proto.Marshal(sampleExport())) }

func sampleJSON(numbers bool) []byte {
	return must(protojson.MarshalOptions{UseEnumNumbers: numbers}.Marshal(sampleExport()))
}

func framed(exports ...[]byte) (file []byte) {
	for _, export := range exports {
		file = append(binary.BigEndian.AppendUint32(file, uint32(len(export))), export...)
	}
	return file
}

func gzipped(content []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	must(writer.Write(content))
	_ = writer.Close()
	return packed.Bytes()
}

// jsonOf writes IDs in hexadecimal, as OTLP does, by giving protojson the bytes whose base64 that is.
func jsonOf(export *trace.TracesData) []byte {
	export = proto.CloneOf(export)
	for _, resource := range export.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				for _, id := range []*[]byte{&span.TraceId, &span.SpanId, &span.ParentSpanId} {
					if len(*id)%2 == 0 {
						*id = must(base64.StdEncoding.DecodeString(hex.EncodeToString(*id)))
					} else {
						*id = nil
					}
				}
			}
		}
	}
	return must(protojson.MarshalOptions{UseEnumNumbers: true}.Marshal(export))
}

func readBytes(t interface{ Fatal(...any) }, file []byte) (spans []model.Span, warnings string) {
	r := fileReader{emit: func(found []model.Span) error { spans = append(spans, found...); return nil }}
	warn := func(reason string) { warnings += reason + "\n" }
	if err := errors.Join(r.read(bytes.NewReader(file), warn), r.finish(warn)); err != nil {
		t.Fatal(err)
	}
	return spans, warnings
}

func TestEveryFormOfFileGivesTheRequestSpans(t *testing.T) {
	export := sampleProtobuf()
	for name, file := range map[string][]byte{
		"protobuf":             framed(nil, export),
		"gzip":                 gzipped(framed(export)),
		"zstd for each export": framed(must(zstd.NewWriter(nil)).EncodeAll(export, nil)),
		"JSON lines":           slices.Concat([]byte("{\"resourceSpans\":[]}\r\n\n"), sampleJSON(true), []byte("\n")),
		"JSON with enum names": sampleJSON(false),
		"saved on Windows":     slices.Concat([]byte("\ufeff"), sampleJSON(true), []byte("\r\n  \r\n")),
		"indented JSON":        []byte(protojson.Format(sampleExport())),
		"jq":                   []byte("\n{\n  \"resourceSpans\": []\n}\n" + protojson.Format(sampleExport())),
		"jq -s":                []byte("[" + protojson.Format(sampleExport()) + "]"),
		"one bare export":      export,
	} {
		if spans, warnings := readBytes(t, file); !slices.Equal(spans, sampleSpans()) || warnings != "" {
			t.Errorf("%s: got %v with %q", name, spans, warnings)
		}
	}
}

func TestDamageIsNamedAndTheRestIsKept(t *testing.T) {
	export := sampleProtobuf()
	two := framed(export, export)
	for _, c := range []struct {
		file    []byte
		spans   int
		warning string
	}{
		{two[:len(two)-9], 3, "export 2: the file is cut off; only the 3 spans before it are used"},
		{framed(export, export[:len(export)-1], export), 6, "export 2 is left out: not an OTLP trace export in protobuf"},
		{append(framed(export), 0x7f, 0, 0, 0), 3, "export 2: over the limit of 16 MiB"},
		{slices.Concat(sampleJSON(true), []byte("\n{\"resourceSpans\":[{")), 3, "export 2 is left out: not an OTLP trace export in JSON"},
		{gzipped(two)[:5], 0, "cannot be decompressed"},
		{[]byte(`{"kind":"Event"}`), 0, "no server span has an audit-id"},
		{nil, 0, "no server span has an audit-id"},
		{bytes.Repeat(framed([]byte{0xff}), 100), 0, "100 exports in all could not be read"},
	} {
		if spans, warnings := readBytes(t, c.file); len(spans) != c.spans || !strings.Contains(warnings, c.warning) {
			t.Errorf("got %d spans with %q, want %d with %q", len(spans), warnings, c.spans, c.warning)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(framed(sampleProtobuf()))
	f.Add(sampleProtobuf())
	f.Add(sampleJSON(true))
	old, _ := oldRequest(1, nil)
	f.Add(protobufOf(old...))
	f.Fuzz(func(t *testing.T, file []byte) {
		spans, _ := readBytes(t, file)
		for _, span := range spans {
			if span.Start < model.EarliestTime || span.End < span.Start || span.End >= model.LatestTime || span.WireBytes < 0 {
				t.Fatalf("a span that cannot be stored: %+v", span)
			}
		}
		// What the library accepts must read the same once the library has written it again.
		var export trace.TracesData
		if (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(file, &export) != nil {
			return
		}
		fromProtobuf, protobufErr := decodeProtobuf(must(proto.Marshal(&export)))
		fromJSON, jsonErr := decodeJSON(jsonOf(&export))
		if protobufErr != nil || jsonErr == nil && fmt.Sprint(fromProtobuf) != fmt.Sprint(fromJSON) {
			t.Fatalf("protobuf gave %v, %v and JSON %v", fromProtobuf, protobufErr, fromJSON)
		}
	})
}
