# Alerts on the series of /api/v1/metrics. Each replica of the console gives the same ones, which `max` folds.
groups:
  - name: kubetoll-costs
    rules:
      - alert: KubetollOverBudget
        expr: max by (team, currency) (kubetoll_budget_cost) > max by (team, currency) (kubetoll_budget)
        labels: {severity: warning}
        annotations:
          summary: Team {{ $labels.team }} has passed its budget, with {{ printf "%.2f" $value }} {{ $labels.currency }} this month.
          description: "`kubetoll explain` shows why, and `kubetoll findings` what to change."
      - alert: KubetollBudgetAtRisk
        expr: >-
          max by (team, currency) (kubetoll_budget_forecast) > max by (team, currency) (kubetoll_budget)
          unless max by (team, currency) (kubetoll_budget_cost) > max by (team, currency) (kubetoll_budget)
        for: 6h
        labels: {severity: info}
        annotations:
          summary: Team {{ $labels.team }} is forecast to pass its budget, with {{ printf "%.2f" $value }} {{ $labels.currency }}.
          description: "`kubetoll budgets` shows by how much."
      - alert: KubetollCostWithoutOwner
        expr: >-
          sum by (cluster) (max by (cluster, namespace) (kubetoll_month_cost{team="(unassigned)"}))
          / sum by (cluster) (max by (cluster, team, namespace) (kubetoll_month_cost{team!="(unmetered)"})) > 0.2
          and on (cluster) kubetoll_month_cost{team!~"\\(.*"}
        for: 6h
        labels: {severity: info}
        annotations:
          summary: No team pays for {{ $value | humanizePercentage }} of cluster {{ $labels.cluster }}.
          description: "`kubetoll report --team '(unassigned)' --by namespace` lists what needs an owner."
      - alert: KubetollCostsMissing
        expr: absent(kubetoll_costs_computed_timestamp_seconds)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Prometheus gets no costs from kubetoll, so no budget is watched.
          description: The scrape's token may have expired. Prometheus's page of targets has the answer's status.
