# `without (instance, pod)` merges the series of lagline's replicas into one alert, and keeps labels from plugins.
# A lag that lagline cannot read has no series, so its alerts resolve. The last rule group alerts when that happens.
groups:
  - name: kafka-consumers
    rules:
      # Some lag grows old although nothing is wrong: one transaction marker on each partition, or the lag on a topic
      # that the group no longer consumes.
      - record: subscription:lagline_lag_is_harmless
        expr: |
          group by (cluster, consumergroup, topic) (
            lagline_lag_offsets <= on (cluster, topic) group_left max by (cluster, topic) (kafka_topic_partitions)
            or lagline_status{status="abandoned"}
          )

      # One alert covers both statuses, so that a crash loop pages once.
      - alert: KafkaGroupStuck
        expr: max without (instance, pod, status) (lagline_status{status=~"stalled|stopped"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.consumergroup }} has stopped committing on {{ $labels.topic }}, and has unread records."

      - alert: KafkaGroupLosingData
        expr: max without (instance, pod, status) (lagline_status{status="losing-data"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Records of {{ $labels.topic }} were deleted before {{ $labels.consumergroup }} read them."

      # This alert fires when the oldest unread record has used up three quarters of the retention time.
      # A fixed threshold would not suit topics with a short retention.
      - alert: KafkaGroupNearRetention
        expr: |
          min without (instance, pod) (lagline_retention_headroom_seconds < lagline_lag_seconds / 3)
          unless on (cluster, consumergroup, topic) subscription:lagline_lag_is_harmless
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "In {{ $value | humanizeDuration }}, retention may delete records of {{ $labels.topic }} that {{ $labels.consumergroup }} has not read."

      - alert: KafkaGroupFallingBehind
        expr: max without (instance, pod, status) (lagline_status{status="falling-behind"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} reads {{ $labels.topic }} more slowly than records are produced."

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
          summary: "A committed offset of {{ $labels.consumergroup }} on {{ $labels.topic }} moved backwards, or is past the log end offset."

  - name: kafka-cluster
    rules:
      - alert: KafkaBrokerDown
        expr: max without (instance, pod) (lagline_broker_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Broker {{ $labels.id }} does not respond to lagline."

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
          summary: "{{ $labels.topic }} has partitions that reject writes with acks=all: {{ $value }}."

      - alert: KafkaPartitionsUnderReplicated
        expr: sum without (partition) (max without (instance, pod) (kafka_topic_partition_under_replicated_partition)) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topic }} has partitions with a replica out of sync: {{ $value }}."

  - name: lagline
    rules:
      # The part after `or` detects that one of several clusters has lost its lagline.
      - alert: LaglineAbsent
        expr: |
          absent(lagline_up)
          or (group by (cluster) (last_over_time(lagline_up{cluster!=""}[6h])) unless on (cluster) lagline_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No lagline process is scraped, so no alert on lag can fire.

      - alert: LaglineDown
        expr: up{job=~".*lagline.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "lagline at {{ $labels.instance }} cannot be scraped."

      # A pod that cannot be scheduled is not a scrape target, so LaglineDown never fires for it.
      # If that pod is a shard, nothing monitors its groups.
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
          summary: No broker responds to lagline, so no alert on lag can fire.

      # This alert is per process, because no other process can replace a shard.
      # The age metric is absent before the first snapshot, so the expression uses `unless`.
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
