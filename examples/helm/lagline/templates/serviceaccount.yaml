apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "lagline.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lagline.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
