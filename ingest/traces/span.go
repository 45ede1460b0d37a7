// Package traces reads response sizes from the apiserver's OpenTelemetry spans, from files or as an OTLP receiver.
package traces

import "github.com/kubetoll/kubetoll/internal/model"

const (
	// maxExportBytes bounds one export after decompression. The apiserver's are under 1 MiB.
	maxExportBytes = 16 << 20
	// maxResponseBytes is far above a watch that runs for a day. It keeps sums from overflowing.
	maxResponseBytes = 1 << 40

	serverKind       = 2
	auditIDAttribute = "audit-id"
)

// isSizeAttribute knows the names that Kubernetes releases have used, newest first.
func isSizeAttribute(name string) bool {
	return name == "http.response.body.size" || name == "http.response_content_length" || name == "http.wrote_bytes"
}

// rawSpan is the part of an OTLP span that matters.
type rawSpan struct {
	kind                 uint64
	startNanos, endNanos uint64
	auditID              []byte
	// size is left out of a span when it is zero.
	size int64
}

// appendTo keeps the span if it is the apiserver's own span for a request.
func (r *rawSpan) appendTo(spans []model.Span) []model.Span {
	start, end := model.Micros(r.startNanos/1000), model.Micros(r.endNanos/1000)
	plausible := start >= model.EarliestTime && max(start, end) < model.LatestTime && r.size >= 0 && r.size <= maxResponseBytes
	if r.kind != serverKind || len(r.auditID) == 0 || !plausible {
		return spans
	}
	return append(spans, model.Span{ID: model.ParseAuditID(r.auditID).UUID, Start: start, End: max(start, end), WireBytes: r.size})
}
