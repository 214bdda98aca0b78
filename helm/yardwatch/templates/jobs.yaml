{{- /* The Pod of a job. Takes (list $ IT), where IT also has a `name` and a `command`. */}}
{{- define "yardwatch.jobPod" -}}
{{- $it := last . -}}
restartPolicy: Never
{{ include "yardwatch.pod" (list (first .) 10001) }}
containers:
  - name: {{ $it.name }}
    command: {{ toJson $it.command }}
    {{- include "yardwatch.container" . | nindent 4 }}
{{ include "yardwatch.volumes" . }}
{{- end }}

{{- $module := list "python" "-m" "yardwatch.cli.jobs" }}
{{- $workloads := include "yardwatch.workloads" . | fromYaml }}
{{- $jobs := dict "topics" "kafka" }}
{{- /* A SQLite file has one writer, so alerting migrates that itself. */}}
{{- if .Values.database.secret }}{{ $_ := set $jobs "migrate" "database" }}{{ end }}

{{- /* They are not hooks, since a Kafka of this release would not be there for a hook to use. */}}
{{- range $name, $uses := $jobs }}
{{- $pod := include "yardwatch.jobPod" (list $ (dict "name" $name "command" (append $module $name) "uses" (list $uses) "bare" true)) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  # A Job cannot be changed, so a changed one gets another name.
  name: {{ include "yardwatch.nameOf" (list $ $name) }}-{{ sha256sum $pod | trunc 8 }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "yardwatch.labels" (list $ $name) | nindent 4 }}
spec:
  podFailurePolicy: # Status 2 means wrong settings, which no retry mends.
    rules: [{ action: FailJob, onExitCodes: { operator: In, values: [2] } }]
  template:
    metadata:
      labels: {{- include "yardwatch.selector" (list $ $name) | nindent 8 }}
    spec: {{- $pod | nindent 6 }}
{{- end }}

{{- /* A replica that starts on a faulty site file exits, so one is stopped before it goes in. */}}
{{- $seeded := and (eq .Values.site.owner "console") (lookup "v1" "Secret" .Release.Namespace (include "yardwatch.siteSecret" .)) }}
{{- if and .Values.site.file (not $seeded) }}
{{- $who := list . "site-check" }}
{{- $check := dict "name" "site-check" "uses" list "site" (include "yardwatch.nameOf" $who) "secrets" list "env" dict }}
{{- range $it := list $workloads.ingest $workloads.alerting }}
{{- $_ := set $check "secrets" (concat $check.secrets ($it.secrets | default list)) }}
{{- $_ = merge $check.env ($it.env | default dict) }}
{{- end }}
{{- $_ := set $check "command" (list "yardwatch" "check" "/etc/yardwatch/site/site.yaml" "--model" .Values.models.detector) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "yardwatch.metadata" $who | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data:
  site.yaml: {{ b64enc .Values.site.file }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "yardwatch.metadata" $who | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {{- include "yardwatch.selector" $who | nindent 8 }}
    spec: {{- include "yardwatch.jobPod" (list . $check) | nindent 6 }}
{{- end }}

{{- $command := append $module "verify" }}
{{- range $name, $it := omit $workloads "triton" }}
{{- $address := printf "%s.%s.svc:%v" (include "yardwatch.nameOf" (list $ $name)) $.Release.Namespace $it.ports.grpc }}
{{- if $it.most }}{{ $command = append $command $address }}{{ end }}
{{- if eq $name "detection" }}{{ $command = append $command (print "--detection=" $address) }}{{ end }}
{{- end }}
---
apiVersion: v1
kind: Pod
metadata:
  {{- include "yardwatch.metadata" (list . "test") | nindent 2 }}
  annotations: { helm.sh/hook: test }
spec: {{- include "yardwatch.jobPod" (list . (dict "name" "test" "command" $command "uses" (list "kafka") "calls" true "bare" true)) | nindent 2 }}
