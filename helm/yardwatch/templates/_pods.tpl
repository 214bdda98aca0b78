{{/* What every Pod has, to meet the `restricted` level. Takes (list $ USER_ID). */}}
{{- define "yardwatch.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ last . }}
  runAsGroup: {{ last . }}
  fsGroup: {{ last . }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "yardwatch.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/*
A container of Yardwatch's image, less its name and command. Takes (list $ IT), as the next two do.
IT is a workload, or a job's like of one. It reads the site file from the Secret `site`, if any.
*/}}
{{- define "yardwatch.container" -}}
{{- $ := first . }}
{{- $it := last . -}}
image: {{ printf "%s:%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ $.Values.image.pullPolicy }}
{{ include "yardwatch.confined" $ }}
resources: {{ $it.resources | default (dict "requests" (dict "cpu" "100m" "memory" "256Mi") "limits" (dict "memory" "2Gi")) | toJson }}
terminationMessagePolicy: FallbackToLogsOnError
env: {{- include "yardwatch.env" . | nindent 2 }}
{{- with concat ($it.secrets | default list) (ternary (list $.Values.evidence.secret) list (has "evidence" $it.uses)) | compact | uniq }}
envFrom:
  {{- range . }}
  - secretRef: { name: {{ quote . }} }
  {{- end }}
{{- end }}
volumeMounts:
  {{- range include "yardwatch.mounts" . | fromYamlArray }}
  - { name: {{ .name }}, mountPath: {{ .path }}, readOnly: {{ not .writable }} }
  {{- end }}
{{- end }}

{{- define "yardwatch.volumes" -}}
volumes:
  {{- range include "yardwatch.mounts" . | fromYamlArray }}
  - {{ omit . "path" "writable" | toJson }}
  {{- end }}
{{- end }}

{{/* Volumes, each with its `path` and whether it is `writable`. */}}
{{- define "yardwatch.mounts" -}}
{{- $ := first . }}
{{- $it := last . }}
- { name: tmp, path: /tmp, writable: true, emptyDir: {} }
{{- if $it.stores }}
- { name: data, path: /data, writable: true, persistentVolumeClaim: { claimName: {{ include "yardwatch.nameOf" (list $ "data") }} } }
{{- else }}
- { name: data, path: /data, writable: true, emptyDir: {} }
{{- end }}
{{- with $it.site }}
- { name: site, path: /etc/yardwatch/site, secret: { secretName: {{ . }} } }
{{- end }}
{{- with $it.users }}
- { name: users, path: /etc/yardwatch/users, secret: { secretName: {{ quote . }} } }
{{- end }}
{{- if has "kafka" $it.uses }}
{{- $kafka := include "yardwatch.kafka" $ | fromYaml }}
{{- with $kafka.caSecret }}
- { name: kafka-ca, path: /etc/yardwatch/kafka-ca, secret: { secretName: {{ quote . }}, items: [{ key: ca.crt, path: ca.crt }] } }
{{- end }}
{{- with $kafka.certSecret }}
- { name: kafka-cert, path: /etc/yardwatch/kafka-cert, secret: { secretName: {{ quote . }} } }
{{- end }}
{{- end }}
{{- if not $it.bare }}
{{- range $name, $source := $.Values.mounts }}
- {{ merge (dict "name" (print "mnt-" $name) "path" (print "/mnt/" $name)) $source | toJson }}
{{- end }}
{{- end }}
{{- end }}
