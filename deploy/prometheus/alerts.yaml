# Scrape all schedulers of one graph under one `job`. docs/runbook.md explains each alert.
# The rules leave out `instance`, so that an alert goes on through a failover.
groups:
  - name: ontograph
    rules:
      - record: ontograph:source_watermark
        expr: max by (job, source) (ontograph_source_watermark_timestamp_seconds or ontograph_source_watermark)

      - alert: OntographNoLeader
        # A job whose schedulers are all gone has no series, so it is known by its last day.
        expr: >-
          (count by (job) (last_over_time(ontograph_leader[1d])) unless max by (job) (ontograph_leader) == 1)
          or on () absent(ontograph_leader)
        for: 5m
        labels: { severity: critical }
        annotations: { summary: No scheduler leads. }

      - alert: OntographNotReady
        expr: max by (job) (ontograph_ready == 0 and ontograph_leader == 1)
        for: 5m
        labels: { severity: critical }
        annotations: { summary: The leader cannot refresh the graph. }

      - alert: OntographLagging
        expr: max by (job, consumer) (ontograph_lag_seconds - ontograph_interval_seconds) > 15 * 60
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.consumer }} is behind the lake." }

      - alert: OntographConsumerFailing
        expr: max by (job, consumer) (ontograph_consumer_failing) == 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.consumer }} fails." }

      - alert: OntographRemovalHeld
        expr: max by (job, consumer) (ontograph_consumer_held) == 1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.consumer }} would lose more rows than max_removed allows." }

      - alert: OntographLakeSilent
        expr: time() - max by (job) (ontograph_source_watermark_timestamp_seconds) > 30 * 60
        for: 5m
        labels: { severity: critical }
        annotations: { summary: No source has had a new row for half an hour. }

      - alert: OntographSourceSilent
        # Only for a source that is usually busy. Many tables rest for days.
        expr: changes(ontograph:source_watermark[1h]) == 0 and changes(ontograph:source_watermark[1d]) >= 100
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.source }} has had no new row for an hour." }

      - alert: OntographMovesPending
        expr: max by (job) (ontograph_pending_moves) > 0
        for: 15m
        labels: { severity: warning }
        annotations: { summary: Some rows have not followed their namespace. }

      - alert: OntographVerifyDiffers
        expr: max by (job) (ontograph_verify_differences) > 0
        labels: { severity: critical }
        annotations: { summary: The graph differs from the lake. }

      - alert: OntographVerifyOverdue
        expr: >-
          max by (job) (ontograph_schema_version)
          unless time() - max by (job) (ontograph_last_verification_timestamp_seconds) < 7 * 86400
        for: 1d
        labels: { severity: warning }
        annotations: { summary: The graph has not been verified for over a week. }

      - alert: OntographVersionMismatch
        expr: ontograph_ontology_version != on (job) group_left max by (job) (ontograph_schema_version)
        for: 6h
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} has another schema version than the graph." }
