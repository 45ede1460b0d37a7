# Splits each EventList, keeps the same fields as the other peers, and inserts large batches.
# It acknowledges into a queue in memory, which favours it.
receivers:
  webhookevent:
    endpoint: ${env:LISTEN}
    path: /audit/fleet
    max_request_body_size: 67108864
    read_timeout: 10s
    write_timeout: 10s
    tls: {cert_file: "${env:CERT}", key_file: "${env:KEY}"}

processors:
  transform/parse:
    log_statements:
      - set(log.body, ParseJSON(log.body)["items"])
  unroll:
  transform/trim:
    log_statements:
      - keep_keys(log.body, ["auditID", "stage", "verb", "user", "userAgent", "objectRef", "responseStatus", "requestReceivedTimestamp", "stageTimestamp"])
  filter:
    logs:
      log_record:
        - body["stage"] == "RequestReceived"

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
      processors: [transform/parse, unroll, filter, transform/trim]
      exporters: [clickhouse]
