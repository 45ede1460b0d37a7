package traces

import (
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	grpcPath = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	httpPath = "/v1/traces"

	// maxBytesInFlight bounds memory. An export counts as the largest while it is read, and then by its spans.
	maxBytesInFlight = 8 * maxExportBytes
	bytesPerSpan     = 128
	// exportTimeout is the time that a sender has, from its headers to the end of its body.
	exportTimeout = 10 * time.Second
	writeTimeout  = 30 * time.Second
)

// ReceiverOptions are a receiver's dependencies.
type ReceiverOptions struct {
	Sink model.Sink
	// ClusterOf returns the cluster that a bearer token belongs to, or "".
	ClusterOf func(token string) (string, error)
	// RequireCertificate refuses a sender that showed no valid client certificate, whatever its token.
	RequireCertificate bool
	// Observe is told each export's HTTP status, and how many spans were kept.
	Observe func(cluster string, status, spans int)
	Log     *slog.Logger
}

type receiver struct {
	ReceiverOptions
	inFlight *semaphore.Weighted
	joiner   joiner
	yields   yields
}

// NewReceiver serves OTLP trace exports by gRPC and by HTTP. The server must allow HTTP/2 for gRPC. An
// export is acknowledged once the sink has it.
//
// OTLP's one gRPC method is a POST with a five-byte prefix, so it is served here too. The token is then
// checked before a body is read, and both protocols share one port and one set of limits.
func NewReceiver(options ReceiverOptions) http.Handler {
	r := &receiver{ReceiverOptions: options, inFlight: semaphore.NewWeighted(maxBytesInFlight), yields: yields{clusters: map[string]yield{}}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+grpcPath, func(w http.ResponseWriter, request *http.Request) {
		answerGRPC(w, r.export(w, request, readGRPC))
	})
	routes.HandleFunc("POST "+httpPath, func(w http.ResponseWriter, request *http.Request) {
		answerHTTP(w, request, r.export(w, request, readHTTP))
	})
	return routes
}

// outcome is an export's HTTP status, with the reason for a failure.
type outcome struct {
	status int
	reason string
}

func (r *receiver) export(w http.ResponseWriter, request *http.Request, read func(*http.Request) ([]piece, error)) (result outcome) {
	var spans []model.Span
	cluster, refusal := r.authenticate(request)
	defer func() { r.Observe(cluster, result.status, len(spans)) }()
	// A writer without deadlines is a test's.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(exportTimeout))
	if cluster == "" {
		return refusal
	}
	waitCtx, cancel := context.WithTimeout(request.Context(), exportTimeout/2)
	defer cancel()
	if r.inFlight.Acquire(waitCtx, maxExportBytes) != nil {
		return outcome{http.StatusServiceUnavailable, "too many exports at once"}
	}
	found, err := read(request)
	held := min(int64(len(found))*bytesPerSpan, maxExportBytes)
	r.inFlight.Release(maxExportBytes - held)
	defer r.inFlight.Release(held)
	if err != nil {
		r.Log.Warn("refused a trace export", "cluster", cluster, "error", err)
		return outcome{statusOf(err), err.Error()}
	}
	done := r.joiner.join(cluster, found)
	if r.yields.warrantsWarning(cluster, found, len(done.spans), time.Now()) {
		r.Log.Warn("the trace exports measure nothing", "cluster", cluster, "reason", nothingMeasured)
	}
	if len(done.spans) > 0 {
		writeCtx, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), writeTimeout)
		defer cancel()
		if err := r.Sink.Write(writeCtx, model.Batch{Cluster: cluster, Spans: done.spans}); err != nil {
			r.Log.Warn("could not keep spans", "cluster", cluster, "error", err)
			return outcome{http.StatusServiceUnavailable, "the spans could not be stored"}
		}
	}
	r.joiner.forget(done)
	spans = done.spans
	return outcome{status: http.StatusOK}
}

func (r *receiver) authenticate(request *http.Request) (cluster string, refusal outcome) {
	if r.RequireCertificate && (request.TLS == nil || len(request.TLS.VerifiedChains) == 0) {
		return "", outcome{http.StatusUnauthorized, "a client certificate is needed"}
	}
	if scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		var err error
		if cluster, err = r.ClusterOf(token); err != nil {
			r.Log.Error("could not read the tokens", "error", err)
			return "", outcome{http.StatusServiceUnavailable, "the tokens cannot be read"}
		}
	}
	return cluster, outcome{http.StatusUnauthorized, "a cluster's bearer token is needed"}
}

var errMediaType = errors.New("send application/x-protobuf or application/json, plain or in gzip")

func statusOf(err error) int {
	switch {
	case errors.Is(err, errTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, errMediaType):
		return http.StatusUnsupportedMediaType
	}
	return http.StatusBadRequest
}

func readGRPC(request *http.Request) ([]piece, error) {
	var prefix [5]byte
	if _, err := io.ReadFull(request.Body, prefix[:]); err != nil {
		return nil, fmt.Errorf("read the gRPC message's prefix: %w", err)
	}
	encoding, length := "", int64(binary.BigEndian.Uint32(prefix[1:]))
	if prefix[0] != 0 {
		encoding = request.Header.Get("Grpc-Encoding")
	}
	if length > maxExportBytes {
		return nil, errTooLarge
	}
	message := &io.LimitedReader{R: request.Body, N: length}
	export, err := readBody(message, encoding)
	if err != nil {
		return nil, err
	}
	if message.N > 0 {
		return nil, errors.New("the gRPC message is cut off")
	}
	return decodeProtobuf(export)
}

func readHTTP(request *http.Request) ([]piece, error) {
	decode := decodeProtobuf
	switch mediaType(request) {
	case "application/x-protobuf":
	case "application/json":
		decode = decodeJSON
	default:
		return nil, errMediaType
	}
	if request.ContentLength > maxExportBytes {
		return nil, errTooLarge
	}
	export, err := readBody(io.LimitReader(request.Body, maxExportBytes+1), request.Header.Get("Content-Encoding"))
	if err != nil {
		return nil, err
	}
	return decode(export)
}

func mediaType(request *http.Request) string {
	name, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
	return name
}

func readBody(body io.Reader, encoding string) (_ []byte, err error) {
	switch encoding {
	case "", "identity":
	case "gzip":
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	default:
		return nil, errMediaType
	}
	return readBounded(body)
}

func answerGRPC(w http.ResponseWriter, result outcome) {
	codes := map[int]int{
		http.StatusOK: 0, http.StatusBadRequest: 3, http.StatusRequestEntityTooLarge: 8,
		http.StatusUnsupportedMediaType: 12, http.StatusServiceUnavailable: 14, http.StatusUnauthorized: 16,
	}
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set("Grpc-Accept-Encoding", "gzip")
	if result.status != http.StatusOK {
		w.Header().Set("Grpc-Status", strconv.Itoa(codes[result.status]))
		w.Header().Set("Grpc-Message", url.PathEscape(result.reason))
		return
	}
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	// An empty response behind its prefix. If the sender has gone, it sends again.
	_, _ = w.Write(make([]byte, 5))
}

func answerHTTP(w http.ResponseWriter, request *http.Request, result outcome) {
	if result.status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "5")
	}
	if result.status != http.StatusOK {
		http.Error(w, result.reason, result.status)
		return
	}
	w.Header().Set("Content-Type", mediaType(request))
	if mediaType(request) == "application/json" {
		_, _ = io.WriteString(w, "{}")
	}
}
