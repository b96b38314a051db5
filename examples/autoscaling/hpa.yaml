# One consumer for each 1,000 offsets of lag, through prometheus-adapter with the rule in prometheus-adapter.yaml.
# While the series is absent, the HPA reports FailedGetExternalMetric and leaves the replicas as they are.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: checkout
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
  # A group has no lag until it has committed, so one consumer must run without being asked for.
  minReplicas: 1
  # The topic's partitions. Further consumers would be idle.
  maxReplicas: 12
  metrics:
    - type: External
      external:
        metric:
          name: lagline_lag_offsets
          selector:
            # Add `cluster` if lagline watches several.
            matchLabels: {consumergroup: checkout, topic: orders}
        target: {type: AverageValue, averageValue: "1000"}
  # Each change rebalances the group, which itself adds lag.
  behavior:
    scaleUp: {stabilizationWindowSeconds: 60}
    scaleDown: {stabilizationWindowSeconds: 600}
