# Alerts for a hub that Prometheus scrapes as the job "sluis". docs/operations.md has the scrape config.
groups:
  - name: sluis
    rules:
      - alert: SluisDown
        expr: up{job="sluis"} == 0
        for: 2m
        annotations:
          summary: "{{ $labels.instance }} does not answer"
      - alert: SluisDiskLow
        expr: sluis_disk_free_bytes / sluis_disk_size_bytes < 0.05
        annotations:
          summary: Less than 5% of the disk is free. Writes are refused once it is full
      - alert: SluisJobFailing
        expr: sluis_job_failing == 1
        for: 5m
        annotations:
          summary: "The job {{ $labels.name }} has an error, which `sluis status` shows"
      - alert: SluisJobBehind
        expr: sluis_job_lag_seconds > 900 and on (instance, name) sluis_job_state{state="running"}
        annotations:
          summary: "The job {{ $labels.name }} is over 15 minutes behind"
      - alert: SluisDeadLetters
        expr: increase(sluis_job_dead_letters_total[15m]) > 0
        annotations:
          summary: "The job {{ $labels.name }} has new dead letters"
      - alert: SluisLogsMissed
        expr: increase(sluis_job_missed_total[1h]) > 0
        annotations:
          summary: "Logs expired before the job {{ $labels.name }} read them"
      - alert: SluisLookupStale
        expr: sluis_lookup_failing == 1 and sluis_lookup_age_seconds > 600
        annotations:
          summary: "{{ $labels.lookup }} has not been refreshed for 10 minutes"
      - alert: SluisGroupBehind
        expr: sluis_group_lag_seconds > 900
        annotations:
          summary: "The consumer group {{ $labels.group }} of {{ $labels.logstore }} is over 15 minutes behind"
