image:
  # Build the Dockerfile, push it, and name it here.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Each replica watches everything.
replicas: 2
# Above 1, this many pods of a StatefulSet each watch a part, and `replicas` is not used.
shards: 1

# lagline's settings file. It is kept in a ConfigMap, so it should hold no secret.
settings: {}
#  kafka.server: kafka:9093
#  tls: {enabled: true, ca-file: /etc/lagline/secrets/kafka/ca.crt}
#  sasl: {enabled: true, mechanism: scram-sha512, username: lagline, password-file: /etc/lagline/secrets/kafka/password}
#  plugins: [alert, /etc/lagline/plugins/mine.wasm]

# Names of Secrets. Each is mounted at /etc/lagline/secrets/NAME, where lagline notices a renewal.
secrets: []
# As in a container, for LAGLINE_*, OTEL_* and AWS_* variables.
env: []
envFrom: []

# What is mounted at /etc/lagline/plugins. With neither of these, it is the files that you put in this chart's
# plugins/ folder, up to 768 KiB, through a ConfigMap. A plugin runs only if `settings.plugins` lists it.
plugins:
  # The name of a ConfigMap of your own.
  configMap: ""
  # Any volume source, for more than a ConfigMap's 1 MiB. For example: {persistentVolumeClaim: {claimName: plugins}}
  volume: {}

port: 9308
# Set it with server.tls.enabled, so that probes and scrapes use HTTPS.
https: false

serviceMonitor:
  # It is made only where the Prometheus Operator's API is.
  enabled: true
  labels: {}
  # Further fields of its endpoint, such as tlsConfig, authorization or path.
  endpoint:
    interval: 30s

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

serviceAccount:
  # For example the IAM role, for awsiam.
  annotations: {}

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}

podSecurityContext:
  runAsNonRoot: true
  # On OpenShift, which picks the ids, set these three to null.
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
