package traces

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/yamltext"
)

// jsonExport is an ExportTraceServiceRequest in OTLP's JSON encoding.
type jsonExport struct {
	ResourceSpans list[jsonResource]
}

type jsonResource struct{ ScopeSpans list[jsonScope] }

type jsonScope struct{ Spans list[jsonSpan] }

type jsonSpan struct {
	TraceID, SpanID, ParentSpanID      jsonID
	Kind                               jsonInteger
	StartTimeUnixNano, EndTimeUnixNano jsonInteger
	Attributes                         list[jsonAttribute]
}

type jsonAttribute struct {
	Key   string
	Value struct {
		StringValue string
		IntValue    jsonInteger
	}
}

// list decodes an array an element at a time and keeps only what the elements yield, so that
// millions of empty elements take no memory.
type list[T interface{ fold(*found) }] struct{ found }

// found is what a part of an export holds.
type found struct {
	pieces []piece
	raw    rawSpan
}

func (l *list[T]) UnmarshalJSON(text []byte) error {
	elements := json.NewDecoder(bytes.NewReader(text))
	if opening, err := elements.Token(); err != nil || opening != nil && opening != json.Delim('[') {
		return errors.New("an array is expected")
	}
	for elements.More() {
		var element T
		if err := elements.Decode(&element); err != nil {
			return err
		}
		element.fold(&l.found)
	}
	return nil
}

func (r jsonResource) fold(into *found) { into.pieces = append(into.pieces, r.ScopeSpans.pieces...) }

func (s jsonScope) fold(into *found) { into.pieces = append(into.pieces, s.Spans.pieces...) }

func (s jsonSpan) fold(into *found) {
	raw := s.Attributes.raw
	raw.kind, raw.startNanos, raw.endNanos = uint64(s.Kind), uint64(s.StartTimeUnixNano), uint64(s.EndTimeUnixNano)
	raw.traceID, raw.spanID, raw.parentID = s.TraceID, s.SpanID, s.ParentSpanID
	into.pieces = raw.appendTo(into.pieces)
}

func (a jsonAttribute) fold(into *found) {
	if a.Key == auditIDAttribute {
		into.raw.auditID = []byte(a.Value.StringValue)
	} else if isSizeAttribute(a.Key) {
		into.raw.size = int64(a.Value.IntValue)
	}
}

// jsonID is hexadecimal in OTLP. One that is not links nothing, which a span with its own audit ID does not need.
type jsonID []byte

func (id *jsonID) UnmarshalText(text []byte) error {
	if decoded, err := hex.AppendDecode(nil, text); err == nil {
		*id = decoded
	}
	return nil
}

// jsonInteger is a number, a number in quotes, or the name of a span kind.
type jsonInteger int64

func (i *jsonInteger) UnmarshalJSON(text []byte) error {
	text = bytes.Trim(text, `"`)
	if kind, named := bytes.CutPrefix(text, []byte("SPAN_KIND_")); named || string(text) == "null" {
		*i = jsonInteger(max(0, slices.Index([]string{"UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"}, string(kind))))
		return nil
	}
	value, err := strconv.ParseInt(strings.TrimSuffix(string(text), ".0"), 10, 64)
	if err != nil {
		return errors.New("an integer is expected")
	}
	*i = jsonInteger(value)
	return nil
}

func (e jsonExport) fold(into *found) { into.pieces = append(into.pieces, e.ResourceSpans.pieces...) }

// decodeJSON reads an export, or several as jq prints them: one after another, or in an array.
func decodeJSON(text []byte) ([]piece, error) {
	var exports list[jsonExport]
	for values := json.NewDecoder(bytes.NewReader(text)); ; {
		var err error
		if bytes.HasPrefix(bytes.TrimSpace(text[values.InputOffset():]), []byte("[")) {
			err = values.Decode(&exports)
		} else {
			var export jsonExport
			err = values.Decode(&export)
			export.fold(&exports.found)
		}
		if errors.Is(err, io.EOF) && values.InputOffset() > 0 {
			return exports.pieces, nil
		} else if err != nil {
			return nil, fmt.Errorf("not an OTLP trace export in JSON: %w", yamltext.ExplainJSON(err))
		}
	}
}
