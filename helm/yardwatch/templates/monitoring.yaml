{{- if .Values.monitoring.enabled }}
{{- $job := include "yardwatch.job" . }}
{{- $metadata := include "yardwatch.metadata" (list . "monitoring") | fromYaml }}
{{- $_ := merge $metadata.labels (.Values.monitoring.labels | default dict) }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels: {{- include "yardwatch.selector" (list . "") | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: { name: {{ include "yardwatch.tokenSecret" . | quote }}, key: token }
      relabelings:
        - { action: replace, targetLabel: job, replacement: {{ quote $job }} }
        - { action: replace, targetLabel: service, sourceLabels: [__meta_kubernetes_pod_container_name] }
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec: {{- .Files.Get "files/rules.yml" | replace `job="yardwatch"` (printf `job="%s"` $job) | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ mergeOverwrite $metadata (dict "labels" (dict "grafana_dashboard" "1")) | toJson }}
data:
  yardwatch.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
