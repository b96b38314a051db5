apiVersion: v1
kind: Service
metadata:
  name: {{ include "lagline.service" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lagline.labels" . | nindent 4 }}
spec:
  {{- if include "lagline.sharded" . }}
  # Only one shard can answer for a group, so each pod gets a name of its own.
  clusterIP: None
  # No other pod can stand in for a shard, so its name must resolve while its data is stale. It then says why, with 503.
  publishNotReadyAddresses: true
  {{- end }}
  selector: {{- include "lagline.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ int .Values.port }}, targetPort: metrics}
