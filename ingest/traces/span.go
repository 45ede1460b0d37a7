// Package traces reads response sizes from the apiserver's OpenTelemetry spans, from files or as an OTLP receiver.
package traces

import (
	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// maxExportBytes bounds one export after decompression. The apiserver's are under 1 MiB.
	maxExportBytes = 16 << 20
	// maxResponseBytes is far above a watch that runs for a day. It keeps sums from overflowing.
	maxResponseBytes = 1 << 40

	serverKind       = 2
	auditIDAttribute = "audit-id"

	traceIDBytes, spanIDBytes = 16, 8

	nothingMeasured = "no server span has an audit-id, by itself or in a span below it, so no sizes are measured; " +
		"the traces must be a kube-apiserver's, with all of their spans"
)

// isSizeAttribute knows the names that Kubernetes releases have used, newest first.
func isSizeAttribute(name string) bool {
	return name == "http.response.body.size" || name == "http.response_content_length" || name == "http.wrote_bytes"
}

// rawSpan is the part of an OTLP span that matters.
type rawSpan struct {
	traceID, spanID, parentID []byte
	kind                      uint64
	startNanos, endNanos      uint64
	auditID                   []byte
	// size is left out of a span when it is zero.
	size int64
}

// spanKey stands for a trace's ID and a span's. Zero is none.
type spanKey uint64

// piece is what one span tells of a request. Only a server span has times and a size, and only an audited one an ID.
type piece struct {
	model.Span
	key, parent     spanKey
	server, audited bool
}

// appendTo keeps a request's server span, and the spans inside the apiserver that may lead to it.
func (r *rawSpan) appendTo(pieces []piece) []piece {
	p := piece{key: r.keyOf(r.spanID), server: r.kind == serverKind, audited: len(r.auditID) > 0}
	if p.audited {
		p.ID = model.ParseAuditID(r.auditID).UUID
	}
	var useful bool
	if p.server {
		p.Start, p.End, p.WireBytes = model.Micros(r.startNanos/1000), model.Micros(max(r.startNanos, r.endNanos)/1000), r.size
		plausible := p.Start >= model.EarliestTime && p.End < model.LatestTime && r.size >= 0 && r.size <= maxResponseBytes
		useful = plausible && (p.audited || p.key != 0)
	} else {
		p.parent = r.keyOf(r.parentID)
		useful = r.kind < serverKind && p.key != 0 && p.parent != 0
	}
	if !useful {
		return pieces
	}
	return append(pieces, p)
}

func (r *rawSpan) keyOf(spanID []byte) spanKey {
	if len(r.traceID) != traceIDBytes || len(spanID) != spanIDBytes {
		return 0
	}
	var both [traceIDBytes + spanIDBytes]byte
	copy(both[:], r.traceID)
	copy(both[traceIDBytes:], spanID)
	return spanKey(xxhash.Sum64(both[:]))
}
