apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "lagline.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lagline.labels" . | nindent 4 }}
data:
  lagline.yaml: | {{- toYaml .Values.settings | nindent 4 }}
