# Pass this file to prometheus-adapter's --config. In the values of its Helm chart, the same list goes under rules.external.
externalRules:
  # lagline_lag_offsets is complete or absent. kafka_consumergroup_lag_sum would shrink when a partition cannot be read.
  - seriesQuery: lagline_lag_offsets
    # The series are in lagline's namespace, not the consumer's.
    resources: {namespaced: false}
    # The query uses max, because an HPA would add up the series of lagline's replicas.
    # Never add `or vector(0)`: an outage would then scale down.
    metricsQuery: max by (consumergroup, topic) (<<.Series>>{<<.LabelMatchers>>})
