{{- range $name, $it := include "yardwatch.workloads" . | fromYaml }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "yardwatch.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # Or an outage of Kafka would block every drain.
  selector:
    matchLabels: {{- include "yardwatch.selector" (list $ $name) | nindent 6 }}
{{- end }}
