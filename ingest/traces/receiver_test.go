package traces

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

type keptSpans struct {
	mu    sync.Mutex
	spans map[string][]model.Span
	full  bool
}

func (k *keptSpans) Write(_ context.Context, batches ...model.Batch) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, batch := range batches {
		if k.full {
			return errors.New("the spool is full")
		}
		k.spans[batch.Cluster] = append(k.spans[batch.Cluster], batch.Spans...)
	}
	return nil
}

func grpcMessage(compressed byte, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{compressed}, uint32(len(message))), message...)
}

func TestExportsAreKeptOnlyWhenAcknowledged(t *testing.T) {
	const protobuf, json, grpc = "application/x-protobuf", "application/json", "application/grpc"
	export, bomb := sampleProtobuf(), gzipped(make([]byte, maxExportBytes+1))
	for _, c := range []struct {
		name, token, contentType, encoding string
		body                               []byte
		requireCertificate                 bool
		// want is the HTTP status, or the gRPC code.
		want string
	}{
		{name: "protobuf", contentType: protobuf, body: export, want: "200"},
		{name: "JSON in gzip", contentType: json + "; charset=utf-8", encoding: "gzip", body: gzipped(sampleJSON(true)), want: "200"},
		{name: "gRPC", contentType: grpc, body: grpcMessage(0, export), want: "0"},
		{name: "gRPC in gzip", contentType: grpc, encoding: "gzip", body: grpcMessage(1, gzipped(export)), want: "0"},
		{name: "a wrong token", token: "guess", contentType: protobuf, body: export, want: "401"},
		{name: "a wrong token by gRPC", token: "guess", contentType: grpc, body: grpcMessage(0, export), want: "16"},
		{name: "no certificate", requireCertificate: true, contentType: protobuf, body: export, want: "401"},
		{name: "a full sink", token: "token-of-full", contentType: protobuf, body: export, want: "503"},
		{name: "a full sink by gRPC", token: "token-of-full", contentType: grpc, body: grpcMessage(0, export), want: "14"},
		{name: "damage", contentType: protobuf, body: export[:len(export)-1], want: "400"},
		{name: "a message cut off", contentType: grpc, body: grpcMessage(0, slices.Concat(export, export))[:5+len(export)], want: "3"},
		{name: "a gzip bomb", contentType: protobuf, encoding: "gzip", body: bomb, want: "413"},
		{name: "a length past the limit", contentType: grpc, body: []byte{0, 0x7f, 0, 0, 0}, want: "8"},
		{name: "another type", contentType: "text/plain", body: export, want: "415"},
	} {
		t.Run(c.name, func(t *testing.T) {
			sink := &keptSpans{spans: map[string][]model.Span{}, full: c.token == "token-of-full"}
			server := httptest.NewUnstartedServer(NewReceiver(ReceiverOptions{
				Sink: sink, RequireCertificate: c.requireCertificate, Observe: func(string, int, int) {}, Log: slog.New(slog.DiscardHandler),
				ClusterOf: func(token string) (string, error) {
					_, cluster, _ := strings.Cut(token, "token-of-")
					return cluster, nil
				},
			}))
			server.EnableHTTP2 = true
			server.StartTLS()
			defer server.Close()
			path, encodingHeader := httpPath, "Content-Encoding"
			if c.contentType == grpc {
				path, encodingHeader = grpcPath, "Grpc-Encoding"
			}
			request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+path, bytes.NewReader(c.body)))
			request.Header = http.Header{
				"Authorization": {"Bearer " + cmp.Or(c.token, "token-of-prod")}, "Content-Type": {c.contentType}, encodingHeader: {c.encoding},
			}
			response, err := server.Client().Do(request)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			body := must(io.ReadAll(response.Body))
			got := cmp.Or(response.Header.Get("Grpc-Status"), response.Trailer.Get("Grpc-Status"), strconv.Itoa(response.StatusCode))
			var want []model.Span
			if c.want == "200" || c.want == "0" {
				want = sampleSpans()
			}
			if got != c.want || !slices.Equal(sink.spans["prod"], want) {
				t.Errorf("got %s (%q) and kept %v, want %s", got, body, sink.spans, c.want)
			}
		})
	}
}
