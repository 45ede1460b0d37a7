package traces

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/kubetoll/kubetoll/internal/model"
)

// jsonExport is an ExportTraceServiceRequest in OTLP's JSON encoding.
type jsonExport struct {
	ResourceSpans *list[jsonResource]
}

type jsonResource struct{ ScopeSpans list[jsonScope] }

type jsonScope struct{ Spans list[jsonSpan] }

type jsonSpan struct {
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
	spans []model.Span
	raw   rawSpan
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

func (r jsonResource) fold(into *found) { into.spans = append(into.spans, r.ScopeSpans.spans...) }

func (s jsonScope) fold(into *found) { into.spans = append(into.spans, s.Spans.spans...) }

func (s jsonSpan) fold(into *found) {
	raw := s.Attributes.raw
	raw.kind, raw.startNanos, raw.endNanos = uint64(s.Kind), uint64(s.StartTimeUnixNano), uint64(s.EndTimeUnixNano)
	into.spans = raw.appendTo(into.spans)
}

func (a jsonAttribute) fold(into *found) {
	if a.Key == auditIDAttribute {
		into.raw.auditID = []byte(a.Value.StringValue)
	} else if isSizeAttribute(a.Key) {
		into.raw.size = int64(a.Value.IntValue)
	}
}

// jsonInteger is a number, a number in quotes, or the name of a span kind.
type jsonInteger int64

func (i *jsonInteger) UnmarshalJSON(text []byte) error {
	text = bytes.Trim(text, `"`)
	if string(text) == "SPAN_KIND_SERVER" {
		*i = serverKind
	}
	if bytes.HasPrefix(text, []byte("SPAN_KIND_")) || string(text) == "null" {
		return nil
	}
	value, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return errors.New("an integer is expected")
	}
	*i = jsonInteger(value)
	return nil
}

func decodeJSON(spans []model.Span, text []byte) ([]model.Span, error) {
	var export jsonExport
	if err := json.Unmarshal(text, &export); err != nil {
		return spans, fmt.Errorf("not an OTLP trace export in JSON: %w", err)
	}
	if export.ResourceSpans == nil {
		return spans, nil
	}
	return append(spans, export.ResourceSpans.spans...), nil
}
