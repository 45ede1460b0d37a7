package logfile

import (
	"cmp"

	"github.com/kubetoll/kubetoll/internal/model"
)

// shape is a kind of record that wraps or replaces audit events.
//
// The search finds an event in any field of any record, so most wrappers need no shape. One gives
// the format a name, marks a stream that carries other logs too, or converts a record.
type shape struct {
	name    string
	matches func(record) bool
	// onlyEvents is set if anything else in the record's lists is an error.
	onlyEvents bool
	// delivery is set if the record is part of an audit log even when it holds no event.
	delivery bool
	// origin gives the resource ID of the cluster that the record names, if it names one.
	origin func(record) []byte
	// read replaces the search of the record's fields.
	read func(*Parser, record, scope)
}

// shapes is in order of precedence. It is never modified after init.
var shapes []shape

// The shapes' read functions lead back to this list, which an initialiser may not do.
func init() {
	shapes = []shape{
		eventList(),
		gkeEntry(),
		azureRecord(), logAnalyticsTable(),
		cloudWatchSubscription(), firehoseDelivery(), base64Record(), cloudWatchEvents(),
		containerRecord(),
		otlpLogs(), viaqRecord(), lokiResult(), elasticsearchResult(), shipperRecord(),
	}
}

// recognise finds a record's shape, or nil, and adds what the record says to the scope.
func (p *Parser) recognise(fields record, s *scope) *shape {
	if loggedAt := fields.get(wrapperTimeFields...); loggedAt != nil {
		s.loggedAt = unquote(loggedAt)
	}
	for i := range shapes {
		shape := &shapes[i]
		if !shape.matches(fields) {
			continue
		}
		if s.format == "" || s.format == "JSON records" {
			s.format = shape.name
		}
		s.mixed = !shape.onlyEvents
		if shape.origin != nil {
			s.origin = cmp.Or(p.origin(shape.origin(fields)), s.origin)
		}
		if shape.delivery {
			p.handled++
			p.file.isLog = true
		}
		return shape
	}
	return nil
}

// isList reports whether the field holds a list of records, or leads to one.
func (f field) isList() bool {
	return (f.value[0] == '[' || f.value[0] == '{') && f.isAny(
		"items",
		"events", "logEvents", "results", "records", // AWS, Azure
		"entries",                                 // Cloud Logging
		"resourceLogs", "scopeLogs", "logRecords", // OTLP
		"data", "result", "streams", "values", // Loki
		"hits", // Elasticsearch
	)
}

// origin returns the managed cluster that a resource ID names, or nil, and notes it in the summary.
func (p *Parser) origin(id []byte) *model.Origin {
	const maxOrigins, maxIDBytes = 4096, 512
	if len(id) == 0 || len(id) > maxIDBytes {
		return nil
	}
	origin, known := p.origins[string(id)]
	if !known {
		if parsed, err := model.ParseOrigin(string(id)); err == nil {
			origin = &parsed
		}
		if p.origins == nil || len(p.origins) == maxOrigins {
			p.origins = map[string]*model.Origin{}
		}
		p.origins[string(id)] = origin
	}
	if origin != nil && origin != p.noted && len(p.summary.Origins) < maxNamed {
		p.noted, p.summary.Origins = origin, union(p.summary.Origins, origin.String())
	}
	return origin
}

const eventListFormat = "EventList"

// eventList is what the apiserver's webhook posts. Core v1 has a kind of the same name.
func eventList() shape {
	return shape{name: eventListFormat, onlyEvents: true, delivery: true, matches: func(r record) bool {
		return string(r.get("kind")) == `"EventList"` && (!r.has("apiVersion") || hasPrefix(r.get("apiVersion"), `"audit.k8s.io`))
	}}
}
