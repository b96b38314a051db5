# Scales the Deployment `checkout` to the number of consumers that can keep up with its topic.
# This file needs KEDA 2.18 or newer. With 2.17, remove `tolerance`.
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
      # By default the HPA ignores a change of up to 10%, and so never goes from 11 replicas to 12.
      # `tolerance` needs Kubernetes 1.35, or 1.33 with the feature gate HPAConfigurableTolerance. Remove it on older clusters.
      # lagline itself waits before each step down, so the window only has to cover a restart of lagline.
      behavior:
        scaleUp: {tolerance: 0.01}
        scaleDown: {stabilizationWindowSeconds: 60}
  triggers:
    - type: metrics-api
      # With a target of 1, the value is the number of replicas.
      metricType: AverageValue
      metadata:
        # End the URL with the consumers' auto.offset.reset. Without that, a new or expired group returns 404.
        # For another drain time, use a path such as /api/v1/drain/2m/checkout/orders/earliest
        # With shards, use the shard that owns the group, such as lagline-1.lagline-shards.monitoring.svc.
        # Any other shard returns 421 and names the right one.
        # Set consumers_per_replica to the consumer threads in each pod. Add &throughput=500 if you know how many
        # records a second one consumer can read. KEDA's aggregateFromKubeServiceEndpoints would drop these parameters.
        url: http://lagline.monitoring.svc:9308/api/v1/scale/checkout/orders/earliest?consumers_per_replica=1&max_lag_seconds=60
        valueLocation: replicas
        targetValue: "1"
