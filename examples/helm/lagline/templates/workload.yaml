{{- $sharded := include "lagline.sharded" . }}
{{- $persistent := .Values.persistence.enabled }}
{{- $stateful := or $sharded $persistent }}
{{- $plugins := include "lagline.plugins" . }}
{{- $scheme := ternary "HTTPS" "HTTP" .Values.https -}}
apiVersion: apps/v1
kind: {{ if $stateful }}StatefulSet{{ else }}Deployment{{ end }}
metadata:
  name: {{ include "lagline.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lagline.labels" . | nindent 4 }}
spec:
  replicas: {{ include "lagline.pods" . }}
  {{- if $stateful }}
  # This Service exists only with shards. It is always named, because an upgrade cannot change this field.
  serviceName: {{ include "lagline.name" . }}-shards
  # A pod that is not ready must not keep the others from starting.
  podManagementPolicy: Parallel
  {{- else }}
  # An old pod serves until its replacement is ready, so an upgrade leaves no gap even with one replica.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  {{- if $persistent }}
  volumeClaimTemplates:
    # The claim does not have the chart's labels: they hold the version, and an upgrade cannot change this field.
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClassName }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.persistence.size | quote }}}
  {{- end }}
  selector:
    matchLabels: {{- include "lagline.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lagline.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        # lagline reads most settings only at start-up, so this checksum restarts the pods when the settings change.
        checksum/settings: {{ toYaml .Values.settings | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ include "lagline.name" . }}
      automountServiceAccountToken: false
      # Service links for a Service named lagline would be LAGLINE_* variables, which lagline reads as settings.
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: lagline
          image: {{ printf "%s:%v" (required "Set image.repository to where you pushed the image." .Values.image.repository) (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config=/etc/lagline/settings/lagline.yaml
            - --web.listen-address=:{{ int .Values.port }}
            {{- if $sharded }}
            - --shard=$(POD_NAME)/{{ int .Values.shards }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: XDG_STATE_HOME, value: /state}
            {{- if $persistent }}
            # A new pod then finds its pulled plugins, and starts while their registry is down.
            - {name: XDG_CACHE_HOME, value: /state/cache}
            {{- end }}
            {{- if .Values.plugins.pullSecret }}
            - {name: DOCKER_CONFIG, value: /etc/lagline/docker}
            {{- end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with .Values.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: {{ int .Values.port }}}
          # Compiling a large plugin can take minutes on a small share of a core.
          startupProbe:
            httpGet: {path: /healthz, port: metrics, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: metrics, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          # A pod with stale data leaves the Service. Prometheus also discovers unready pods, so it still scrapes them.
          readinessProbe:
            httpGet: {path: /readyz, port: metrics, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: settings, mountPath: /etc/lagline/settings, readOnly: true}
            # /tmp holds Kerberos tickets, and the cache of plugins if there is no persistent volume.
            - {name: tmp, mountPath: /tmp}
            - {name: state, mountPath: /state}
            {{- if $plugins }}
            - {name: plugins, mountPath: /etc/lagline/plugins, readOnly: true}
            {{- end }}
            {{- if .Values.plugins.pullSecret }}
            - {name: docker, mountPath: /etc/lagline/docker, readOnly: true}
            {{- end }}
            {{- range $index, $name := .Values.secrets }}
            - {name: secret-{{ $index }}, mountPath: /etc/lagline/secrets/{{ $name }}, readOnly: true}
            {{- end }}
      volumes:
        - name: settings
          configMap:
            name: {{ include "lagline.name" . }}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
        {{- if not $persistent }}
        - name: state
          emptyDir: {sizeLimit: {{ .Values.persistence.size | quote }}}
        {{- end }}
        {{- with $plugins }}
        - name: plugins
          {{- . | nindent 10 }}
        {{- end }}
        {{- with .Values.plugins.pullSecret }}
        - name: docker
          secret:
            secretName: {{ . | quote }}
            items: [{key: .dockerconfigjson, path: config.json}]
        {{- end }}
        {{- range $index, $name := .Values.secrets }}
        - name: secret-{{ $index }}
          secret: {secretName: {{ $name | quote }}}
        {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "lagline.selector" . | nindent 14 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      {{- range $key := list "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
