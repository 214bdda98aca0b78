{{- range $name, $it := include "yardwatch.workloads" . | fromYaml }}
---
apiVersion: v1
kind: Service
metadata: {{- include "yardwatch.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- if eq $name "triton" }}
  clusterIP: None # So that each client takes turns among all replicas.
  {{- end }}
  selector: {{- include "yardwatch.selector" (list $ $name) | nindent 4 }}
  ports:
    {{- range $port, $number := $it.ports }}
    - { name: {{ $port }}, port: {{ $number }}, targetPort: {{ $port }} }
    {{- end }}
{{- end }}
