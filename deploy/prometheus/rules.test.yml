# promtool test rules deploy/prometheus/rules.test.yml
# In each test one series is sick and a like one is well.
rule_files: [rules.yml]
tests:
  - name: every service vanishes
    interval: 1m
    input_series:
      - { series: 'yardwatch_ready{job="yardwatch",service="reid"}', values: 1x5 stale }
    alert_rule_test:
      - { eval_time: 5m, alertname: YardwatchUnseen }
      - eval_time: 9m
        alertname: YardwatchUnseen
        exp_alerts:
          - exp_labels: { job: yardwatch, severity: critical }
            exp_annotations: { summary: No Yardwatch service can be scraped }

  - name: a service is down once its last replica is unready or gone
    interval: 1m
    input_series:
      - { series: 'yardwatch_ready{job="yardwatch",service="detection",instance="a"}', values: 0x90 }
      - { series: 'yardwatch_ready{job="yardwatch",service="detection",instance="b"}', values: 1x90 }
      - { series: 'yardwatch_ready{job="yardwatch",service="tracking",instance="c"}', values: 1x5 0x2 1x90 }
      - { series: 'yardwatch_ready{job="yardwatch",service="alerting",instance="d"}', values: 1x20 stale }
      - { series: 'up{job="yardwatch",service="triton",instance="e"}', values: 1x20 0x70 }
    alert_rule_test:
      - { eval_time: 5m, alertname: YardwatchServiceDown }
      - eval_time: 8m
        alertname: YardwatchServiceDown
        exp_alerts:
          - exp_labels: { job: yardwatch, service: tracking, severity: critical }
            exp_annotations: { summary: "No replica of tracking works, so hazards go unreported" }
      - eval_time: 80m
        alertname: YardwatchServiceDown
        exp_alerts:
          - exp_labels: { job: yardwatch, service: alerting, severity: critical }
            exp_annotations: { summary: "No replica of alerting works, so hazards go unreported" }
      - { eval_time: 8m, alertname: YardwatchReplicaDown }
      - eval_time: 40m
        alertname: YardwatchReplicaDown
        exp_alerts:
          - exp_labels: { job: yardwatch, service: detection, instance: a, severity: warning }
            exp_annotations: { summary: The replica a of detection does not work }
          - exp_labels: { job: yardwatch, service: triton, instance: e, severity: warning }
            exp_annotations: { summary: The replica e of triton does not work }

  - name: a lasting outage, and not a restart
    interval: 15s
    input_series:
      - { series: 'yardwatch_outages_total{job="yardwatch",dependency="Triton"}', values: 0+15x40 }
      - { series: 'yardwatch_outages_total{job="yardwatch",dependency="Kafka"}', values: 0+15x4 60x36 }
    alert_rule_test:
      - eval_time: 7m
        alertname: YardwatchDependencyFailing
        exp_alerts:
          - exp_labels: { job: yardwatch, dependency: Triton, severity: warning }
            exp_annotations: { summary: "Calls keep failing: Triton" }

  - name: a dead receiver, and not a busy one
    interval: 1m
    input_series:
      - { series: 'yardwatch_undelivered_alerts{job="yardwatch",receiver="webhooks.pager"}', values: 0 3x20 }
      - { series: 'yardwatch_undelivered_alerts{job="yardwatch",receiver="mqtt.plant"}', values: 2x5 0 1x15 }
    alert_rule_test:
      - eval_time: 12m
        alertname: YardwatchAlertsUndelivered
        exp_alerts:
          - exp_labels: { job: yardwatch, receiver: webhooks.pager, severity: critical }
            exp_annotations: { summary: 3 alerts have not reached webhooks.pager }

  - name: a silent camera
    interval: 1m
    input_series:
      - { series: 'yardwatch_frame_age_seconds{job="yardwatch",camera="gate"}', values: 0+60x9 }
      - { series: 'yardwatch_frame_age_seconds{job="yardwatch",camera="deck"}', values: 0.1x9 }
    alert_rule_test:
      - eval_time: 4m
        alertname: YardwatchCameraSilent
        exp_alerts:
          - exp_labels: { job: yardwatch, camera: gate, severity: warning }
            exp_annotations: { summary: The camera gate sends no frames }

  - name: too little detection
    interval: 1m
    input_series:
      - { series: 'yardwatch_produced_total{job="yardwatch",service="ingest",topic="frames"}', values: 0+600x40 }
      - { series: 'yardwatch_shed_frames_total{job="yardwatch",service="detection"}', values: 0+150x40 }
      - { series: 'yardwatch_shed_frames_total{job="yardwatch",service="ingest"}', values: 0+6x40 }
      - { series: 'yardwatch_lag_messages{job="yardwatch",service="detection"}', values: 1500x40 }
      - { series: 'yardwatch_lag_messages{job="yardwatch",service="tracking"}', values: 20x40 }
      - { series: 'yardwatch_latency_seconds_bucket{job="yardwatch",le="3"}', values: 0+60x20 1200+30x20 }
      - { series: 'yardwatch_latency_seconds_bucket{job="yardwatch",le="10"}', values: 0+60x41 }
      - { series: 'yardwatch_latency_seconds_bucket{job="yardwatch",le="+Inf"}', values: 0+60x41 }
    alert_rule_test:
      - eval_time: 15m
        alertname: YardwatchSheddingFrames
        exp_alerts:
          - exp_labels: { job: yardwatch, service: detection, severity: warning }
            exp_annotations: { summary: detection sheds 25% of the frames }
      - eval_time: 15m
        alertname: YardwatchLagging
        exp_alerts:
          - exp_labels: { job: yardwatch, service: detection, severity: warning }
            exp_annotations: { summary: 1500 messages wait for detection }
      - { eval_time: 20m, alertname: YardwatchSlow }
      - eval_time: 38m
        alertname: YardwatchSlow
        exp_alerts:
          - exp_labels: { job: yardwatch, severity: warning }
            exp_annotations: { summary: One frame in twenty takes over 3 s from capture to verdict }

  - name: the very first dead letter, and a later one
    interval: 1m
    input_series:
      - { series: 'yardwatch_dead_letters_total{job="yardwatch",service="detection",topic="frames"}', values: _x5 1x40 2x9 }
    alert_rule_test:
      - eval_time: 7m
        alertname: YardwatchDeadLetters
        exp_alerts: &letters
          - exp_labels: { job: yardwatch, service: detection, topic: frames, severity: warning }
            exp_annotations: { summary: detection gave up on messages of frames }
      - { eval_time: 30m, alertname: YardwatchDeadLetters }
      - { eval_time: 50m, alertname: YardwatchDeadLetters, exp_alerts: *letters }

  - name: a refused site file
    interval: 1m
    input_series:
      - { series: 'yardwatch_site_file_valid{job="yardwatch",service="detection"}', values: 1x3 0x5 }
      - { series: 'yardwatch_site_file_valid{job="yardwatch",service="tracking"}', values: 1x9 }
    alert_rule_test:
      - { eval_time: 3m, alertname: YardwatchSiteFileRefused }
      - eval_time: 6m
        alertname: YardwatchSiteFileRefused
        exp_alerts:
          - exp_labels: { job: yardwatch, severity: critical }
            exp_annotations: { summary: The changed site file is refused; a replica that restarts will not come back }

  - name: unknown heads on a busy camera, and not a few on a quiet one
    interval: 1m
    input_series:
      - { series: 'yardwatch_heads_total{job="yardwatch",camera="far",verdict="unknown"}', values: 0+90x90 }
      - { series: 'yardwatch_heads_total{job="yardwatch",camera="far",verdict="helmet"}', values: 0+30x90 }
      - { series: 'yardwatch_heads_total{job="yardwatch",camera="near",verdict="unknown"}', values: 0+30x90 }
      - { series: 'yardwatch_heads_total{job="yardwatch",camera="near",verdict="helmet"}', values: 0+90x90 }
      - { series: 'yardwatch_heads_total{job="yardwatch",camera="quiet",verdict="unknown"}', values: 0+1x90 }
    alert_rule_test:
      - eval_time: 80m
        alertname: YardwatchHeadsUnknown
        exp_alerts:
          - exp_labels: { job: yardwatch, camera: far, severity: info }
            exp_annotations: { summary: 75% of the heads on far cannot be judged }
