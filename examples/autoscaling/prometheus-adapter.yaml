# For the adapter's --config. In the values of its Helm chart, the same list goes under rules.external.
externalRules:
  # Not kafka_consumergroup_lag_sum, which shrinks when a partition cannot be read. This one is whole or absent.
  - seriesQuery: lagline_lag_offsets
    # The series are in lagline's namespace, not the consumer's.
    resources: {namespaced: false}
    # max, since an HPA would add up lagline's replicas. Never add `or vector(0)`: an outage would then scale down.
    metricsQuery: max by (consumergroup, topic) (<<.Series>>{<<.LabelMatchers>>})
