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
    {{- $endpoint := merge $own (.Values.serviceMonitor.endpoint | default dict) }}
    {{- /* Otherwise a target label called cluster would rename lagline's own to exported_cluster. */}}
    {{- if not (hasKey $endpoint "honorLabels") }}{{ $_ := set $endpoint "honorLabels" true }}{{ end }}
    {{- list $endpoint | toYaml | nindent 4 }}
{{- end }}
