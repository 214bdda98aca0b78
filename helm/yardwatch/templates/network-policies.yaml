{{- /* The release's Pods, or those of some components. Takes (list $ NAMES). */}}
{{- define "yardwatch.pods" -}}
{{- $selector := dict "matchLabels" (include "yardwatch.selector" (list (first .) "") | fromYaml) }}
{{- with last . }}
{{- $_ := set $selector "matchExpressions" (list (dict "key" "app.kubernetes.io/component" "operator" "In" "values" .)) }}
{{- end }}
{{- dict "podSelector" $selector | toJson }}
{{- end }}

{{- define "yardwatch.kafkaPeers" -}}
{{ prepend .Values.networkPolicy.subscribers (include "yardwatch.pods" (list . list) | fromJson) | toJson }}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $workloads := include "yardwatch.workloads" . | fromYaml }}
{{- $everyone := include "yardwatch.pods" (list . list) | fromJson }}
{{- $inferring := list }}
{{- range $name, $it := $workloads }}
{{- if has "triton" $it.uses }}{{ $inferring = append $inferring $name }}{{ end }}
{{- end }}
# For every Pod: nothing comes in, and it reaches only DNS, Kafka and the release's other Pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "yardwatch.metadata" (list . "all") | nindent 2 }}
spec:
  podSelector: {{ toJson $everyone.podSelector }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to: [{{ toJson $everyone }}]
    {{- if eq .Values.kafka.mode "strimzi" }}
    - to: [{ podSelector: { matchLabels: { strimzi.io/cluster: {{ include "yardwatch.name" . }} } } }]
      ports: [{ port: 9093 }]
    {{- else if eq .Values.kafka.mode "external" }}
    - ports:
        {{- range .Values.kafka.external.brokers }}
        - port: {{ splitList ":" . | last }}
        {{- end }}
    {{- end }}
    {{- range $policy.egress }}
    - {{ toJson . }}
    {{- end }}
{{- range $name, $it := $workloads }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "yardwatch.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "yardwatch.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- if eq $name "triton" }}
    - from: [{{ include "yardwatch.pods" (list $ $inferring) }}]
      ports: [{ port: inference }]
    {{- else }}
    - from: {{ prepend $policy.clients $everyone | toJson }}
    {{- end }}
    {{- with $policy.prometheus }}
    - from: {{ toJson . }}
      ports: [{ port: http }]
    {{- end }}
    {{- if and (eq $name "alerting") $.Values.ingress.host }}
    - ports: [{ port: http }] # For the Ingress controller, wherever it runs.
    {{- end }}
  {{- with $it.egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}
{{- if and .Values.database.secret $workloads.alerting.egress }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "yardwatch.metadata" (list . "migrate") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "yardwatch.selector" (list . "migrate") | nindent 6 }}
  policyTypes: [Egress]
  egress: {{ toJson $workloads.alerting.egress }}
{{- end }}
{{- if eq .Values.kafka.mode "bundled" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "yardwatch.metadata" (list . "kafka") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "yardwatch.selector" (list . "kafka") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from: {{ include "yardwatch.kafkaPeers" . }}
      ports: [{ port: kafka }]
{{- end }}
{{- end }}
