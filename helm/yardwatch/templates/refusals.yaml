{{- /* Settings that the schema allows one by one, but that cannot work together. */}}
{{- $kafka := .Values.kafka }}
{{- $name := include "yardwatch.name" . }}
{{- if or (gt (len $name) 40) (not (regexMatch "^[a-z][-a-z0-9]*$" $name)) }}
  {{- fail (printf "%s cannot start the names of Services: name the release with up to 30 letters, digits and hyphens, a letter first" $name) }}
{{- end }}

{{- range $name, $it := include "yardwatch.workloads" . | fromYaml }}
  {{- $at := print "services." $name }}
  {{- $most := int $it.most }}
  {{- if $it.key }}
    {{- $partitions := ternary (min 16 $kafka.partitions) (int64 $kafka.partitions) (eq $it.key "area") }}
    {{- if gt $most $partitions }}
      {{- $why := ternary "" ", for load.cameras," (or $it.fixed (hasKey $it "autoscaling")) }}
      {{- fail (printf "%s: %d replicas%s are more than its %d partitions, so the rest would have no work; see kafka.partitions" $at $most $why $partitions) }}
    {{- end }}
  {{- end }}
  {{- if and $it.sqlite (gt $most 1) }}
    {{- fail (printf "%s: SQLite takes one writer, so several replicas need PostgreSQL; set database.secret" $at) }}
  {{- end }}
  {{- if and (not $most) (ne $name "reid") }}
    {{- fail (printf "%s: without a replica there would be no alerts; only reid can be left out" $at) }}
  {{- end }}
  {{- if and $it.secrets (eq $name "triton") }}
    {{- fail (printf "%s.secrets would go unused; cameras' passwords go to ingest" $at) }}
  {{- end }}
  {{- with $it.autoscaling }}
    {{- if $it.fixed }}
      {{- fail (printf "%s: replicas and autoscaling would undo each other; use autoscaling.minReplicas" $at) }}
    {{- else if gt (int $it.replicas) $most }}
      {{- fail (printf "%s.autoscaling: minReplicas is above maxReplicas" $at) }}
    {{- else if and (eq .kind "keda") $it.signals (not $.Values.monitoring.prometheusUrl) }}
      {{- fail (printf "%s.autoscaling: KEDA reads its signals from Prometheus; set monitoring.prometheusUrl" $at) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- range concat (list .Values.models.detector .Values.models.embedder) .Values.models.others }}
  {{- if and (hasPrefix "/mnt/" .) (not (hasKey $.Values.mounts (index (splitList "/" .) 2))) }}
    {{- fail (printf "models: %s is on none of the volumes in `mounts`" .) }}
  {{- end }}
{{- end }}

{{- if eq $kafka.mode "external" }}
  {{- with $kafka.external }}
    {{- if not .brokers }}
      {{- fail "kafka.external.brokers: an external Kafka needs at least one HOST:PORT" }}
    {{- else if not (has (len (compact (list .sasl .username .passwordSecret))) (list 0 3)) }}
      {{- fail "kafka.external: sasl, username and passwordSecret go together" }}
    {{- else if and (eq .sasl "PLAIN") (not .tls) }}
      {{- fail "kafka.external: SASL PLAIN without tls would show the password" }}
    {{- end }}
  {{- end }}
{{- else if $kafka.external.brokers }}
  {{- fail "kafka.external.brokers would go unused; set kafka.mode to external" }}
{{- end }}

{{- if and .Values.evidence.secret (not .Values.evidence.url) }}
  {{- fail "evidence.secret would go unused; set evidence.url to s3://BUCKET/PREFIX" }}
{{- end }}
{{- if and .Values.ingress.host (not .Values.ingress.tlsSecret) }}
  {{- fail "ingress.tlsSecret: without a certificate, requests for evidence would show the token" }}
{{- end }}

{{- with .Values.site.file }}
  {{- if gt (len .) 1048576 }}
    {{- fail "site.file: a Secret holds at most 1 MiB; split the site into several releases" }}
  {{- else if not (contains ":" .) }}
    {{- fail "site.file takes the file's text, not its name: --set-file site.file=site.yaml" }}
  {{- end }}
{{- end }}
