{{/* The name is truncated to leave room for the suffixes that a StatefulSet adds in its labels. */}}
{{- define "lagline.name" -}}
{{ ternary .Release.Name (printf "%s-lagline" .Release.Name) (contains "lagline" .Release.Name) | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "lagline.sharded" -}}
{{ if gt (int .Values.shards) 1 }}true{{ end }}
{{- end }}

{{- define "lagline.pods" -}}
{{ int (ternary .Values.shards .Values.replicas (gt (int .Values.shards) 1)) }}
{{- end }}

{{/* The Service for shards has its own name, because an upgrade cannot make an existing Service headless. */}}
{{- define "lagline.service" -}}
{{ include "lagline.name" . }}{{ if include "lagline.sharded" . }}-shards{{ end }}
{{- end }}

{{- define "lagline.selector" -}}
app.kubernetes.io/name: lagline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "lagline.labels" -}}
{{ include "lagline.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Renders the source of the plugins' volume, or nothing if there are no plugin files. */}}
{{- define "lagline.plugins" -}}
{{- $files := .Files.Glob "plugins/*" }}
{{- if gt (len (compact (list $files .Values.plugins.configMap .Values.plugins.volume))) 1 }}
  {{- fail "Plugins come from one place: the chart's plugins/ folder, plugins.configMap or plugins.volume." }}
{{- else if .Values.plugins.volume }}
  {{- toYaml .Values.plugins.volume }}
{{- else if or $files .Values.plugins.configMap -}}
configMap:
  name: {{ .Values.plugins.configMap | default (printf "%s-plugins" (include "lagline.name" .)) | quote }}
{{- end }}
{{- end }}
