package traces

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers of opentelemetry/proto/trace/v1 and common/v1.
const (
	exportResourceSpans = 1
	resourceScopeSpans  = 2
	scopeSpans          = 2
	spanTraceID         = 1
	spanID              = 2
	spanParentID        = 4
	spanKind            = 6
	spanStart           = 7
	spanEnd             = 8
	spanAttributes      = 9
	attributeKey        = 1
	attributeValue      = 2
	valueString         = 1
	valueInt            = 3
)

// decodeProtobuf reads one ExportTraceServiceRequest. It walks the wire format,
// since building the messages would take many times the input's size and most spans are of no use.
func decodeProtobuf(export []byte) (pieces []piece, err error) {
	var d decoder
	for resource := (fields{&d, export}); resource.next(exportResourceSpans); {
		for scope := (fields{&d, d.bytes}); scope.next(resourceScopeSpans); {
			for span := (fields{&d, d.bytes}); span.next(scopeSpans); {
				raw := d.span(d.bytes)
				pieces = raw.appendTo(pieces)
			}
		}
	}
	if d.err != nil {
		return nil, fmt.Errorf("not an OTLP trace export in protobuf: %w", d.err)
	}
	return pieces, nil
}

// decoder holds the field that was read last, and the first error.
type decoder struct {
	number  protowire.Number
	integer uint64
	bytes   []byte
	err     error
}

func (d *decoder) span(message []byte) (raw rawSpan) {
	for span := (fields{d, message}); span.any(); {
		switch d.number {
		case spanTraceID:
			raw.traceID = d.bytes
		case spanID:
			raw.spanID = d.bytes
		case spanParentID:
			raw.parentID = d.bytes
		case spanKind:
			if raw.kind = d.integer; raw.kind > serverKind {
				return raw
			}
		case spanStart:
			raw.startNanos = d.integer
		case spanEnd:
			raw.endNanos = d.integer
		case spanAttributes:
			d.attribute(d.bytes, &raw)
		}
	}
	return raw
}

func (d *decoder) attribute(message []byte, raw *rawSpan) {
	var key, value []byte
	for attribute := (fields{d, message}); attribute.any(); {
		switch d.number {
		case attributeKey:
			key = d.bytes
		case attributeValue:
			value = d.bytes
		}
	}
	variant := fields{d, value}
	if string(key) == auditIDAttribute && variant.next(valueString) {
		raw.auditID = d.bytes
	} else if isSizeAttribute(string(key)) && variant.next(valueInt) {
		raw.size = int64(d.integer)
	}
}

// fields steps through one message.
type fields struct {
	*decoder
	rest []byte
}

func (f *fields) next(number protowire.Number) bool {
	for f.any() {
		if f.number == number {
			return true
		}
	}
	return false
}

func (f *fields) any() bool {
	if len(f.rest) == 0 || f.err != nil {
		return false
	}
	number, wireType, length := protowire.ConsumeTag(f.rest)
	if length >= 0 {
		f.rest, f.number, f.integer, f.bytes = f.rest[length:], number, 0, nil
		switch wireType {
		case protowire.VarintType:
			f.integer, length = protowire.ConsumeVarint(f.rest)
		case protowire.Fixed64Type:
			f.integer, length = protowire.ConsumeFixed64(f.rest)
		case protowire.BytesType:
			f.bytes, length = protowire.ConsumeBytes(f.rest)
		default:
			length = protowire.ConsumeFieldValue(number, wireType, f.rest)
		}
	}
	if length < 0 {
		f.err = protowire.ParseError(length)
		return false
	}
	f.rest = f.rest[length:]
	return true
}
