# Scales the Deployment `checkout` to the number of consumers that can drain its backlog in --scale.drain-time.
# This file needs KEDA 2.17 or newer.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: checkout
spec:
  scaleTargetRef:
    name: checkout
  # The minimum is not 0, because before KEDA 2.19 the fallback does not wake a workload that is at 0.
  minReplicaCount: 1
  maxReplicaCount: 12
  # KEDA treats any HTTP status but 200, such as lagline's 503 for stale or incomplete data, as an error and never as 0.
  # Errors leave the replicas as they are. After three errors, KEDA raises the replicas to at least this number.
  fallback:
    failureThreshold: 3
    replicas: 4
    behavior: currentReplicasIfHigher
  advanced:
    horizontalPodAutoscalerConfig:
      # Each change of replicas rebalances the group, and a rebalance adds lag.
      behavior:
        scaleUp: {stabilizationWindowSeconds: 60}
        scaleDown: {stabilizationWindowSeconds: 600}
  triggers:
    - type: metrics-api
      # With a target of 1, the value is the number of replicas.
      metricType: AverageValue
      metadata:
        # End the URL with the consumers' auto.offset.reset. Without that, a new or expired group returns 404.
        # For another drain time, use a path such as /api/v1/drain/2m/checkout/orders/earliest
        # With shards, use the shard that owns the group, such as lagline-1.lagline-shards.monitoring.svc.
        # Any other shard returns 421 and names the right one.
        url: http://lagline.monitoring.svc:9308/api/v1/scale/checkout/orders/earliest
        valueLocation: replicas
        targetValue: "1"
