# Each target needs the label `service`. The chart puts its release's own name in place of the job's.
# docs/operating.md says what to do about each rule.
groups:
  - name: yardwatch
    rules:
      - alert: YardwatchUnseen
        expr: absent(yardwatch_ready{job="yardwatch"})
        for: 2m
        labels: { severity: critical }
        annotations: { summary: No Yardwatch service can be scraped }

      - alert: YardwatchServiceDown
        # The second half keeps it firing for a service whose replicas have all vanished.
        expr: |
          (
            max by (job, service) (yardwatch_ready{job="yardwatch",service!="reid"})
            or 0 * max by (job, service) (max_over_time(yardwatch_ready{job="yardwatch",service!="reid"}[1d]))
          ) == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "No replica of {{ $labels.service }} works, so hazards go unreported" }

      - alert: YardwatchReplicaDown
        expr: yardwatch_ready{job="yardwatch"} == 0 or up{job="yardwatch"} == 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "The replica {{ $labels.instance }} of {{ $labels.service }} does not work" }

      - alert: YardwatchDependencyFailing
        expr: sum by (job, dependency) (rate(yardwatch_outages_total{job="yardwatch"}[1m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Calls keep failing: {{ $labels.dependency }}" }

      - alert: YardwatchAlertsUndelivered
        expr: max by (job, receiver) (yardwatch_undelivered_alerts{job="yardwatch"}) > 0
        for: 10m
        labels: { severity: critical }
        annotations: { summary: "{{ $value }} alerts have not reached {{ $labels.receiver }}" }

      - alert: YardwatchCameraSilent
        expr: min by (job, camera) (yardwatch_frame_age_seconds{job="yardwatch"}) > 60
        for: 1m
        labels: { severity: warning }
        annotations: { summary: "The camera {{ $labels.camera }} sends no frames" }

      - alert: YardwatchSheddingFrames
        expr: |
          sum by (job, service) (rate(yardwatch_shed_frames_total{job="yardwatch"}[5m]))
          / on (job) group_left
          sum by (job) (rate(yardwatch_produced_total{job="yardwatch",topic="frames"}[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.service }} sheds {{ $value | humanizePercentage }} of the frames" }

      - alert: YardwatchLagging
        expr: sum by (job, service) (yardwatch_lag_messages{job="yardwatch"}) > 1000
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} messages wait for {{ $labels.service }}" }

      - alert: YardwatchSlow
        expr: histogram_quantile(0.95, sum by (job, le) (rate(yardwatch_latency_seconds_bucket{job="yardwatch"}[5m]))) > 3
        for: 10m
        labels: { severity: warning }
        annotations: { summary: One frame in twenty takes over 3 s from capture to verdict }

      - alert: YardwatchDeadLetters
        # A counter appears with its first letter, which `increase` cannot see.
        expr: |
          sum by (job, service, topic) (
            increase(yardwatch_dead_letters_total{job="yardwatch"}[15m]) > 0
            or (yardwatch_dead_letters_total{job="yardwatch"} unless yardwatch_dead_letters_total{job="yardwatch"} offset 15m)
          )
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.service }} gave up on messages of {{ $labels.topic }}" }

      - alert: YardwatchSiteFileRefused
        expr: min by (job) (yardwatch_site_file_valid{job="yardwatch"}) == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: The changed site file is refused; a replica that restarts will not come back }

      - alert: YardwatchHeadsUnknown
        expr: |
          sum by (job, camera) (increase(yardwatch_heads_total{job="yardwatch",verdict="unknown"}[1h]))
          / (sum by (job, camera) (increase(yardwatch_heads_total{job="yardwatch"}[1h])) > 300) > 0.5
        for: 1h
        labels: { severity: info }
        annotations: { summary: "{{ $value | humanizePercentage }} of the heads on {{ $labels.camera }} cannot be judged" }
