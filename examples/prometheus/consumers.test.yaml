# promtool test rules examples/prometheus/consumers.test.yaml
# Each expectation lists every alert that fires, so each other series in the test is a case that must not alert.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: a crash loop that two replicas see is one alert, with the plugins' labels
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="billing"}', values: 1 0 1 0}
      - {series: 'lagline_group_info{instance="a", consumergroup="billing"}', values: 1x3}
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="stalled", team="pay"}', values: 1 stale 1 stale}
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="stopped", team="pay"}', values: _ 1 stale 1}
      - {series: 'lagline_stuck_partitions{instance="a", consumergroup="billing", topic="orders", team="pay"}', values: 1x3}
      - {series: 'lagline_status{instance="b", consumergroup="billing", topic="orders", status="stopped", team="pay"}', values: _ _ 1 1}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="checkout"}', values: 1x3}
      - {series: 'lagline_status{instance="a", consumergroup="checkout", topic="orders", status="ok"}', values: 1x3}
      - {series: 'lagline_stuck_partitions{instance="a", consumergroup="checkout", topic="orders"}', values: 0x3}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="search"}', values: 1x3}
      - {series: 'lagline_status{instance="a", consumergroup="search", topic="orders", status="abandoned"}', values: 1x3}
    alert_rule_test:
      - {alertname: KafkaGroupStuck, eval_time: 1m, exp_alerts: []}
      - alertname: KafkaGroupStuck
        eval_time: 2m
        exp_alerts: &billing
          - exp_labels: {severity: critical, consumergroup: billing, topic: orders, team: pay}
            exp_annotations: {summary: "billing has stopped committing on orders, and has unread records."}

  - name: a stuck partition pages only if it has a commit
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="sink"}', values: 1x2}
      - {series: 'lagline_status{instance="a", consumergroup="sink", topic="orders", status="stalled"}', values: 1x2}
      - {series: 'lagline_stuck_partitions{instance="a", consumergroup="sink", topic="orders"}', values: 0x2}
      - {series: 'lagline_uncommitted_partitions{instance="a", consumergroup="sink", topic="orders"}', values: 1x2}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="both"}', values: 1x2}
      - {series: 'lagline_status{instance="a", consumergroup="both", topic="orders", status="stalled"}', values: 1x2}
      - {series: 'lagline_stuck_partitions{instance="a", consumergroup="both", topic="orders"}', values: 1x2}
      - {series: 'lagline_uncommitted_partitions{instance="a", consumergroup="both", topic="orders"}', values: 1x2}
      # A worse status on another partition hides this stuck one.
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="hidden"}', values: 1x2}
      - {series: 'lagline_status{instance="a", consumergroup="hidden", topic="orders", status="rewound"}', values: 1x2}
      - {series: 'lagline_stuck_partitions{instance="a", consumergroup="hidden", topic="orders"}', values: 1x2}
      # These two have a partition that cannot be read, and so no count of stuck partitions.
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="unread"}', values: 1x2}
      - {series: 'lagline_status{instance="a", consumergroup="unread", topic="orders", status="stalled"}', values: 1x2}
      - {series: 'lagline_uncommitted_partitions{instance="a", consumergroup="unread", topic="orders"}', values: 0x2}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="unread-sink"}', values: 1x2}
      - {series: 'lagline_status{instance="a", consumergroup="unread-sink", topic="orders", status="stalled"}', values: 1x2}
      - {series: 'lagline_uncommitted_partitions{instance="a", consumergroup="unread-sink", topic="orders"}', values: 1x2}
    alert_rule_test:
      - alertname: KafkaGroupStuck
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: both, topic: orders}
            exp_annotations: {summary: "both has stopped committing on orders, and has unread records."}
          - exp_labels: {severity: critical, consumergroup: hidden, topic: orders}
            exp_annotations: {summary: "hidden has stopped committing on orders, and has unread records."}
          - exp_labels: {severity: critical, consumergroup: unread, topic: orders}
            exp_annotations: {summary: "unread has stopped committing on orders, and has unread records."}
      - {alertname: KafkaGroupPartitionNeverCommitted, eval_time: 1m, exp_alerts: []}
      - alertname: KafkaGroupPartitionNeverCommitted
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: sink, topic: orders}
            exp_annotations: {summary: "sink has never committed on a partition of orders that it holds, and records keep arriving."}

  - name: each other bad status has its own alert
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="billing"}', values: 1x10}
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="losing-data"}', values: 1x10}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="search"}', values: 1x10}
      - {series: 'lagline_status{instance="a", consumergroup="search", topic="orders", status="falling-behind"}', values: 1x10}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="burst"}', values: 1x10}
      - {series: 'lagline_status{instance="a", consumergroup="burst", topic="orders", status="falling-behind"}', values: 1x5 stale}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="reports"}', values: 1x10}
      - {series: 'lagline_status{instance="a", consumergroup="reports", topic="orders", status="rewound"}', values: 1x10}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="checkout"}', values: 1x10}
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

  - name: a group that was never seen at work gets one warning, until its oldest unread record is a day old
    interval: 1m
    input_series:
      - &up {series: 'lagline_up{instance="a"}', values: 1x200}
      - &started {series: 'process_start_time_seconds{instance="a"}', values: -3600x200}
      - &unsharded {series: 'lagline_shards{instance="a", shard_index="0"}', values: 1x200}
      - &listed {series: 'lagline_group_listing_complete{instance="a"}', values: 1x200}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="nightly"}', values: 0x20}
      - {series: 'lagline_status{instance="a", consumergroup="nightly", topic="orders", status="stopped"}', values: 1x20}
      - {series: 'lagline_stuck_partitions{instance="a", consumergroup="nightly", topic="orders"}', values: 1x20}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="nightly", topic="orders"}', values: 85800+60x20}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="nightly", topic="orders"}', values: 0x20}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="nightly", topic="orders"}', values: 600x20}
      - {series: 'lagline_status{instance="a", consumergroup="retired", topic="orders", status="losing-data"}', values: 1x20}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="retired", topic="orders"}', values: 604800x20}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="retired", topic="orders"}', values: 0x20}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="retired", topic="orders"}', values: 0x20}
      - {series: 'lagline_status{instance="a", consumergroup="short-retention", topic="orders", status="losing-data"}', values: 1x20}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="short-retention", topic="orders"}', values: 3600x20}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="short-retention", topic="orders"}', values: 0x20}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="short-retention", topic="orders"}', values: 0x20}
    alert_rule_test:
      - {alertname: KafkaGroupInactive, eval_time: 1m, exp_alerts: []}
      - alertname: KafkaGroupInactive
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: nightly, topic: orders}
            exp_annotations: {summary: "nightly has unread records on orders, and has not been seen at work."}
          - exp_labels: {severity: warning, consumergroup: short-retention, topic: orders}
            exp_annotations: {summary: "short-retention has unread records on orders, and has not been seen at work."}
      - alertname: KafkaGroupInactive
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: short-retention, topic: orders}
            exp_annotations: {summary: "short-retention has unread records on orders, and has not been seen at work."}
      - {alertname: KafkaGroupStuck, eval_time: 9m, exp_alerts: []}
      - {alertname: KafkaGroupLosingData, eval_time: 9m, exp_alerts: []}
      - {alertname: KafkaGroupNearRetention, eval_time: 9m, exp_alerts: []}
      - {alertname: KafkaGroupFarBehind, eval_time: 9m, exp_alerts: []}

  - name: a group that had a member or consumed is remembered until it is deleted
    interval: 1m
    input_series:
      - *up
      - *started
      - *unsharded
      - *listed
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="service"}', values: 1 0x199}
      - {series: 'lagline_group_info{instance="a", consumergroup="service"}', values: 1x200}
      - {series: 'lagline_status{instance="a", consumergroup="service", topic="orders", status="stopped"}', values: _x5 1x195}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="service", topic="orders"}', values: 0+60x200}
      - {series: 'lagline_consumed_offsets_per_second{instance="a", consumergroup="manual", topic="orders"}', values: 5 0x199}
      - {series: 'lagline_group_info{instance="a", consumergroup="manual"}', values: 1x200}
      - {series: 'lagline_status{instance="a", consumergroup="manual", topic="orders", status="stopped"}', values: _x5 1x195}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="made-again"}', values: 1 stale _x98 0x100}
      - {series: 'lagline_group_info{instance="a", consumergroup="made-again"}', values: 1 stale _x98 1x100}
      - {series: 'lagline_status{instance="a", consumergroup="made-again", topic="orders", status="stopped"}', values: _x100 1x100}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="made-again", topic="orders"}', values: _x100 600x100}
    alert_rule_test:
      - alertname: KafkaGroupStuck
        eval_time: 200m
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: service, topic: orders}
            exp_annotations: {summary: "service has stopped committing on orders, and has unread records."}
          - exp_labels: {severity: critical, consumergroup: manual, topic: orders}
            exp_annotations: {summary: "manual has stopped committing on orders, and has unread records."}
      - alertname: KafkaGroupInactive
        eval_time: 200m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: made-again, topic: orders}
            exp_annotations: {summary: "made-again has unread records on orders, and has not been seen at work."}

  - name: console consumers never alert
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="console-consumer-1"}', values: 1x20}
      - {series: 'lagline_consumed_offsets_per_second{instance="a", consumergroup="console-consumer-1", topic="orders"}', values: 5x20}
      - {series: 'lagline_status{instance="a", consumergroup="console-consumer-1", topic="orders", status="losing-data"}', values: 1x20}
      - {series: 'lagline_stuck_partitions{instance="a", consumergroup="console-consumer-1", topic="orders"}', values: 1x20}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="console-consumer-1", topic="orders"}', values: 3000x20}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="console-consumer-1", topic="orders"}', values: 0x20}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="console-consumer-1", topic="orders"}', values: 0x20}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="console-consumer-2"}', values: 1x20}
      - {series: 'lagline_status{instance="a", consumergroup="console-consumer-2", topic="orders", status="stopped"}', values: 1x20}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="console-consumer-3"}', values: 1x20}
      - {series: 'lagline_status{instance="a", consumergroup="console-consumer-3", topic="orders", status="unknown"}', values: 1x20}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="console-consumer-4"}', values: 1x20}
      - {series: 'lagline_status{instance="a", consumergroup="console-consumer-4", topic="orders", status="rewound"}', values: 1x20}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="console-consumer-5"}', values: 1x20}
      - {series: 'lagline_status{instance="a", consumergroup="console-consumer-5", topic="orders", status="falling-behind"}', values: 1x20}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="console-consumer-6"}', values: 1x20}
      - {series: 'lagline_status{instance="a", consumergroup="console-consumer-6", topic="orders", status="stalled"}', values: 1x20}
      - {series: 'lagline_stuck_partitions{instance="a", consumergroup="console-consumer-6", topic="orders"}', values: 0x20}
    promql_expr_test:
      - {expr: 'ALERTS{consumergroup!=""}', eval_time: 20m, exp_samples: []}

  - name: old records alert however few they are, but not what may be markers, or an abandoned topic
    interval: 1m
    input_series:
      - {series: 'kafka_topic_partitions{instance="a", topic="orders"}', values: 40x5}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="billing"}', values: 1x5}
      - {series: 'lagline_lag_offsets{instance="a", consumergroup="billing", topic="orders"}', values: 40x5}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="billing", topic="orders"}', values: 3010x5}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="billing", topic="orders"}', values: 10x5}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="billing", topic="orders"}', values: 600x5}
      - {series: 'lagline_lag_seconds{instance="b", consumergroup="billing", topic="orders"}', values: 3000x5}
      - {series: 'lagline_lag_uncertainty_seconds{instance="b", consumergroup="billing", topic="orders"}', values: 10x5}
      - {series: 'lagline_retention_headroom_seconds{instance="b", consumergroup="billing", topic="orders"}', values: 610x5}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="lower-bound"}', values: 1x5}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="lower-bound", topic="orders"}', values: 3000x5}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="lower-bound", topic="orders"}', values: Inf Inf Inf Inf Inf Inf}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="lower-bound", topic="orders"}', values: 600x5}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="markers"}', values: 1x5}
      - {series: 'lagline_status{instance="a", consumergroup="markers", topic="orders", status="unknown"}', values: 1x5}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="markers", topic="orders"}', values: 3000x5}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="markers", topic="orders"}', values: 3000x5}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="markers", topic="orders"}', values: 0x5}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="untimed-markers"}', values: 1x5}
      - {series: 'lagline_status{instance="a", consumergroup="untimed-markers", topic="orders", status="unknown"}', values: 1x5}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="untimed-markers", topic="orders"}', values: 3000x5}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="untimed-markers", topic="orders"}', values: Inf Inf Inf Inf Inf Inf}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="untimed-markers", topic="orders"}', values: 0x5}
      # One partition may have only old markers, and another has records from 10 s ago.
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="mixed"}', values: 1x5}
      - {series: 'lagline_status{instance="a", consumergroup="mixed", topic="orders", status="unknown"}', values: 1x5}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="mixed", topic="orders"}', values: 3000x5}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="mixed", topic="orders"}', values: 2990x5}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="mixed", topic="orders"}', values: 0x5}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="left"}', values: 1x5}
      - {series: 'lagline_status{instance="a", consumergroup="left", topic="orders", status="abandoned"}', values: 1x5}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="left", topic="orders"}', values: 3000x5}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="left", topic="orders"}', values: 0x5}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="left", topic="orders"}', values: 600x5}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="short-retention"}', values: 1x5}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="short-retention", topic="orders"}', values: 60x5}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="short-retention", topic="orders"}', values: 0x5}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="short-retention", topic="orders"}', values: 540x5}
    alert_rule_test:
      - {alertname: KafkaGroupFarBehind, eval_time: 4m, exp_alerts: []}
      - alertname: KafkaGroupFarBehind
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: billing, topic: orders}
            exp_annotations: {summary: "billing is at least 50m 0s behind on orders."}
          - exp_labels: {severity: warning, consumergroup: lower-bound, topic: orders}
            exp_annotations: {summary: "lower-bound is at least 50m 0s behind on orders."}
      - {alertname: KafkaGroupNearRetention, eval_time: 1m, exp_alerts: []}
      - alertname: KafkaGroupNearRetention
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: billing, topic: orders}
            exp_annotations: {summary: "In 10m 0s, retention may delete records of orders that billing has not read."}
          - exp_labels: {severity: critical, consumergroup: lower-bound, topic: orders}
            exp_annotations: {summary: "In 10m 0s, retention may delete records of orders that lower-bound has not read."}

  - name: old records under an unknown status alert only once lagline has had time to find the topic abandoned
    interval: 1m
    input_series:
      - *up
      - {series: 'process_start_time_seconds{instance="a"}', values: 0x20}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="left"}', values: 1x20}
      - {series: 'lagline_status{instance="a", consumergroup="left", topic="orders", status="unknown"}', values: 1x4 stale}
      - {series: 'lagline_status{instance="a", consumergroup="left", topic="orders", status="abandoned"}', values: _x5 1x15}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="left", topic="orders"}', values: 3000x20}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="left", topic="orders"}', values: 0x20}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="left", topic="orders"}', values: 600x20}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="slow"}', values: 1x20}
      - {series: 'lagline_status{instance="a", consumergroup="slow", topic="orders", status="unknown"}', values: 1x20}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="slow", topic="orders"}', values: 3000x20}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="slow", topic="orders"}', values: 0x20}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="slow", topic="orders"}', values: 600x20}
    alert_rule_test:
      - {alertname: KafkaGroupNearRetention, eval_time: 4m, exp_alerts: []}
      - alertname: KafkaGroupNearRetention
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: slow, topic: orders}
            exp_annotations: {summary: "In 10m 0s, retention may delete records of orders that slow has not read."}

  - name: a status that no replica can decide draws a warning
    interval: 1m
    input_series:
      - *up
      - *started
      - *unsharded
      - *listed
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="new"}', values: 1x20}
      - {series: 'lagline_status{instance="a", consumergroup="new", topic="orders", status="unknown"}', values: 1x20}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="decided"}', values: 1x20}
      - {series: 'lagline_status{instance="a", consumergroup="decided", topic="orders", status="unknown"}', values: 1x5 stale}
      - {series: 'lagline_status{instance="a", consumergroup="decided", topic="orders", status="ok"}', values: _x6 1x14}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="known-elsewhere"}', values: 1x20}
      - {series: 'lagline_status{instance="a", consumergroup="known-elsewhere", topic="orders", status="unknown"}', values: 1x20}
      - {series: 'lagline_status{instance="b", consumergroup="known-elsewhere", topic="orders", status="ok"}', values: 1x20}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="unread"}', values: 1x20}
      - {series: 'lagline_status{instance="a", consumergroup="unread", topic="orders", status="unknown"}', values: 1x20}
      - {series: 'lagline_unknown_partitions{instance="a", consumergroup="unread", topic="orders"}', values: 1x20}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="retired"}', values: 0x20}
      - {series: 'lagline_status{instance="a", consumergroup="retired", topic="orders", status="unknown"}', values: 1x20}
    alert_rule_test:
      - {alertname: KafkaGroupStatusUnknown, eval_time: 14m, exp_alerts: []}
      - alertname: KafkaGroupStatusUnknown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: new, topic: orders}
            exp_annotations: {summary: "lagline cannot tell whether new keeps up with orders. The group may never have committed, or lagline may need the Read ACL on the topic."}

  - name: an alert is held while a partition cannot be read, and resolves on recovery although another stays undecided
    interval: 1m
    input_series:
      - *up
      - *started
      - *unsharded
      - *listed
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="billing"}', values: 1x60}
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="stalled", team="pay"}', values: 1x4 stale}
      - {series: 'lagline_stuck_partitions{instance="a", consumergroup="billing", topic="orders", team="pay"}', values: 1x4 stale _x34 0x20}
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="unknown", team="renamed"}', values: _x5 1x55}
      - {series: 'lagline_unknown_partitions{instance="a", consumergroup="billing", topic="orders", team="renamed"}', values: _x5 1x34 0x20}
      # This alert is still pending when its partition becomes unreadable.
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="pending"}', values: 1x60}
      - {series: 'lagline_stuck_partitions{instance="a", consumergroup="pending", topic="orders"}', values: _x3 1 1 stale}
      - {series: 'lagline_status{instance="a", consumergroup="pending", topic="orders", status="unknown"}', values: _x5 1x55}
      - {series: 'lagline_unknown_partitions{instance="a", consumergroup="pending", topic="orders"}', values: _x5 1x55}
    alert_rule_test:
      - {alertname: KafkaGroupStuck, eval_time: 5m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 39m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 41m, exp_alerts: []}

  - name: alerts are held while lagline is replaced by a process without state, until that process knows
    interval: 1m
    input_series:
      - {series: 'lagline_up{instance="a"}', values: 1x9 stale}
      - *started
      - {series: 'lagline_up{instance="b"}', values: _x30 1x30}
      - {series: 'process_start_time_seconds{instance="b"}', values: _x30 1800x30}
      - {series: 'lagline_shards{instance="b", shard_index="0"}', values: _x30 1x30}
      - {series: 'lagline_group_listing_complete{instance="b"}', values: _x30 1x30}
      # This group is still dead, and the new process never sees it at work.
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="billing"}', values: 1 0x8 stale}
      - {series: 'lagline_group_info{instance="a", consumergroup="billing"}', values: 1x9 stale}
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="stopped", team="pay"}', values: 1x9 stale}
      - {series: 'lagline_group_info{instance="b", consumergroup="billing"}', values: _x32 1x28}
      - {series: 'lagline_status{instance="b", consumergroup="billing", topic="orders", status="unknown", team="pay"}', values: _x32 1x4 stale}
      - {series: 'lagline_status{instance="b", consumergroup="billing", topic="orders", status="stopped", team="pay"}', values: _x37 1x23}
      # This group has caught up meanwhile.
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="reports"}', values: 1x9 stale}
      - {series: 'lagline_status{instance="a", consumergroup="reports", topic="orders", status="rewound"}', values: 1x9 stale}
      - {series: 'lagline_status{instance="b", consumergroup="reports", topic="orders", status="ok"}', values: _x32 1x28}
      - {series: 'lagline_lag_seconds{instance="b", consumergroup="reports", topic="orders"}', values: _x32 0x28}
      - {series: 'lagline_lag_uncertainty_seconds{instance="b", consumergroup="reports", topic="orders"}', values: _x32 0x28}
      # This group advances, but the new process has no lag in seconds for it at first.
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="search"}', values: 1x9 stale}
      - {series: 'lagline_status{instance="a", consumergroup="search", topic="orders", status="ok"}', values: 1x9 stale}
      - {series: 'lagline_lag_seconds{instance="a", consumergroup="search", topic="orders"}', values: 3000x9 stale}
      - {series: 'lagline_lag_uncertainty_seconds{instance="a", consumergroup="search", topic="orders"}', values: 0x9 stale}
      - {series: 'lagline_retention_headroom_seconds{instance="a", consumergroup="search", topic="orders"}', values: 600x9 stale}
      - {series: 'kafka_consumergroup_members{instance="b", consumergroup="search"}', values: _x32 1x28}
      - {series: 'lagline_status{instance="b", consumergroup="search", topic="orders", status="ok"}', values: _x32 1x28}
      - {series: 'lagline_lag_seconds{instance="b", consumergroup="search", topic="orders"}', values: _x36 3000x24}
      - {series: 'lagline_lag_uncertainty_seconds{instance="b", consumergroup="search", topic="orders"}', values: _x36 0x24}
      - {series: 'lagline_retention_headroom_seconds{instance="b", consumergroup="search", topic="orders"}', values: _x38 600x22}
      # This group stays undecided.
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="audit"}', values: 1x9 stale}
      - {series: 'lagline_status{instance="a", consumergroup="audit", topic="orders", status="losing-data"}', values: 1x9 stale}
      - {series: 'lagline_status{instance="b", consumergroup="audit", topic="orders", status="unknown"}', values: _x32 1x28}
    alert_rule_test:
      - {alertname: KafkaGroupStuck, eval_time: 29m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 31m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 36m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 38m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 60m, exp_alerts: *billing}
      - alertname: KafkaGroupRewound
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: reports, topic: orders}
            exp_annotations: {summary: "A committed offset of reports on orders moved backwards, or is past the log end offset."}
      - {alertname: KafkaGroupRewound, eval_time: 33m, exp_alerts: []}
      - alertname: KafkaGroupFarBehind
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: search, topic: orders}
            exp_annotations: {summary: "search is far behind on orders."}
      - alertname: KafkaGroupFarBehind
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: warning, consumergroup: search, topic: orders}
            exp_annotations: {summary: "search is at least 50m 0s behind on orders."}
      - alertname: KafkaGroupNearRetention
        eval_time: 37m
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: search, topic: orders}
            exp_annotations: {summary: "Soon, retention may delete records of orders that search has not read."}
      - alertname: KafkaGroupLosingData
        eval_time: 44m
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: audit, topic: orders}
            exp_annotations: {summary: "Records of orders were deleted before audit read them."}
      - {alertname: KafkaGroupLosingData, eval_time: 46m, exp_alerts: []}

  - name: an alert is held through a long outage of Kafka, and through an empty listing after it
    interval: 1m
    input_series:
      - {series: 'lagline_up{instance="a"}', values: 1x9 0x479 1x30}
      - {series: 'process_start_time_seconds{instance="a"}', values: -3600x520}
      - {series: 'lagline_shards{instance="a", shard_index="0"}', values: 1x520}
      - {series: 'lagline_group_listing_complete{instance="a"}', values: 1x9 stale _x479 1x30}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="billing"}', values: 1 0x8 stale}
      - {series: 'lagline_group_info{instance="a", consumergroup="billing"}', values: 1x9 stale _x484 1x25}
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="stopped", team="pay"}', values: 1x9 stale _x484 1x25}
      # The outage does not complete the `for` of this alert.
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="pending"}', values: 1x9 stale}
      - {series: 'lagline_status{instance="a", consumergroup="pending", topic="orders", status="stopped"}', values: _x9 1 stale}
    alert_rule_test:
      - {alertname: KafkaGroupStuck, eval_time: 20m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 489m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 494m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 520m, exp_alerts: *billing}

  - name: an alert resolves when its group or topic is deleted, but not while the group cannot be read
    interval: 1m
    input_series:
      - *up
      - *started
      - *unsharded
      - *listed
      - {series: 'lagline_unknown_groups{instance="a"}', values: 0x4 1x14 0x10}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="deleted"}', values: 1x4 stale}
      - {series: 'lagline_group_info{instance="a", consumergroup="deleted"}', values: 1x4 stale}
      - {series: 'lagline_status{instance="a", consumergroup="deleted", topic="orders", status="stopped"}', values: 1x4 stale}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="billing"}', values: 1x4 stale}
      - {series: 'lagline_group_info{instance="a", consumergroup="billing"}', values: 1x30}
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="stopped", team="pay"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: KafkaGroupStuck, eval_time: 6m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 19m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 21m, exp_alerts: []}

  - name: an alert is held while its shard is lost, or has no complete listing
    interval: 1m
    input_series:
      - *up
      - *started
      - *listed
      - {series: 'lagline_shards{instance="a", shard_index="0"}', values: 2x200}
      - {series: 'lagline_shards{instance="b", shard_index="1"}', values: 2x4 stale _x94 2x100}
      - {series: 'lagline_group_listing_complete{instance="b"}', values: 1x4 stale _x94 0x49 1x50}
      - {series: 'kafka_consumergroup_members{instance="b", consumergroup="billing"}', values: 1x4 stale}
      - {series: 'lagline_status{instance="b", consumergroup="billing", topic="orders", status="stopped", team="pay"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: KafkaGroupStuck, eval_time: 99m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 149m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 151m, exp_alerts: []}

  - name: an alert lapses once its cluster has had no lagline for 6 hours
    interval: 1m
    input_series:
      - {series: 'lagline_up{instance="a"}', values: 1x4 stale}
      - {series: 'kafka_consumergroup_members{instance="a", consumergroup="billing"}', values: 1x4 stale}
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="stopped", team="pay"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: KafkaGroupStuck, eval_time: 360m, exp_alerts: *billing}
      - {alertname: KafkaGroupStuck, eval_time: 367m, exp_alerts: []}

  - name: one cluster's outage holds no alert of another, although one process monitors both
    interval: 1m
    input_series:
      - *started
      - {series: 'lagline_up{instance="a", cluster="away"}', values: 1x4 0x15}
      - {series: 'lagline_shards{instance="a", cluster="away", shard_index="0"}', values: 1x20}
      - {series: 'lagline_group_listing_complete{instance="a", cluster="away"}', values: 1x4 stale}
      - {series: 'kafka_consumergroup_members{instance="a", cluster="away", consumergroup="billing"}', values: 1x4 stale}
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="stopped", cluster="away"}', values: 1x4 stale}
      - {series: 'lagline_up{instance="a", cluster="here"}', values: 1x20}
      - {series: 'lagline_shards{instance="a", cluster="here", shard_index="0"}', values: 1x20}
      - {series: 'lagline_group_listing_complete{instance="a", cluster="here"}', values: 1x20}
      - {series: 'kafka_consumergroup_members{instance="a", cluster="here", consumergroup="billing"}', values: 1x4 stale}
      - {series: 'lagline_status{instance="a", consumergroup="billing", topic="orders", status="stopped", cluster="here"}', values: 1x4 stale}
    alert_rule_test:
      - alertname: KafkaGroupStuck
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, consumergroup: billing, topic: orders, cluster: away}
            exp_annotations: {summary: "billing has stopped committing on orders, and has unread records."}
