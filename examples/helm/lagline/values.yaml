image:
  # Build the image from the Dockerfile, push it, and put its repository here.
  repository: ""
  # The default tag is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Each replica monitors every group and topic, and sends its own notifications. So a second replica doubles every sum
# in a dashboard that does not merge replicas, and every Slack message.
replicas: 1
# With more than 1 shard, a StatefulSet runs one pod for each shard, and `replicas` is ignored.
shards: 1

# lagline's state is in an emptyDir by default, which outlasts a restart of the container but not a new pod.
persistence:
  # Set this to true to run a StatefulSet in which each pod keeps its state in a persistent volume.
  enabled: false
  # The size of each volume, or the limit of the emptyDir. Allow 200 bytes for each position.
  size: 1Gi
  # If this is empty, the Kubernetes cluster's default StorageClass is used.
  storageClassName: ""

# The content of lagline's settings file. The file is kept in a ConfigMap, so do not put secrets here.
settings: {}
#  kafka.server: kafka:9093
#  tls: {enabled: true, ca-file: /etc/lagline/secrets/kafka/ca.crt}
#  sasl: {enabled: true, mechanism: scram-sha512, username: lagline, password-file: /etc/lagline/secrets/kafka/password}
#  plugins: [alert, /etc/lagline/plugins/mine.wasm, "oci://registry.example/lagline/teams:1.0"]

# The names of Secrets to mount, each at /etc/lagline/secrets/NAME. lagline notices when a mounted Secret is renewed.
secrets: []
# The container's `env` and `envFrom`, for LAGLINE_*, OTEL_* and AWS_* variables.
env: []
envFrom: []

# The source of the files at /etc/lagline/plugins. Without `configMap` or `volume`, the chart makes a ConfigMap from the
# files that you put in its plugins/ folder, up to 768 KiB. A plugin runs only if `settings.plugins` lists it.
plugins:
  # The name of a ConfigMap of your own.
  configMap: ""
  # Any volume source, for more than a ConfigMap's 1 MiB. For example: {persistentVolumeClaim: {claimName: plugins}}
  volume: {}
  # A Secret of type kubernetes.io/dockerconfigjson, with the login for plugins that `settings.plugins` lists as oci://.
  pullSecret: ""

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
  # The budget is created only for two or more pods. For one pod, it would either do nothing or block a node's drain.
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
  # Otherwise Kubernetes would open the state's files to the group each time that it mounts the volume.
  fsGroupChangePolicy: OnRootMismatch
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
