{{- /* Each change of replicas pauses a consumer group briefly, so changes are few and gradual. */}}
{{- define "yardwatch.behavior" -}}
behavior:
  scaleUp: { stabilizationWindowSeconds: 60, policies: [{ type: Percent, value: 50, periodSeconds: 60 }] }
  scaleDown: { stabilizationWindowSeconds: 600, policies: [{ type: Pods, value: 1, periodSeconds: 120 }] }
{{- end }}

{{- range $name, $it := include "yardwatch.workloads" . | fromYaml }}
{{- with $it.autoscaling }}
{{- $targets := mergeOverwrite (dict "cpu" 80 "lag" 100 "shed" 0.02 "queue" 8) . }}
---
{{- if eq .kind "hpa" }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "yardwatch.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ include "yardwatch.nameOf" (list $ $name) }} }
  minReplicas: {{ $it.replicas }}
  maxReplicas: {{ $it.most }}
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: {{ $targets.cpu }} } }
  {{- include "yardwatch.behavior" $ | nindent 2 }}
{{- else }}
{{- $own := printf `{job="%s",service="%s"}` (include "yardwatch.job" $) $name }}
{{- $shed := printf "sum(rate(yardwatch_shed_frames_total%s[2m]))" $own }}
{{- $queries := dict
  "lag" (printf "avg(avg_over_time(yardwatch_lag_messages%s[1m]))" $own)
  "shed" (printf "%s / (sum(rate(yardwatch_consumed_total%s[2m])) > 0)" $shed $own)
  "queue" (printf "avg(sum by (instance) (avg_over_time(nv_inference_pending_request_count%s[1m])))" $own) }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "yardwatch.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: { name: {{ include "yardwatch.nameOf" (list $ $name) }} }
  minReplicaCount: {{ $it.replicas }}
  maxReplicaCount: {{ $it.most }}
  advanced:
    horizontalPodAutoscalerConfig: {{- include "yardwatch.behavior" $ | nindent 6 }}
  triggers:
    # Lag and shedding fall to nothing once there are enough replicas. CPU then holds the number.
    - { type: cpu, metricType: Utilization, metadata: { value: {{ quote $targets.cpu }} } }
    {{- range $it.signals }}
    - type: prometheus
      name: {{ . }}
      metricType: Value
      metadata:
        serverAddress: {{ quote $.Values.monitoring.prometheusUrl }}
        query: {{ get $queries . | quote }}
        threshold: {{ get $targets . | quote }}
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
