# Keeps the same fields as the other peers, and inserts large batches. Two things favour it: it
# acknowledges into memory, and it is sent JSON lines, since unrolling an EventList is many times slower.
receivers:
  webhookevent:
    endpoint: ${env:LISTEN}
    path: /audit/fleet
    max_request_body_size: 67108864
    split_logs_at_newline: true
    read_timeout: 10s
    write_timeout: 10s
    tls: {cert_file: "${env:CERT}", key_file: "${env:KEY}"}

processors:
  transform:
    log_statements:
      - set(log.body, ParseJSON(log.body))
      - keep_keys(log.body, ["auditID", "stage", "verb", "user", "userAgent", "objectRef", "responseStatus", "requestReceivedTimestamp", "stageTimestamp"])
  filter:
    logs:
      log_record:
        - IsMatch(body, "\"stage\":\"RequestReceived\"")

exporters:
  clickhouse:
    endpoint: ${env:CLICKHOUSE}
    async_insert: false
    timeout: 60s
    sending_queue:
      sizer: items
      queue_size: 200000
      num_consumers: 2
      block_on_overflow: true
      batch: {flush_timeout: 2s, min_size: 50000}

service:
  telemetry: {metrics: {level: none}, logs: {level: warn}}
  pipelines:
    logs:
      receivers: [webhookevent]
      processors: [filter, transform]
      exporters: [clickhouse]
