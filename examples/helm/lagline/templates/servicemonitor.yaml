{{- if and .Values.serviceMonitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "lagline.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "lagline.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "lagline.selector" . | nindent 6 }}
  endpoints:
    {{- $own := dict "port" "metrics" "scheme" (ternary "https" "http" .Values.https) }}
    {{- list (merge $own (.Values.serviceMonitor.endpoint | default dict)) | toYaml | nindent 4 }}
{{- end }}
