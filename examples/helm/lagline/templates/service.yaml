apiVersion: v1
kind: Service
metadata:
  name: {{ include "lagline.service" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lagline.labels" . | nindent 4 }}
spec:
  {{- if include "lagline.sharded" . }}
  # Only one shard has the data of a group, so each pod gets its own DNS name.
  clusterIP: None
  # No other pod can replace a shard, so its name must resolve even while its data is stale.
  # The shard then returns 503 with the reason.
  publishNotReadyAddresses: true
  {{- end }}
  selector: {{- include "lagline.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ int .Values.port }}, targetPort: metrics}
