# promtool test rules examples/prometheus/rules.test.yaml
# Each expectation lists every alert that fires, so each other series in the test is a case that must not alert.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: a crash loop that two replicas see is one alert, with the plugins' labels
    interval: 1m
    input_series:
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="stalled", team="pay"}', values: 1 stale 1 stale}
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="stopped", team="pay"}', values: _ 1 stale 1}
      - {series: 'lagline_status{instance="b", consumergroup="billing", topic="orders", status="stopped", team="pay"}', values: _ _ 1 1}
      - {series: 'lagline_status{instance="a", consumergroup="checkout", topic="orders", status="ok"}', values: 1x3}
      - {series: 'lagline_status{instance="a", consumergroup="search", topic="orders", status="abandoned"}', values: 1x3}
    alert_rule_test:
      - {alertname: KafkaGroupStuck, eval_time: 1m, exp_alerts: []}
      - alertname: KafkaGroupStuck
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: billing, topic: orders, team: pay}
            exp_annotations: {summary: "billing has stopped committing on orders, and has unread records."}

  - name: each other bad status has its own alert
    interval: 1m
    input_series:
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="losing-data"}', values: 1x10}
      - {series: 'lagline_status{instance="a", consumergroup="search", topic="orders", status="falling-behind"}', values: 1x10}
      - {series: 'lagline_status{instance="a", consumergroup="burst", topic="orders", status="falling-behind"}', values: 1x5 stale}
      - {series: 'lagline_status{instance="a", consumergroup="reports", topic="orders", status="rewound"}', values: 1x10}
      - {series: 'lagline_status{instance="a", consumergroup="checkout", topic="orders", status="ok"}', values: 1x10}
    alert_rule_test:
      - {alertname: KafkaGroupLosingData, eval_time: 0m, exp_alerts: []}
      - alertname: KafkaGroupLosingData
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: billing, topic: orders}
            exp_annotations: {summary: "Records of orders were deleted before billing read them."}
      - {alertname: KafkaGroupFallingBehind, eval_time: 9m, exp_alerts: []}
      - alertname: KafkaGroupFallingBehind
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: search, topic: orders}
            exp_annotations: {summary: "search reads orders more slowly than records are produced."}
      - {alertname: KafkaGroupRewound, eval_time: 0m, exp_alerts: []}
      - alertname: KafkaGroupRewound
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: reports, topic: orders}
            exp_annotations: {summary: "A committed offset of reports on orders moved backwards, or is past the log end offset."}
      - {alertname: KafkaGroupStuck, eval_time: 10m, exp_alerts: []}

  - name: old records alert, but not old markers or an abandoned topic
    interval: 1m
    input_series:
      - {series: 'kafka_topic_partitions{instance="a", topic="orders"}', values: 4x5}
      - {series: 'kafka_topic_partitions{instance="b", topic="orders"}', values: 4x5}
      - {series: 'lagline_lag_offsets{instance="a", consumergroup="billing", topic="orders"}', values: 5x5}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="billing", topic="orders"}', values: 3000x5}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="billing", topic="orders"}', values: 600x5}
      - {series: 'lagline_lag_offsets{instance="b", consumergroup="billing", topic="orders"}', values: 5x5}
      - {series: 'lagline_lag_seconds{instance="b", consumergroup="billing", topic="orders"}', values: 2990x5}
      - {series: 'lagline_retention_headroom_seconds{instance="b", consumergroup="billing", topic="orders"}', values: 610x5}
      - {series: 'lagline_lag_offsets{instance="a", consumergroup="markers", topic="orders"}', values: 4x5}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="markers", topic="orders"}', values: 3000x5}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="markers", topic="orders"}', values: 600x5}
      - {series: 'lagline_lag_offsets{instance="a", consumergroup="left", topic="orders"}', values: 900x5}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="left", topic="orders"}', values: 3000x5}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="left", topic="orders"}', values: 600x5}
      - {series: 'lagline_lag_offsets{instance="a", consumergroup="short-retention", topic="orders"}', values: 900x5}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="short-retention", topic="orders"}', values: 60x5}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="short-retention", topic="orders"}', values: 540x5}
      - {series: 'lagline_status{instance="a", consumergroup="left", topic="orders", status="abandoned"}', values: 1x5}
    alert_rule_test:
      - {alertname: KafkaGroupFarBehind, eval_time: 4m, exp_alerts: []}
      - alertname: KafkaGroupFarBehind
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: billing, topic: orders}
            exp_annotations: {summary: "billing is 50m 0s behind on orders."}
      - {alertname: KafkaGroupNearRetention, eval_time: 1m, exp_alerts: []}
      - alertname: KafkaGroupNearRetention
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: billing, topic: orders}
            exp_annotations: {summary: "In 10m 0s, retention may delete records of orders that billing has not read."}

  - name: a broker is down only if it responds to no replica of lagline
    interval: 1m
    input_series:
      - {series: 'lagline_broker_up{instance="a", id="1"}', values: 0x5}
      - {series: 'lagline_broker_up{instance="b", id="1"}', values: 0x5}
      - {series: 'lagline_broker_up{instance="a", id="2"}', values: 0x5}
      - {series: 'lagline_broker_up{instance="b", id="2"}', values: 1x5}
    alert_rule_test:
      - {alertname: KafkaBrokerDown, eval_time: 4m, exp_alerts: []}
      - alertname: KafkaBrokerDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, id: "1"}
            exp_annotations: {summary: "Broker 1 does not respond to lagline."}

  - name: partitions count once, however many replicas see them
    interval: 1m
    input_series:
      - {series: 'lagline_topic_offline_partitions{instance="a", topic="orders"}', values: 1x15}
      - {series: 'lagline_topic_offline_partitions{instance="b", topic="orders"}', values: 1x15}
      - {series: 'lagline_topic_offline_partitions{instance="a", topic="audit"}', values: 0x15}
      - {series: 'lagline_topic_under_min_isr_partitions{instance="a", topic="orders"}', values: 2x15}
      - {series: 'lagline_topic_under_min_isr_partitions{instance="b", topic="orders"}', values: 2x15}
      - {series: 'lagline_topic_under_min_isr_partitions{instance="a", topic="audit"}', values: 0x15}
      - {series: 'kafka_topic_partition_under_replicated_partition{instance="a", topic="orders", partition="0"}', values: 1x15}
      - {series: 'kafka_topic_partition_under_replicated_partition{instance="b", topic="orders", partition="0"}', values: 1x15}
      - {series: 'kafka_topic_partition_under_replicated_partition{instance="a", topic="orders", partition="1"}', values: 1x15}
      - {series: 'kafka_topic_partition_under_replicated_partition{instance="a", topic="audit", partition="0"}', values: 0x15}
    alert_rule_test:
      - {alertname: KafkaPartitionsOffline, eval_time: 1m, exp_alerts: []}
      - alertname: KafkaPartitionsOffline
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, topic: orders}
            exp_annotations: {summary: "orders has partitions without a leader: 1."}
      - {alertname: KafkaPartitionsUnderMinIsr, eval_time: 1m, exp_alerts: []}
      - alertname: KafkaPartitionsUnderMinIsr
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, topic: orders}
            exp_annotations: {summary: "orders has partitions that reject writes with acks=all: 2."}
      - {alertname: KafkaPartitionsUnderReplicated, eval_time: 14m, exp_alerts: []}
      - alertname: KafkaPartitionsUnderReplicated
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, topic: orders}
            exp_annotations: {summary: "orders has partitions with a replica out of sync: 2."}

  - name: lagline is absent once its last replica is
    interval: 1m
    input_series:
      - {series: 'lagline_up{instance="a"}', values: 1 stale}
      - {series: 'lagline_up{instance="b"}', values: 1x9 stale}
    alert_rule_test:
      - {alertname: LaglineAbsent, eval_time: 14m, exp_alerts: []}
      - alertname: LaglineAbsent
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No lagline process is scraped, so no alert on lag can fire."}

  - name: one cluster's lagline is absent
    interval: 1m
    input_series:
      - {series: 'lagline_up{instance="a", cluster="staging"}', values: 1 stale}
      - {series: 'lagline_up{instance="b", cluster="production"}', values: 1x6}
    alert_rule_test:
      - {alertname: LaglineAbsent, eval_time: 5m, exp_alerts: []}
      - alertname: LaglineAbsent
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: staging}
            exp_annotations: {summary: "No lagline process is scraped, so no alert on lag can fire."}

  - name: only lagline's own targets are down
    interval: 1m
    input_series:
      - {series: 'up{job="lagline", instance="a"}', values: 0x5}
      - {series: 'up{job="lagline", instance="b"}', values: 1x5}
      - {series: 'up{job="node", instance="c"}', values: 0x5}
    alert_rule_test:
      - {alertname: LaglineDown, eval_time: 4m, exp_alerts: []}
      - alertname: LaglineDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: lagline, instance: a}
            exp_annotations: {summary: "lagline at a cannot be scraped."}

  - name: a target is missing if it disappears, but not if it is replaced
    interval: 1m
    input_series:
      - {series: 'up{job="lagline-shards", instance="a"}', values: 1x80}
      - {series: 'up{job="lagline-shards", instance="b"}', values: 1x64 stale}
      - {series: 'up{job="lagline", instance="c"}', values: 1x80}
      - {series: 'up{job="lagline", instance="old"}', values: 1x64 stale}
      - {series: 'up{job="lagline", instance="new"}', values: _x66 1x14}
    alert_rule_test:
      - {alertname: LaglineTargetMissing, eval_time: 74m, exp_alerts: []}
      - alertname: LaglineTargetMissing
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning, job: lagline-shards}
            exp_annotations: {summary: "lagline-shards has fewer targets than an hour ago."}

  - name: Kafka is unreachable only if no replica reaches it
    interval: 1m
    input_series:
      - {series: 'lagline_up{instance="a"}', values: 0x8}
      - {series: 'lagline_up{instance="b"}', values: 1x4 0x3}
    alert_rule_test:
      - {alertname: LaglineCannotReachKafka, eval_time: 6m, exp_alerts: []}
      - alertname: LaglineCannotReachKafka
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No broker responds to lagline, so no alert on lag can fire."}

  - name: a snapshot is stale if it is old, or there never was one
    interval: 1m
    input_series:
      - {series: 'lagline_up{instance="fresh"}', values: 1x5}
      - {series: 'lagline_snapshot_age_seconds{instance="fresh"}', values: 9x5}
      - {series: 'lagline_up{instance="old"}', values: 1x5}
      - {series: 'lagline_snapshot_age_seconds{instance="old"}', values: 0+60x5}
      - {series: 'lagline_up{instance="never"}', values: 0x5}
    alert_rule_test:
      - {alertname: LaglineSnapshotStale, eval_time: 2m, exp_alerts: []}
      - alertname: LaglineSnapshotStale
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: old}
            exp_annotations: {summary: "lagline at old has no recent snapshot."}
          - exp_labels: {severity: critical, instance: never}
            exp_annotations: {summary: "lagline at never has no recent snapshot."}

  - name: a lag is unknown only if no replica can read it
    interval: 1m
    input_series:
      - {series: 'lagline_unknown_partitions{instance="a", consumergroup="billing", topic="orders"}', values: 1x10}
      - {series: 'lagline_unknown_partitions{instance="b", consumergroup="billing", topic="orders"}', values: 2x10}
      - {series: 'lagline_unknown_partitions{instance="a", consumergroup="search", topic="orders"}', values: 1x10}
      - {series: 'lagline_unknown_partitions{instance="b", consumergroup="search", topic="orders"}', values: 0x10}
    alert_rule_test:
      - {alertname: LaglineLagUnknown, eval_time: 9m, exp_alerts: []}
      - alertname: LaglineLagUnknown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: billing, topic: orders}
            exp_annotations: {summary: "The lag of billing on orders cannot be read."}

  - name: groups are missing if they cannot be listed or read
    interval: 1m
    input_series:
      - {series: 'lagline_group_listing_complete{instance="whole"}', values: 1x10}
      - {series: 'lagline_unknown_groups{instance="whole"}', values: 0x10}
      - {series: 'lagline_group_listing_complete{instance="unlisted"}', values: 0x10}
      - {series: 'lagline_unknown_groups{instance="unlisted"}', values: 0x10}
      - {series: 'lagline_group_listing_complete{instance="unread"}', values: 1x10}
      - {series: 'lagline_unknown_groups{instance="unread"}', values: 3x10}
    alert_rule_test:
      - {alertname: LaglineGroupsMissing, eval_time: 9m, exp_alerts: []}
      - alertname: LaglineGroupsMissing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: unlisted}
            exp_annotations: {summary: "lagline at unlisted cannot list or read every group."}
          - exp_labels: {severity: warning, instance: unread}
            exp_annotations: {summary: "lagline at unread cannot list or read every group."}

  - name: a plugin is down if it fails on any replica
    interval: 1m
    input_series:
      - {series: 'lagline_plugin_up{instance="a", plugin="alert"}', values: 0x5}
      - {series: 'lagline_plugin_up{instance="b", plugin="alert"}', values: 1x5}
      - {series: 'lagline_plugin_up{instance="a", plugin="relabel"}', values: 1x5}
    alert_rule_test:
      - {alertname: LaglinePluginDown, eval_time: 4m, exp_alerts: []}
      - alertname: LaglinePluginDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, plugin: alert}
            exp_annotations: {summary: "The plugin alert is failing."}

  - name: deliveries that keep failing alert, and one failure does not
    interval: 1m
    input_series:
      - {series: 'lagline_alert_delivery_failures_total{instance="a", receiver="webhook"}', values: 0+2x12}
      - {series: 'lagline_alert_delivery_failures_total{instance="a", receiver="slack"}', values: 0 1x11}
      - {series: 'lagline_otlp_failures_total{instance="a", cluster="staging"}', values: 0+6x12}
      - {series: 'lagline_otlp_failures_total{instance="a", cluster="production"}', values: 0 1x11}
    alert_rule_test:
      - {alertname: LaglineAlertsUndelivered, eval_time: 9m, exp_alerts: []}
      - alertname: LaglineAlertsUndelivered
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, receiver: webhook}
            exp_annotations: {summary: "Requests to the alert receiver webhook keep failing."}
      - {alertname: LaglineOtlpFailing, eval_time: 9m, exp_alerts: []}
      - alertname: LaglineOtlpFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: staging}
            exp_annotations: {summary: "OTLP pushes keep failing."}
