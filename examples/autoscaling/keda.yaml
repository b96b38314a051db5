# Scales the Deployment `checkout` to as many consumers as drain its backlog in --scale.drain-time. For KEDA 2.17 or newer.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: checkout
spec:
  scaleTargetRef:
    name: checkout
  # Not 0: before KEDA 2.19, the fallback does not wake a workload that is at 0.
  minReplicaCount: 1
  maxReplicaCount: 12
  # Any answer but 200, such as lagline's 503 for stale or incomplete data, is an error and never a 0.
  # Errors leave the replicas as they are. After three, they are raised to at least these.
  fallback:
    failureThreshold: 3
    replicas: 4
    behavior: currentReplicasIfHigher
  advanced:
    horizontalPodAutoscalerConfig:
      # Each change rebalances the group, which itself adds lag.
      behavior:
        scaleUp: {stabilizationWindowSeconds: 60}
        scaleDown: {stabilizationWindowSeconds: 600}
  triggers:
    - type: metrics-api
      # With a target of 1, the value is the number of replicas.
      metricType: AverageValue
      metadata:
        # End it in the consumers' auto.offset.reset. Without that, a new or expired group is a 404.
        # For another time to drain in: /api/v1/drain/2m/checkout/orders/earliest
        # With shards, ask the group's own, as in lagline-1.lagline-shards.monitoring.svc. The others' 421 names it.
        url: http://lagline.monitoring.svc:9308/api/v1/scale/checkout/orders/earliest
        valueLocation: replicas
        targetValue: "1"
