{{- /* Kept on an uninstall: volumes alone would not bring back a cluster's identity and logins. */}}
{{- define "yardwatch.strimziMetadata" -}}
{{- $ := first . -}}
name: {{ last . }}
namespace: {{ quote $.Release.Namespace }}
labels: { strimzi.io/cluster: {{ include "yardwatch.name" $ }} }
annotations: { helm.sh/resource-policy: keep }
{{- end }}

{{- if eq .Values.kafka.mode "strimzi" }}
{{- $name := include "yardwatch.name" . }}
{{- $kafka := .Values.kafka.strimzi }}
{{- $prefix := .Values.kafka.topicPrefix }}
{{- $copies := min 3 $kafka.replicas }}
{{- $cpu := divf (mulf 0.047 .Values.load.cameras (divf .Values.load.analyseFps 5) 1500) $kafka.replicas | ceil | int }}
{{- $pod := dict "securityContext" (dict "runAsNonRoot" true "fsGroup" 1001 "seccompProfile" (dict "type" "RuntimeDefault")) }}
{{- $container := dict "securityContext" (dict "allowPrivilegeEscalation" false "capabilities" (dict "drop" (list "ALL"))) }}
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata: {{- include "yardwatch.strimziMetadata" (list . $name) | nindent 2 }}
spec:
  kafka:
    listeners:
      - name: tls
        port: 9093
        type: internal
        tls: true
        authentication: { type: scram-sha-512 }
        {{- if .Values.networkPolicy.enabled }}
        networkPolicyPeers: {{ include "yardwatch.kafkaPeers" . }}
        {{- end }}
      {{- range $kafka.listeners }}
      - {{ merge (dict "tls" true) . (dict "authentication" (dict "type" "scram-sha-512")) | toJson }}
      {{- end }}
    authorization: { type: simple }
    config:
      auto.create.topics.enable: false
      log.retention.check.interval.ms: 30000
      offsets.topic.replication.factor: {{ $copies }}
      default.replication.factor: {{ $copies }}
      min.insync.replicas: {{ ternary 2 1 (eq $copies 3) }}
  entityOperator:
    userOperator: {}
    template: {{ dict "pod" $pod "userOperatorContainer" $container | toJson }}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata: {{- include "yardwatch.strimziMetadata" (list . (print $name "-nodes")) | nindent 2 }}
spec:
  replicas: {{ $kafka.replicas }}
  roles: [controller, broker]
  resources: {{ mergeOverwrite (dict "requests" (dict "cpu" (printf "%dm" $cpu) "memory" "4Gi") "limits" (dict "memory" "4Gi")) ($kafka.resources | default dict) | toJson }}
  storage:
    type: persistent-claim
    size: {{ $kafka.size }}
    deleteClaim: false
    {{- with $kafka.storageClass }}
    class: {{ quote . }}
    {{- end }}
  template:
    kafkaContainer: {{ toJson $container }}
    initContainer: {{ toJson $container }}
    pod:
      {{- toYaml $pod | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: { strimzi.io/name: {{ $name }}-kafka } }
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata: {{- include "yardwatch.strimziMetadata" (list . (print $name "-services")) | nindent 2 }}
spec:
  authentication: { type: scram-sha-512 }
  authorization:
    type: simple
    acls:
      - resource: { type: topic, name: "{{ $prefix }}.", patternType: prefix }
        operations: [Create, Describe, DescribeConfigs, Read, Write]
      - resource: { type: group, name: "{{ $prefix }}.", patternType: prefix }
        operations: [Describe, Read]
---
# It cannot read the topics that hold pictures.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata: {{- include "yardwatch.strimziMetadata" (list . (print $name "-subscriber")) | nindent 2 }}
spec:
  authentication: { type: scram-sha-512 }
  authorization:
    type: simple
    acls:
      {{- range list "alerts" "heartbeats" }}
      - resource: { type: topic, name: "{{ $prefix }}.{{ . }}" }
        operations: [Describe, Read]
      {{- end }}
      - resource: { type: group, name: subscriber, patternType: prefix }
        operations: [Describe, Read]
{{- end }}
