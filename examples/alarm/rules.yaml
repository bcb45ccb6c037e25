# For Prometheus. The scrape job `farm` must copy the Pod's label `member` to its targets.
groups:
  - name: farm
    rules:
      - alert: WorkerDown
        expr: up{job="farm"} == 0
        for: 2m
        labels:
          hearth_unhealthy: "{{ $labels.member }}"
          hearth_converge: farm
        annotations:
          summary: no answer for two minutes
