# promtool test rules examples/prometheus/rules.test.yaml
# consumers.test.yaml tests the alerts on consumer groups.
# Each expectation lists every alert that fires, so each other series in the test is a case that must not alert.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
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

  - name: a shard is missing for as long as it is lost, but not once it is replaced or scaled away
    interval: 1m
    input_series:
      - {series: 'lagline_shards{cluster="lost", instance="a", shard_index="0"}', values: 2x500}
      - {series: 'lagline_shards{cluster="lost", instance="twin", shard_index="0"}', values: 2x500}
      - {series: 'lagline_shards{cluster="lost", instance="b", shard_index="1"}', values: 2x4 stale _x474 2x20}
      - {series: 'lagline_shards{cluster="replaced", instance="c", shard_index="0"}', values: 2x500}
      - {series: 'lagline_shards{cluster="replaced", instance="old", shard_index="1"}', values: 2x4 stale}
      - {series: 'lagline_shards{cluster="replaced", instance="new", shard_index="1"}', values: _x8 2x492}
      - {series: 'lagline_shards{cluster="smaller", instance="d", shard_index="0"}', values: 3x7 2x492}
      - {series: 'lagline_shards{cluster="smaller", instance="e", shard_index="1"}', values: 3x6 2x493}
      - {series: 'lagline_shards{cluster="smaller", instance="f", shard_index="2"}', values: 3x4 stale}
      - {series: 'lagline_shards{cluster="unsharded", instance="g", shard_index="0"}', values: 1x500}
      - {series: 'lagline_shards{cluster="unsharded", instance="h", shard_index="0"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: LaglineShardMissing, eval_time: 14m, exp_alerts: []}
      - alertname: LaglineShardMissing
        eval_time: 15m
        exp_alerts: &lost
          - exp_labels: {severity: warning, cluster: lost}
            exp_annotations: {summary: "Shards of lagline are missing, so nothing monitors their groups: 1."}
      - {alertname: LaglineShardMissing, eval_time: 479m, exp_alerts: *lost}
      - {alertname: LaglineShardMissing, eval_time: 480m, exp_alerts: []}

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
      - {series: 'lagline_unknown_partitions{instance="a", consumergroup="console-consumer-7", topic="orders"}', values: 1x10}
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
