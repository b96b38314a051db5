# `without (instance, pod)` makes one alert of what several replicas see, and keeps the labels that plugins add.
# What lagline cannot read has no series, so its alerts resolve. The rules in the last group say when that happens.
groups:
  - name: kafka-consumers
    rules:
      # Lags that age with nothing wrong: a transaction marker on each partition, or a topic that the group has left.
      - record: subscription:lagline_lag_is_harmless
        expr: |
          group by (cluster, consumergroup, topic) (
            lagline_lag_offsets <= on (cluster, topic) group_left max by (cluster, topic) (kafka_topic_partitions)
            or lagline_status{status="abandoned"}
          )

      # One alert for both statuses, so that a crash loop pages once.
      - alert: KafkaGroupStuck
        expr: max without (instance, pod, status) (lagline_status{status=~"stalled|stopped"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.consumergroup }} has stopped committing on {{ $labels.topic }}, and records wait."

      - alert: KafkaGroupLosingData
        expr: max without (instance, pod, status) (lagline_status{status="losing-data"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Records of {{ $labels.topic }} were deleted before {{ $labels.consumergroup }} read them."

      # Three quarters of the retention time are used up. A fixed time would not fit topics with a short one.
      - alert: KafkaGroupNearRetention
        expr: |
          min without (instance, pod) (lagline_retention_headroom_seconds < lagline_lag_seconds / 3)
          unless on (cluster, consumergroup, topic) subscription:lagline_lag_is_harmless
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "In {{ $value | humanizeDuration }}, {{ $labels.topic }} may drop what {{ $labels.consumergroup }} has not read."

      - alert: KafkaGroupFallingBehind
        expr: max without (instance, pod, status) (lagline_status{status="falling-behind"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} reads {{ $labels.topic }} more slowly than it is written."

      - alert: KafkaGroupFarBehind
        expr: |
          max without (instance, pod) (lagline_lag_seconds) > 15 * 60
          unless on (cluster, consumergroup, topic) subscription:lagline_lag_is_harmless
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} is {{ $value | humanizeDuration }} behind on {{ $labels.topic }}."

      - alert: KafkaGroupRewound
        expr: max without (instance, pod, status) (lagline_status{status="rewound"})
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A commit of {{ $labels.consumergroup }} on {{ $labels.topic }} went back, or lies past the end."

  - name: kafka-cluster
    rules:
      - alert: KafkaBrokerDown
        expr: max without (instance, pod) (lagline_broker_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Broker {{ $labels.id }} does not answer."

      - alert: KafkaPartitionsOffline
        expr: max without (instance, pod) (lagline_topic_offline_partitions) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topic }} has partitions without a leader: {{ $value }}."

      - alert: KafkaPartitionsUnderMinIsr
        expr: max without (instance, pod) (lagline_topic_under_min_isr_partitions) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topic }} has partitions that refuse acks=all: {{ $value }}."

      - alert: KafkaPartitionsUnderReplicated
        expr: sum without (partition) (max without (instance, pod) (kafka_topic_partition_under_replicated_partition)) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topic }} has partitions with a replica out of sync: {{ $value }}."

  - name: lagline
    rules:
      # The second half is for one cluster's lagline among several.
      - alert: LaglineAbsent
        expr: |
          absent(lagline_up)
          or (group by (cluster) (last_over_time(lagline_up{cluster!=""}[6h])) unless on (cluster) lagline_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No lagline is scraped, so no alert on lag can fire.

      - alert: LaglineDown
        expr: up{job=~".*lagline.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "lagline at {{ $labels.instance }} cannot be scraped."

      # A pod that cannot be scheduled is no target, so it is never down. If it is a shard, its groups go unwatched.
      - alert: LaglineTargetMissing
        expr: |
          count without (instance, pod) (up{job=~".*lagline.*"})
          < count without (instance, pod) (up{job=~".*lagline.*"} offset 1h)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has fewer targets than an hour ago."

      - alert: LaglineCannotReachKafka
        expr: max without (instance, pod) (lagline_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No broker answers lagline, so no alert on lag can fire.

      # For each process, since no other stands in for a shard. There is no age before the first snapshot.
      - alert: LaglineSnapshotStale
        expr: lagline_up unless lagline_snapshot_age_seconds < 120
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "lagline at {{ $labels.instance }} has no recent snapshot."

      - alert: LaglineLagUnknown
        expr: min without (instance, pod) (lagline_unknown_partitions) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The lag of {{ $labels.consumergroup }} on {{ $labels.topic }} cannot be read."

      - alert: LaglineGroupsMissing
        expr: lagline_group_listing_complete == 0 or lagline_unknown_groups > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "lagline at {{ $labels.instance }} cannot list or read every group."

      - alert: LaglinePluginDown
        expr: min without (instance, pod) (lagline_plugin_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The plugin {{ $labels.plugin }} is failing."

      - alert: LaglineAlertsUndelivered
        expr: max without (instance, pod) (rate(lagline_alert_delivery_failures_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Requests to the alert receiver {{ $labels.receiver }} keep failing."

      - alert: LaglineOtlpFailing
        expr: max without (instance, pod) (rate(lagline_otlp_failures_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: OTLP pushes keep failing.
