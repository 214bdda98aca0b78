{{- range $name, $it := include "yardwatch.workloads" . | fromYaml }}
{{- $who := list $ $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "yardwatch.metadata" $who | nindent 2 }}
spec:
  {{- if not $it.autoscaling }}
  replicas: {{ $it.replicas }}
  {{- end }}
  revisionHistoryLimit: 3
  strategy:
    # The old Pod goes first where two cannot share a SQLite file, or no GPU may be spare.
    {{- $alone := or $it.sqlite (hasKey $it.resources.limits "nvidia.com/gpu") }}
    rollingUpdate: { maxSurge: {{ ternary 0 1 $alone }}, maxUnavailable: {{ ternary 1 0 $alone }} }
  selector:
    matchLabels: {{- include "yardwatch.selector" $who | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "yardwatch.labels" $who | nindent 8 }}
        {{- if $it.stores }}
        yardwatch/stores: "true"
        {{- end }}
      {{- with $it.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "yardwatch.pod" (list $ 10001) | nindent 6 }}
      {{- if has "evidence" $it.uses }}
      serviceAccountName: {{ include "yardwatch.nameOf" (list $ "evidence") }}
      {{- end }}
      {{- range $key, $value := pick $it "nodeSelector" "tolerations" }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- if and $it.stores (eq $.Values.storage.accessMode "ReadWriteOnce") }}
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  {{- include "yardwatch.selector" (list $ "") | nindent 18 }}
                  yardwatch/stores: "true"
      {{- else }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "yardwatch.selector" $who | nindent 14 }}
      {{- end }}
      {{- if eq $name "triton" }}
      {{- include "yardwatch.triton" (list $ $it) | nindent 6 }}
      {{- else }}
      {{- $_ := set $it "site" (include "yardwatch.siteSecret" $) }}
      containers:
        - name: {{ $name }}
          command: [yardwatch]
          # A changed site file needs no restart, so the Pod holds no checksum of it.
          args: {{ $it.args | default (list "serve" $name "--config" "/etc/yardwatch/site/site.yaml") | toJson }}
          {{- include "yardwatch.container" (list $ $it) | nindent 10 }}
          {{- include "yardwatch.ports" $it | nindent 10 }}
          startupProbe: { grpc: { port: {{ $it.ports.grpc }}, service: liveness }, periodSeconds: 2, failureThreshold: 90 }
          readinessProbe: { grpc: { port: {{ $it.ports.grpc }} }, periodSeconds: 5, timeoutSeconds: 3 }
          livenessProbe: { grpc: { port: {{ $it.ports.grpc }}, service: liveness }, timeoutSeconds: 5, failureThreshold: 6 }
      {{- include "yardwatch.volumes" (list $ $it) | nindent 6 }}
      {{- end }}
{{- end }}
