# Alerts on kubetoll's own metrics, scraped as job="kubetoll".
groups:
  - name: kubetoll
    rules:
      - alert: KubetollNoReceiver
        # Workers that read only sources need none.
        expr: >-
          absent(kubetoll_certificate_expiry_timestamp_seconds{job="kubetoll"})
          unless on () (count(kubetoll_source_lag_seconds{job="kubetoll"}) unless count(kubetoll_kafka_lag_records{job="kubetoll"}))
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No receiver is up.
          description: An apiserver drops a batch of audit events after about 90 seconds of failures.
      - alert: KubetollRefusingEvents
        expr: sum by (code) (rate(kubetoll_webhook_responses_total{job="kubetoll", code=~"[45].."}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The webhook answers {{ $labels.code }}.
          description: 401 means a wrong or expired token, and 503 that nothing can take the events. Run `kubetoll doctor`.
      - alert: KubetollClusterSilent
        expr: time() - max by (cluster) (kubetoll_last_accepted_timestamp_seconds{job="kubetoll"}) > 600
        labels: {severity: warning}
        annotations:
          summary: Cluster {{ $labels.cluster }} has sent nothing for 10 minutes.
          description: Hours without data are billed to (unmetered). Look for audit errors in the apiserver's log.
      - alert: KubetollWritesFailing
        expr: sum by (to) (rate(kubetoll_write_failures_total{job="kubetoll"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Writes to {{ $labels.to }} keep failing.
          description: The log names the cause.
      - alert: KubetollSpoolFilling
        expr: kubetoll_spool_bytes{job="kubetoll"} / kubetoll_spool_limit_bytes{job="kubetoll"} > 0.5
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The spool of {{ $labels.instance }} is {{ $value | humanizePercentage }} full.
          description: When it is full the webhook answers 503 and events are lost. Bring back Kafka or the store.
      - alert: KubetollWorkersBehind
        expr: sum(max by (partition) (kubetoll_kafka_lag_records{job="kubetoll"})) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Workers are {{ $value | humanize }} records behind.
          description: Add workers, up to the number of partitions, before the topic's retention ends.
      - alert: KubetollSourceBehind
        expr: min by (source) (kubetoll_source_lag_seconds{job="kubetoll"}) > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} was last read to its end {{ $value | humanizeDuration }} ago."
          description: Reports lack its newest requests, and no month closes. `kubetoll doctor` gives the cause.
      - alert: KubetollNoWorker
        expr: >-
          sum(rate(kubetoll_requests_accepted_total{job="kubetoll"}[10m])) > 0
          unless sum(rate(kubetoll_requests_stored_total{job="kubetoll"}[10m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Requests are accepted, but none is stored.
          description: They wait in Kafka or the spool. Check the workers and ClickHouse.
      - alert: KubetollRecordsExpired
        expr: sum(increase(kubetoll_kafka_expired_records_total{job="kubetoll"}[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted records before a worker read them.
          description: Import the apiserver's audit log for that time, if one was kept, and lengthen the topic's retention.
      - alert: KubetollEventsRejected
        expr: >-
          sum(increase(kubetoll_events_rejected_total{job="kubetoll"}[1h])) > 0
          or sum(increase(kubetoll_records_rejected_total{job="kubetoll"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Some events or records could not be read.
          description: They are missing from the bill. `kubetoll doctor` gives the reasons.
      - alert: KubetollScrapeFailing
        expr: sum by (cluster, component) (rate(kubetoll_scrapes_total{job="kubetoll", result="failed"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: kubetoll cannot scrape the {{ $labels.component }} of {{ $labels.cluster }}.
          description: Health, the gate and calibrated sizes depend on it. The log names the cause.
      - alert: KubetollNotificationsFailing
        expr: sum by (protocol) (rate(kubetoll_notifications_total{job="kubetoll", result="failed"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.protocol }} target does not accept notifications.
          description: They wait until it does. `kubetoll notify test` names the target and the cause.
      - alert: KubetollCertificateExpiring
        expr: min(kubetoll_certificate_expiry_timestamp_seconds{job="kubetoll"}) - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: The webhook's certificate ends in {{ $value | humanizeDuration }}.
          description: After that the apiserver cannot deliver events.
