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
  {{- end }}
  selector: {{- include "lagline.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ int .Values.port }}, targetPort: metrics}
