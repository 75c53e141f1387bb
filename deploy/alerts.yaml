# Example rules for Prometheus. docs/reference/workers.md explains the metrics.
groups:
  - name: rollward
    rules:
      - alert: RollwardHeld
        expr: max by (rollward_cluster, type) (rollward_workflows_waiting{held="true"}) > 0
        for: 5m
        annotations:
          summary: "A {{ $labels.type }} on {{ $labels.rollward_cluster }} is held, and waits for a person."
      - alert: RollwardGateWaiting
        expr: max by (rollward_cluster, type) (rollward_workflows_waiting{waiting_for="approval"}) > 0
        for: 30m
        annotations:
          summary: "A {{ $labels.type }} on {{ $labels.rollward_cluster }} waits for approval. Run: rollward list --waiting approval"
      - alert: RollwardRolledBack
        expr: sum by (rollward_cluster, type) (increase(rollward_workflows_total{outcome="rolled-back"}[15m])) > 0
        annotations:
          summary: "A {{ $labels.type }} on {{ $labels.rollward_cluster }} was rolled back. Run: rollward history --outcome rolled-back --since 1h"
      - alert: RollwardNotRestored
        expr: sum by (rollward_cluster) (increase(rollward_workflows_total{outcome=~"failed|rollback-failed"}[15m])) > 0
        annotations:
          summary: "A workflow on {{ $labels.rollward_cluster }} failed, and the earlier version is not back."
      - alert: RollwardNoWorker
        expr: max by (rollward_cluster) (min without (check) (rollward_check_ok)) == 0 or absent(rollward_check_ok)
        for: 5m
        annotations:
          summary: No worker passes all of its checks.
