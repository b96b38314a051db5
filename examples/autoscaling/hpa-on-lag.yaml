# Runs one consumer for each 1,000 offsets of lag, through prometheus-adapter with the rule in prometheus-adapter.yaml.
# While the series is absent, the HPA reports FailedGetExternalMetric and leaves the replicas as they are.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: checkout
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
  # A group has no lag until it has committed, so one consumer must always run.
  minReplicas: 1
  # Set this to the topic's partition count. Further consumers would be idle.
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
  # Each change of replicas rebalances the group, and a rebalance adds lag.
  behavior:
    # hpa.yaml says what `tolerance` needs.
    scaleUp: {stabilizationWindowSeconds: 60, tolerance: 0.01}
    scaleDown: {stabilizationWindowSeconds: 600}
