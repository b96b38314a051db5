{{- with .Files.Glob "plugins/*" }}
{{- $size := 0 }}
{{- range $path, $_ := . }}
  {{- $size = add $size (len ($.Files.Get $path)) }}
{{- end }}
{{- if gt $size 1048576 }}
  {{- fail (printf "The files in plugins/ have %d bytes, and a ConfigMap holds at most 1 MiB. Move them to a volume, and name it in plugins.volume." $size) }}
{{- else if gt $size 786432 }}
  {{- /* Helm keeps each file twice, encoded and compressed, in a Secret that has the same limit. */}}
  {{- fail (printf "The files in plugins/ have %d bytes, and Helm's record of a release has room for about 768 KiB. Move them to a ConfigMap of your own, and name it in plugins.configMap." $size) }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "lagline.name" $ }}-plugins
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "lagline.labels" $ | nindent 4 }}
binaryData:
  {{- range $path, $_ := . }}
  {{ base $path | quote }}: {{ $.Files.Get $path | b64enc | quote }}
  {{- end }}
{{- end }}
