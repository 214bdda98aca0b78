{{/* Short enough for the longest suffix, and for Strimzi's. */}}
{{- define "yardwatch.name" -}}
{{- if contains "yardwatch" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-yardwatch{{ end }}
{{- end }}

{{/* Takes (list $ COMPONENT), as the next three do. */}}
{{- define "yardwatch.nameOf" -}}
{{ include "yardwatch.name" (first .) }}-{{ last . }}
{{- end }}

{{- define "yardwatch.selector" -}}
app.kubernetes.io/name: yardwatch
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "yardwatch.labels" -}}
{{ include "yardwatch.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "yardwatch.metadata" -}}
name: {{ include "yardwatch.nameOf" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "yardwatch.labels" . | nindent 2 }}
{{- end }}

{{- define "yardwatch.tokenSecret" -}}
{{ .Values.token.secret | default (include "yardwatch.nameOf" (list . "token")) }}
{{- end }}

{{- define "yardwatch.siteSecret" -}}
{{ include "yardwatch.nameOf" (list . (ternary "site" "console-site" (eq .Values.site.owner "helm"))) }}
{{- end }}

{{/* The `job` label of this release's metrics. */}}
{{- define "yardwatch.job" -}}
{{ .Release.Namespace }}/{{ include "yardwatch.name" . }}
{{- end }}

{{- define "yardwatch.publicUrl" -}}
{{- if .Values.publicUrl }}{{ .Values.publicUrl }}
{{- else if .Values.ingress.host }}https://{{ .Values.ingress.host }}
{{- else }}http://{{ include "yardwatch.name" . }}-alerting.{{ .Release.Namespace }}.svc:7806
{{- end }}
{{- end }}

{{/* Where Kafka is and how to log in, in the form of the values' kafka.external. */}}
{{- define "yardwatch.kafka" -}}
{{- $name := include "yardwatch.name" . }}
{{- if eq .Values.kafka.mode "bundled" }}
brokers: ["{{ $name }}-kafka.{{ .Release.Namespace }}.svc:9092"]
{{- else if eq .Values.kafka.mode "strimzi" }}
brokers: ["{{ $name }}-kafka-bootstrap.{{ .Release.Namespace }}.svc:9093"]
tls: true
caSecret: {{ $name }}-cluster-ca-cert
sasl: SCRAM-SHA-512
username: {{ $name }}-services
passwordSecret: {{ $name }}-services
{{- else }}
{{- toYaml .Values.kafka.external }}
{{- end }}
{{- end }}

{{/*
Every Deployment, as YAML: its entry in files/workloads.yaml, under its values, with `replicas`,
`most` (replicas that it may reach), `fixed`, `resources` and `stores` (on the shared volume) worked out.
*/}}
{{- define "yardwatch.workloads" -}}
{{- $all := .Files.Get "files/workloads.yaml" | fromYaml }}
{{- range $name, $it := $all }}
  {{- range $key, $value := get $.Values.services $name | default dict | deepCopy }}
    {{- if not (kindIs "invalid" $value) }}{{ $_ := set $it $key $value }}{{ end }}
  {{- end }}
  {{- /* Half as much again as was measured keeps the delay short. */}}
  {{- $need := mulf $it.cost $.Values.load.cameras (divf $.Values.load.analyseFps 5) 1.5 }}
  {{- $cores := $it.cores | default $.Values.triton.instances }}
  {{- $limits := dict }}
  {{- $replicas := divf $need $cores | ceil | int }}
  {{- /* An area cannot be split, so more replicas help only a site with several. */}}
  {{- $whole := eq ($it.key | default "") "area" }}
  {{- if $whole }}{{ $replicas = 1 }}{{ end }}
  {{- if and (eq $name "triton") (ne $.Values.triton.backend "onnxruntime") }}
    {{- $replicas = 1 }}
    {{- $limits = dict "nvidia.com/gpu" 1 }}
    {{- $_ := set $it "memoryMi" (list 4096 16384) }}
  {{- end }}
  {{- if hasKey $it "replicas" }}{{ $replicas = int $it.replicas }}{{ end }}
  {{- $most := $replicas }}
  {{- with $it.autoscaling }}
    {{- $most = int .maxReplicas }}
    {{- $replicas = .minReplicas | default (min $replicas $most) | int }}
  {{- end }}
  {{- $share := divf $need (ternary 1 (max 1 $replicas) $whole) | minf $cores | maxf 0.1 }}
  {{- $held := divf $.Values.load.cameras (max 1 $replicas) | ceil | mul ($it.cameraMi | default 0) }}
  {{- $requests := dict "cpu" (printf "%dm" (mulf $share 1000 | ceil | int)) "memory" (printf "%dMi" (add (first $it.memoryMi) $held)) }}
  {{- /* Twice as many, for when it takes another replica's cameras over. */}}
  {{- $limits = set $limits "memory" (printf "%dMi" (add (last $it.memoryMi) (mul 2 $held))) }}
  {{- $sqlite := and (has "database" $it.uses) (not $.Values.database.secret) }}
  {{- $_ := set $it "resources" (mergeOverwrite (dict "requests" $requests "limits" $limits) ($it.resources | default dict)) }}
  {{- $_ = set $it "stores" (or $sqlite (and (has "evidence" $it.uses) (not $.Values.evidence.url))) }}
  {{- $_ = set $it "sqlite" $sqlite }}
  {{- $_ = set $it "fixed" (hasKey $it "replicas") }}
  {{- $_ = set $it "replicas" $replicas }}
  {{- $_ = set $it "most" $most }}
{{- end }}
{{- toYaml $all }}
{{- end }}
