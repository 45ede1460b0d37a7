# The objectives of `kubetoll health`, at their default thresholds, as Prometheus alerts.
# The label `objective` is the threshold's key in kubetoll's configuration.
# Where a rule needs a job, it has the name that kube-prometheus gives it.
groups:
  - name: kubetoll.etcd
    rules:
      - alert: EtcdWritesSlow
        expr: histogram_quantile(0.99, sum by (cluster, le) (rate(etcd_disk_wal_fsync_duration_seconds_bucket[5m]))) >= 0.01
        for: 5m
        labels: {severity: warning, objective: etcd_write_p99_seconds}
        annotations: {summary: "etcd's WAL fsync p99 is {{ $value | humanizeDuration }}."}
      - alert: EtcdLeaderChanged
        expr: max by (cluster) (increase(etcd_server_leader_changes_seen_total[1h])) >= 1
        labels: {severity: warning, objective: etcd_leader_changes_per_hour}
        annotations: {summary: "etcd's leader changed within the last hour."}
      - alert: EtcdDatabaseLarge
        expr: max by (cluster) (etcd_mvcc_db_total_size_in_bytes) >= 8e9
        for: 5m
        labels: {severity: critical, objective: etcd_database_bytes}
        annotations: {summary: "etcd's database takes {{ $value | humanize }}B."}
  - name: kubetoll.apiserver
    rules:
      - alert: APIServerSlow
        expr: |
          histogram_quantile(0.99, sum by (cluster, le) (
            rate(apiserver_request_duration_seconds_bucket{job="apiserver", verb!~"WATCH|CONNECT"}[5m]))) >= 1
        for: 5m
        labels: {severity: warning, objective: apiserver_p99_seconds}
        annotations: {summary: "The apiserver's p99 is {{ $value | humanizeDuration }}. `kubetoll health` shows who loads it."}
      - alert: APIServerFailing
        expr: |
          100 * sum by (cluster) (rate(apiserver_request_total{job="apiserver", code=~"5.."}[5m]))
            / sum by (cluster) (rate(apiserver_request_total{job="apiserver"}[5m])) >= 0.1
        for: 5m
        labels: {severity: critical, objective: apiserver_error_percent}
        annotations: {summary: "{{ $value | printf \"%.2f\" }}% of the apiserver's answers are 5xx."}
      - alert: APIServerThrottling
        expr: |
          100 * sum by (cluster) (rate(apiserver_request_total{job="apiserver", code="429", subresource!="eviction"}[5m]))
            / sum by (cluster) (rate(apiserver_request_total{job="apiserver"}[5m])) >= 1
        for: 5m
        labels: {severity: warning, objective: apiserver_throttled_percent}
        annotations: {summary: "{{ $value | printf \"%.1f\" }}% of the apiserver's answers are 429. `kubetoll top` shows the cause."}
      - alert: APIServerAtCapacity
        expr: sum by (cluster) (rate(apiserver_request_total{job="apiserver"}[5m])) >= 5000
        for: 5m
        labels: {severity: info, objective: apiserver_requests_per_second}
        annotations: {summary: "The apiserver answers {{ $value | humanize }} requests a second."}
  - name: kubetoll.scheduler
    rules:
      - alert: SchedulerSlow
        expr: histogram_quantile(0.99, sum by (cluster, le) (rate(scheduler_scheduling_attempt_duration_seconds_bucket[5m]))) >= 5
        for: 5m
        labels: {severity: warning, objective: scheduler_p99_seconds}
        annotations: {summary: "The p99 of a scheduling attempt is {{ $value | humanizeDuration }}."}
      - alert: SchedulerBacklog
        expr: max by (cluster) (sum by (cluster, instance) (scheduler_pending_pods{queue!="gated"})) >= 100
        for: 5m
        labels: {severity: warning, objective: scheduler_pending_pods}
        annotations: {summary: "{{ $value }} pods wait to be scheduled."}
      - alert: SchedulerFailing
        expr: |
          100 * sum by (cluster) (rate(scheduler_schedule_attempts_total{result=~"error|unschedulable"}[5m]))
            / sum by (cluster) (rate(scheduler_schedule_attempts_total[5m])) >= 1
        for: 5m
        labels: {severity: warning, objective: scheduler_failure_percent}
        annotations: {summary: "{{ $value | printf \"%.1f\" }}% of scheduling attempts fail."}
  - name: kubetoll.controller-manager
    rules:
      - record: cluster_le:kubetoll_reconciles:rate5m
        expr: sum by (cluster, le) (rate(workqueue_work_duration_seconds_bucket{job="kube-controller-manager"}[5m]))
      # The last bucket ends at 10 s. Beyond it, this takes the least that those reconciles can have lasted on average.
      - alert: ControllersSlow
        expr: |
          (
            sum by (cluster) (rate(workqueue_work_duration_seconds_sum{job="kube-controller-manager"}[5m]))
              - 10 * sum by (cluster) (cluster_le:kubetoll_reconciles:rate5m{le=~"10|10.0"})
              + 9 * sum by (cluster) (cluster_le:kubetoll_reconciles:rate5m{le=~"1|1.0"})
              + 0.9 * sum by (cluster) (cluster_le:kubetoll_reconciles:rate5m{le="0.1"})
          ) / (
            sum by (cluster) (cluster_le:kubetoll_reconciles:rate5m{le="+Inf"})
              - sum by (cluster) (cluster_le:kubetoll_reconciles:rate5m{le=~"10|10.0"})
          ) >= 30
          and histogram_quantile(0.99, cluster_le:kubetoll_reconciles:rate5m) >= 10
        for: 5m
        labels: {severity: warning, objective: controller_reconcile_p99_seconds}
        annotations: {summary: "The slowest reconciles take at least {{ $value | humanizeDuration }}."}
      - alert: ControllerQueueDeep
        expr: max by (cluster, name) (workqueue_depth{job="kube-controller-manager"}) >= 50
        for: 5m
        labels: {severity: warning, objective: controller_queue_depth}
        annotations: {summary: "The {{ $labels.name }} queue holds {{ $value }} items."}
      - alert: ControllerErrorLoops
        expr: |
          count by (cluster) (
            (sum by (cluster, name) (increase(workqueue_retries_total{job="kube-controller-manager"}[5m])) >= 10)
              >= 0.5 * sum by (cluster, name) (increase(workqueue_work_duration_seconds_count{job="kube-controller-manager"}[5m]))
          ) >= 5
        for: 5m
        labels: {severity: warning, objective: controller_error_loops}
        annotations: {summary: "{{ $value }} controllers spend most of their work on retries."}
