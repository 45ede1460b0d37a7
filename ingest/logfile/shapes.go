package logfile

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
		aksAuditRow(), azureRecord(), logAnalyticsTable(),
		cloudWatchSubscription(), firehoseDelivery(), base64Record(), cloudWatchEvents(),
		containerRecord(),
		otlpLogs(), viaqRecord(), lokiResult(), elasticsearchResult(), shipperRecord(),
	}
}

// recognise finds a record's shape, or nil, and adds what the record says to the scope.
func (p *Parser) recognise(fields record, s *scope) *shape {
	if loggedAt := fields.get("@timestamp", "timestamp", "time", "TimeGenerated", "date", "timeUnixNano", "observedTimeUnixNano", "_time"); loggedAt != nil {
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

// origin notes the cluster that a provider's record names.
func (p *Parser) origin(name []byte) {
	if name = unquote(name); len(name) == 0 {
		return
	}
	name = name[:min(len(name), 256)]
	for _, known := range p.summary.Origins {
		if (field{key: name}).is(known) {
			return
		}
	}
	p.summary.Origins = appendFirst(p.summary.Origins, string(name))
}

const eventListFormat = "EventList"

// eventList is what the apiserver's webhook posts. Core v1 has a kind of the same name.
func eventList() shape {
	return shape{name: eventListFormat, onlyEvents: true, delivery: true, matches: func(r record) bool {
		return string(r.get("kind")) == `"EventList"` && (!r.has("apiVersion") || hasPrefix(r.get("apiVersion"), `"audit.k8s.io`))
	}}
}
