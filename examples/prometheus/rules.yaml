# These rules need Prometheus 2.42 or later.
# `without (instance, pod)` merges the series of lagline's replicas into one alert, and keeps labels from plugins.
groups:
  # Each rule in this group reads the ones above it, so keep them together and in order.
  - name: kafka-consumers
    rules:
      # A process that has just started, or just found Kafka again, needs a status window to make up its mind.
      # Keep both times at three times --status.window or more.
      - record: instance:lagline_settling
        expr: |
          group by (cluster, job, instance) (
            lagline_up and on (job, instance) time() - process_start_time_seconds < 15 * 60
            or min_over_time(lagline_up[15m]) == 0
          )

      # A group without series counts as deleted only when every shard has settled and has listed all its groups.
      # A cluster that has had no lagline for 6 hours counts as retired.
      - record: cluster:lagline_may_miss_groups
        expr: |
          group by (cluster) (last_over_time(lagline_up[6h]))
          unless
          count by (cluster) (group by (cluster, shard_index) (
            lagline_shards
            and on (cluster, job, instance) lagline_group_listing_complete == 1
            unless on (cluster, job, instance) instance:lagline_settling
          )) >= max by (cluster) (lagline_shards)

      # A dead service looks like a retired one, unless it was seen at work. This rule reads its own result, so that it
      # remembers a group until the group is deleted. The hour bridges a restart of Prometheus.
      - record: consumergroup:lagline_seen_at_work
        expr: |
          group by (cluster, consumergroup) (
            kafka_consumergroup_members{consumergroup!~"console-consumer-.*"} > 0
            or lagline_consumed_offsets_per_second{consumergroup!~"console-consumer-.*"} > 0
            or last_over_time(consumergroup:lagline_seen_at_work[1h]) and on (cluster, consumergroup) lagline_group_info
            or last_over_time(consumergroup:lagline_seen_at_work[1h]) and on (cluster) cluster:lagline_may_miss_groups
          )

      # The lag that is certain. It is 0 or less if only transaction markers may be waiting. An infinite uncertainty
      # marks a lag that is a lower bound already. Abandoned topics are left out, and so are those that a settling
      # process may yet find abandoned.
      - record: instance:lagline_certain_lag_seconds
        expr: |
          (
            lagline_lag_seconds - (lagline_lag_uncertainty_seconds < +Inf)
            or lagline_lag_seconds unless ignoring (status) lagline_status{status="unknown"}
          )
          unless on (cluster, consumergroup, topic) lagline_status{status="abandoned"}
          unless ignoring (status) (lagline_status{status="unknown"} and on (cluster, job, instance) instance:lagline_settling)

      # The subscriptions whose alerts may resolve. A settled process has found every bad partition that it can read,
      # so its `unknown` holds no alert. A settling process is believed only if it sees that the group has caught up.
      - record: subscription:lagline_judged
        expr: |
          group by (cluster, consumergroup, topic) (
            (
              lagline_status
              unless ignoring (status) lagline_unknown_partitions > 0
              unless on (cluster, job, instance) instance:lagline_settling
            )
            or lagline_status{status="ok"} and ignoring (status) lagline_lag_seconds + lagline_lag_uncertainty_seconds < 60
            or lagline_status{status="abandoned"}
          )

      # Only an alert that is firing is held, so an outage counts toward no `for`.
      - record: alert:lagline_firing
        expr: max without (alertstate) (ALERTS{alertname=~"KafkaGroup.+", alertstate="firing"})

      # An alert is held, with the labels that it has, while its subscription may exist and is not judged. Each alert
      # below ends with its part of this rule, whose value is 1. Its `keep_firing_for` covers a scrape that arrives
      # between the evaluations of two rules.
      - record: alert:lagline_held
        expr: |
          (
            alert:lagline_firing and on (cluster, consumergroup, topic) lagline_status
            or alert:lagline_firing and on (cluster) cluster:lagline_may_miss_groups
            or alert:lagline_firing and on (cluster, consumergroup)
              (lagline_group_info and on (cluster, job, instance) lagline_unknown_groups > 0)
          )
          unless on (cluster, consumergroup, topic) subscription:lagline_judged

      # One alert covers stalled and stopped, so that a crash loop pages once. The count is absent while some partition
      # cannot be read, so the status stands in for it wherever that status must come from a partition with a commit.
      - alert: KafkaGroupStuck
        expr: |
          max without (instance, pod, status) (
            lagline_stuck_partitions > 0
            or lagline_status{status="stopped"}
            or lagline_status{status="stalled"} and ignoring (status) lagline_uncommitted_partitions == 0
          )
          and on (cluster, consumergroup) consumergroup:lagline_seen_at_work
          or on (cluster, consumergroup, topic) alert:lagline_held{alertname="KafkaGroupStuck"}
        for: 2m
        keep_firing_for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.consumergroup }} has stopped committing on {{ $labels.topic }}, and has unread records."

      # This is only a warning, because a sink that flushes each partition by size looks the same.
      - alert: KafkaGroupPartitionNeverCommitted
        expr: |
          max without (instance, pod, status) (
            lagline_status{status="stalled"} and ignoring (status) lagline_stuck_partitions == 0
          )
          and on (cluster, consumergroup) consumergroup:lagline_seen_at_work
          or on (cluster, consumergroup, topic) alert:lagline_held{alertname="KafkaGroupPartitionNeverCommitted"}
        for: 2m
        keep_firing_for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} has never committed on a partition of {{ $labels.topic }} that it holds, and records keep arriving."

      # This is the only alert for a group that was never seen at work. After a day, the group counts as retired.
      - alert: KafkaGroupInactive
        expr: |
          max without (instance, pod, status) (
            lagline_status{status=~"stopped|losing-data", consumergroup!~"console-consumer-.*"}
            and ignoring (status) lagline_lag_seconds < 24 * 60 * 60
          )
          unless on (cluster, consumergroup) consumergroup:lagline_seen_at_work
          or on (cluster, consumergroup, topic) alert:lagline_held{alertname="KafkaGroupInactive"}
        for: 2m
        keep_firing_for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} has unread records on {{ $labels.topic }}, and has not been seen at work."

      - alert: KafkaGroupLosingData
        expr: |
          max without (instance, pod, status) (lagline_status{status="losing-data"})
          and on (cluster, consumergroup) consumergroup:lagline_seen_at_work
          or on (cluster, consumergroup, topic) alert:lagline_held{alertname="KafkaGroupLosingData"}
        for: 1m
        keep_firing_for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Records of {{ $labels.topic }} were deleted before {{ $labels.consumergroup }} read them."

      # This alert fires when the oldest unread record has used up three quarters of its time. A fixed threshold would
      # not suit topics with a short retention. The part of the lag that is not certain counts as headroom.
      - alert: KafkaGroupNearRetention
        expr: |
          min without (instance, pod) (
            lagline_retention_headroom_seconds
            < (instance:lagline_certain_lag_seconds > 0) / 3 - (lagline_lag_seconds - instance:lagline_certain_lag_seconds)
          )
          and on (cluster, consumergroup) consumergroup:lagline_seen_at_work
          or on (cluster, consumergroup, topic) alert:lagline_held{alertname="KafkaGroupNearRetention"}
        for: 2m
        keep_firing_for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ if eq $value 1.0 }}Soon{{ else }}In {{ $value | humanizeDuration }}{{ end }}, retention may delete records of {{ $labels.topic }} that {{ $labels.consumergroup }} has not read."

      - alert: KafkaGroupFallingBehind
        expr: |
          max without (instance, pod, status) (lagline_status{status="falling-behind"})
          and on (cluster, consumergroup) consumergroup:lagline_seen_at_work
          or on (cluster, consumergroup, topic) alert:lagline_held{alertname="KafkaGroupFallingBehind"}
        for: 10m
        keep_firing_for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} reads {{ $labels.topic }} more slowly than records are produced."

      - alert: KafkaGroupFarBehind
        expr: |
          max without (instance, pod) (instance:lagline_certain_lag_seconds) > 15 * 60
          and on (cluster, consumergroup) consumergroup:lagline_seen_at_work
          or on (cluster, consumergroup, topic) alert:lagline_held{alertname="KafkaGroupFarBehind"}
        for: 5m
        keep_firing_for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} is {{ if eq $value 1.0 }}far{{ else }}at least {{ $value | humanizeDuration }}{{ end }} behind on {{ $labels.topic }}."

      - alert: KafkaGroupRewound
        expr: |
          max without (instance, pod, status) (lagline_status{status="rewound"})
          and on (cluster, consumergroup) consumergroup:lagline_seen_at_work
          or on (cluster, consumergroup, topic) alert:lagline_held{alertname="KafkaGroupRewound"}
        for: 1m
        keep_firing_for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A committed offset of {{ $labels.consumergroup }} on {{ $labels.topic }} moved backwards, or is past the log end offset."

      # LaglineLagUnknown covers a status that is unknown because a partition cannot be read.
      - alert: KafkaGroupStatusUnknown
        expr: |
          max without (instance, pod, status) (
            lagline_status{status="unknown"} unless ignoring (status) lagline_unknown_partitions > 0
          )
          unless on (cluster, consumergroup, topic) lagline_status{status!="unknown"}
          and on (cluster, consumergroup) consumergroup:lagline_seen_at_work
          or on (cluster, consumergroup, topic) alert:lagline_held{alertname="KafkaGroupStatusUnknown"}
        for: 15m
        keep_firing_for: 1m
        labels: {severity: warning}
        annotations:
          summary: "lagline cannot tell whether {{ $labels.consumergroup }} keeps up with {{ $labels.topic }}. The group may never have committed, or lagline may need the Read ACL on the topic."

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

      # A pod that cannot be scheduled is not a scrape target, so LaglineDown never fires for it. The other shards say
      # how many there should be, so this alert lasts until the shard is back, or until they run with a lower count.
      - alert: LaglineShardMissing
        expr: |
          max by (cluster) (lagline_shards) - count by (cluster) (group by (cluster, shard_index) (lagline_shards > 1)) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Shards of lagline are missing, so nothing monitors their groups: {{ $value }}."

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
        expr: min without (instance, pod) (lagline_unknown_partitions{consumergroup!~"console-consumer-.*"}) > 0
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
