# Scales the Deployment `checkout` to the number of consumers that can keep up with its topic, without KEDA.
# This file needs kube-metrics-adapter, which reads `replicas` from lagline and serves it as an external metric.
# While lagline responds with an error, the adapter has no new value, and the replicas stay as they are.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: checkout
  annotations:
    # The comments in keda.yaml explain the URL.
    metric-config.external.checkout-replicas.json-path/endpoint: http://lagline.monitoring.svc:9308/api/v1/scale/checkout/orders/earliest?consumers_per_replica=1&max_lag_seconds=60
    metric-config.external.checkout-replicas.json-path/json-key: $.replicas
    metric-config.external.checkout-replicas.json-path/interval: 15s
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
  minReplicas: 1
  maxReplicas: 12
  metrics:
    - type: External
      external:
        metric:
          name: checkout-replicas
          selector:
            matchLabels: {type: json-path}
        # With a target of 1, the value is the number of replicas.
        target: {type: AverageValue, averageValue: "1"}
  # By default the HPA ignores a change of up to 10%, and so never goes from 11 replicas to 12.
  # `tolerance` needs Kubernetes 1.35, or 1.33 with the feature gate HPAConfigurableTolerance. Remove it on older clusters.
  # lagline itself waits before each step down, so the window only has to cover a restart of lagline.
  behavior:
    scaleUp: {tolerance: 0.01}
    scaleDown: {stabilizationWindowSeconds: 60}
