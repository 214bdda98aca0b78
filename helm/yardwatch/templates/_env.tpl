{{/* The settings of docs/services.md, for what a container `uses`. Takes (list $ IT). */}}
{{- define "yardwatch.env" -}}
{{- $ := first . }}
{{- $it := last . }}
{{- $plain := dict "DATA" "/data" "MODEL" $.Values.models.detector "EMBEDDER" $.Values.models.embedder }}
{{- $secret := dict }}
{{- if has "kafka" $it.uses }}
  {{- $kafka := include "yardwatch.kafka" $ | fromYaml }}
  {{- $_ := set $plain "KAFKA" (join "," $kafka.brokers) }}
  {{- $_ = set $plain "TOPIC_PREFIX" $.Values.kafka.topicPrefix }}
  {{- $_ = set $plain "PARTITIONS" $.Values.kafka.partitions }}
  {{- if $kafka.tls }}{{ $_ = set $plain "KAFKA_TLS" true }}{{ end }}
  {{- if $kafka.caSecret }}{{ $_ = set $plain "KAFKA_CA" "/etc/yardwatch/kafka-ca/ca.crt" }}{{ end }}
  {{- if $kafka.certSecret }}
    {{- $_ = set $plain "KAFKA_CERT" "/etc/yardwatch/kafka-cert/tls.crt" }}
    {{- $_ = set $plain "KAFKA_KEY" "/etc/yardwatch/kafka-cert/tls.key" }}
  {{- end }}
  {{- if $kafka.sasl }}
    {{- $_ = set $plain "KAFKA_SASL" $kafka.sasl }}
    {{- $_ = set $plain "KAFKA_USERNAME" $kafka.username }}
    {{- $_ = set $secret "KAFKA_PASSWORD" (dict "name" $kafka.passwordSecret "key" "password") }}
  {{- end }}
{{- end }}
{{- if has "triton" $it.uses }}
  {{- $_ := set $plain "TRITON" (printf "%s-triton.%s.svc:8001" (include "yardwatch.name" $) $.Release.Namespace) }}
{{- end }}
{{- if and (has "database" $it.uses) $.Values.database.secret }}
  {{- $_ := set $secret "DATABASE" (dict "name" $.Values.database.secret "key" $.Values.database.key) }}
{{- end }}
{{- if has "evidence" $it.uses }}
  {{- $_ := set $plain "PUBLIC_URL" (include "yardwatch.publicUrl" $) }}
  {{- with $.Values.evidence.url }}{{ $_ = set $plain "EVIDENCE" . }}{{ end }}
{{- end }}
{{- if $it.ports }}{{ $_ := set $plain "HOST" "0.0.0.0" }}{{ end }}
{{- if or $it.ports $it.calls }}
  {{- $_ := set $secret "TOKEN" (dict "name" (include "yardwatch.tokenSecret" $) "key" "token") }}
{{- end }}
{{- $own := mergeOverwrite dict ($.Values.env | default dict) ($it.env | default dict) }}
{{- range $name, $value := $plain }}
  {{- if hasKey $own (print "YARDWATCH_" $name) }}
    {{- fail (printf "env: the chart sets YARDWATCH_%s itself; change the value that it comes from" $name) }}
  {{- end }}
- { name: YARDWATCH_{{ $name }}, value: {{ quote $value }} }
{{- end }}
{{- range $name, $source := $secret }}
- { name: YARDWATCH_{{ $name }}, valueFrom: { secretKeyRef: {{ toJson $source }} } }
{{- end }}
{{- range $name, $value := $own }}
- { name: {{ quote $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | replace "$" "$$" | quote }} }
{{- end }}
{{- end }}
