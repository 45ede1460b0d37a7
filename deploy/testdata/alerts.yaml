# For `promtool test rules`: a healthy installation raises nothing, and a broken one everything.
rule_files: [../helm/kubetoll/files/kubetoll.rules.yaml]
evaluation_interval: 1m
tests:
  - name: healthy
    interval: 1m
    input_series:
      - {series: 'kubetoll_certificate_expiry_timestamp_seconds{job="kubetoll"}', values: 31536000x30}
      - {series: 'kubetoll_webhook_responses_total{job="kubetoll", code="200"}', values: 0+10x30}
      - {series: 'kubetoll_webhook_responses_total{job="kubetoll", code="401"}', values: 3x30}
      - {series: 'kubetoll_last_accepted_timestamp_seconds{job="kubetoll", cluster="prod", pod="a"}', values: 0+60x30}
      - {series: 'kubetoll_last_accepted_timestamp_seconds{job="kubetoll", cluster="prod", pod="idle"}', values: 0x30}
      - {series: 'kubetoll_requests_accepted_total{job="kubetoll", cluster="prod"}', values: 0+900x30}
      - {series: 'kubetoll_requests_stored_total{job="kubetoll", cluster="prod"}', values: 0+900x30}
      - {series: 'kubetoll_spool_bytes{job="kubetoll"}', values: 10x30}
      - {series: 'kubetoll_spool_limit_bytes{job="kubetoll"}', values: 100x30}
      - {series: 'kubetoll_kafka_lag_records{job="kubetoll", partition="0"}', values: 5x30}
      - {series: 'kubetoll_source_lag_seconds{job="kubetoll", source="s3://audit"}', values: 60x30}
      - {series: 'kubetoll_scrapes_total{job="kubetoll", result="ok"}', values: 0+4x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: broken
    interval: 1m
    input_series:
      - {series: 'kubetoll_certificate_expiry_timestamp_seconds{job="kubetoll"}', values: 86400x30}
      - {series: 'kubetoll_webhook_responses_total{job="kubetoll", code="503"}', values: 0+10x30}
      - {series: 'kubetoll_last_accepted_timestamp_seconds{job="kubetoll", cluster="staging"}', values: 0x30}
      - {series: 'kubetoll_requests_accepted_total{job="kubetoll", cluster="prod"}', values: 0+900x30}
      - {series: 'kubetoll_write_failures_total{job="kubetoll", to="kafka"}', values: 0+1x30}
      - {series: 'kubetoll_spool_bytes{job="kubetoll"}', values: 90x30}
      - {series: 'kubetoll_spool_limit_bytes{job="kubetoll"}', values: 100x30}
      - {series: 'kubetoll_kafka_lag_records{job="kubetoll", partition="0"}', values: 5000x30}
      - {series: 'kubetoll_source_lag_seconds{job="kubetoll", source="s3://audit"}', values: 900+60x30}
      - {series: 'kubetoll_kafka_expired_records_total{job="kubetoll"}', values: 0x10 7x19}
      - {series: 'kubetoll_events_rejected_total{job="kubetoll"}', values: 0x30}
      - {series: 'kubetoll_records_rejected_total{job="kubetoll"}', values: 0x10 1x19}
      - {series: 'kubetoll_scrapes_total{job="kubetoll", result="failed"}', values: 0+4x30}
      - {series: 'kubetoll_notifications_total{job="kubetoll", result="failed"}', values: 0+1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KubetollCertificateExpiring"}', value: 1}
          - {labels: '{alertname="KubetollClusterSilent"}', value: 1}
          - {labels: '{alertname="KubetollEventsRejected"}', value: 1}
          - {labels: '{alertname="KubetollNoWorker"}', value: 1}
          - {labels: '{alertname="KubetollNotificationsFailing"}', value: 1}
          - {labels: '{alertname="KubetollRecordsExpired"}', value: 1}
          - {labels: '{alertname="KubetollRefusingEvents"}', value: 1}
          - {labels: '{alertname="KubetollScrapeFailing"}', value: 1}
          - {labels: '{alertname="KubetollSourceBehind"}', value: 1}
          - {labels: '{alertname="KubetollSpoolFilling"}', value: 1}
          - {labels: '{alertname="KubetollWorkersBehind"}', value: 1}
          - {labels: '{alertname="KubetollWritesFailing"}', value: 1}

  - name: only sources
    interval: 1m
    input_series:
      - {series: 'kubetoll_source_lag_seconds{job="kubetoll", source="s3://audit"}', values: 60x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: gone
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: [{labels: '{alertname="KubetollNoReceiver"}', value: 1}]
