package logfile

func otlpLogs() shape {
	return shape{name: "OTLP logs", matches: func(r record) bool { return r.has("resourceLogs") }}
}

// lokiResult is the answer to a query, or a push.
func lokiResult() shape {
	return shape{name: "Loki", matches: func(r record) bool {
		return r.has("resultType") || r.has("stream") && r.has("values") || r.has("labels") && r.has("line")
	}}
}

func elasticsearchResult() shape {
	return shape{name: "Elasticsearch", matches: func(r record) bool { return r.has("hits", "_source") }}
}

// shipperRecord is a line as Fluent Bit, Fluentd, Vector, Filebeat or logcli wrap it, or a JSON log's own.
func shipperRecord() shape {
	return shape{name: "log shipper records", matches: func(r record) bool { return r.has("log", "message", "line", "msg") }}
}
