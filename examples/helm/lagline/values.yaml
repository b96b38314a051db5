image:
  # Build the image from the Dockerfile, push it, and put its repository here.
  repository: ""
  # The default tag is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Each replica monitors every group and topic.
replicas: 2
# With more than 1 shard, a StatefulSet runs one pod for each shard, and `replicas` is ignored.
shards: 1

# The content of lagline's settings file. The file is kept in a ConfigMap, so do not put secrets here.
settings: {}
#  kafka.server: kafka:9093
#  tls: {enabled: true, ca-file: /etc/lagline/secrets/kafka/ca.crt}
#  sasl: {enabled: true, mechanism: scram-sha512, username: lagline, password-file: /etc/lagline/secrets/kafka/password}
#  plugins: [alert, /etc/lagline/plugins/mine.wasm]

# The names of Secrets to mount, each at /etc/lagline/secrets/NAME. lagline notices when a mounted Secret is renewed.
secrets: []
# The container's `env` and `envFrom`, for LAGLINE_*, OTEL_* and AWS_* variables.
env: []
envFrom: []

# The source of the files at /etc/lagline/plugins. If you set neither key, the chart makes a ConfigMap from the files
# that you put in its plugins/ folder, up to 768 KiB. A plugin runs only if `settings.plugins` lists it.
plugins:
  # The name of a ConfigMap of your own.
  configMap: ""
  # Any volume source, for more than a ConfigMap's 1 MiB. For example: {persistentVolumeClaim: {claimName: plugins}}
  volume: {}

port: 9308
# Set this to true together with server.tls.enabled, so that health checks and scrapes use HTTPS.
https: false

serviceMonitor:
  # The ServiceMonitor is created only if the Kubernetes cluster has the Prometheus Operator's API.
  enabled: true
  labels: {}
  # Further fields of the ServiceMonitor's endpoint, such as tlsConfig, authorization or path.
  endpoint:
    interval: 30s

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

serviceAccount:
  # For example, the annotation that names the IAM role for the awsiam SASL mechanism.
  annotations: {}

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}

podSecurityContext:
  runAsNonRoot: true
  # On OpenShift, which assigns the ids itself, set the next three values to null.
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
