# The cases that one live scheduler cannot show. `.ci/alerts` also provokes each alert.
rule_files: [alerts.yaml]
tests:
  - name: one graph of two loses all its schedulers
    interval: 1m
    input_series:
      - { series: 'ontograph_leader{job="a", instance="1"}', values: 1x60 }
      - { series: 'ontograph_leader{job="b", instance="2"}', values: 1x10 stale }
    alert_rule_test:
      - { alertname: OntographNoLeader, eval_time: 12m }
      - alertname: OntographNoLeader
        eval_time: 30m
        exp_alerts:
          - exp_labels: { job: b, severity: critical }
            exp_annotations: { summary: No scheduler leads. }

  - name: nothing was ever scraped
    interval: 1m
    alert_rule_test:
      - alertname: OntographNoLeader
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: No scheduler leads. }

  - name: a failover neither raises an alert nor restarts one
    interval: 1m
    input_series:
      - { series: 'ontograph_leader{job="a", instance="1"}', values: 1x7 stale }
      - { series: 'ontograph_leader{job="a", instance="2"}', values: 0x7 1x30 }
      - { series: 'ontograph_consumer_failing{job="a", instance="1", consumer="Job"}', values: 1x7 stale }
      - { series: 'ontograph_consumer_failing{job="a", instance="2", consumer="Job"}', values: _x8 1x30 }
    alert_rule_test:
      - { alertname: OntographNoLeader, eval_time: 20m }
      - alertname: OntographConsumerFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: { job: a, consumer: Job, severity: warning }
            exp_annotations: { summary: Job fails. }

  - name: a daily rollup does not lag between its runs
    interval: 1m
    input_series:
      - { series: 'ontograph_lag_seconds{job="a", consumer="weekly"}', values: 80000+60x200 }
      - { series: 'ontograph_interval_seconds{job="a", consumer="weekly"}', values: 86400x200 }
    alert_rule_test:
      - { alertname: OntographLagging, eval_time: 110m }
      - alertname: OntographLagging
        eval_time: 130m
        exp_alerts:
          - exp_labels: { job: a, consumer: weekly, severity: critical }
            exp_annotations: { summary: weekly is behind the lake. }

  - name: of two sources that rest, only the busy one is missed
    interval: 1m
    input_series:
      - { series: 'ontograph_source_watermark{job="a", source="busy"}', values: 0+1x120 120x120 }
      - { series: 'ontograph_source_watermark{job="a", source="calm"}', values: 1x60 2x180 }
    alert_rule_test:
      - alertname: OntographSourceSilent
        eval_time: 200m
        exp_alerts:
          - exp_labels: { job: a, source: busy, severity: warning }
            exp_annotations: { summary: busy has had no new row for an hour. }
