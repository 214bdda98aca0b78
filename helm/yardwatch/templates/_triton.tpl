{{/* The containers of Triton's Pods: the stock image, given the models of Yardwatch's. Takes (list $ IT). */}}
{{- define "yardwatch.triton" -}}
{{- $ := first . }}
{{- $it := last . }}
{{- $export := dict "uses" list -}}
initContainers:
  - name: models
    # It runs again, over its earlier work, when the node restarts.
    command: [sh, -c, 'rm -rf /data/models && exec yardwatch models export --out /data/models "$@"', sh]
    args:
      - --triton={{ $.Values.triton.backend }}
      - --instances={{ $.Values.triton.instances }}
      - {{ print "--embedder=" $.Values.models.embedder | quote }}
      {{- range prepend $.Values.models.others $.Values.models.detector }}
      - {{ print "--model=" . | quote }}
      {{- end }}
    {{- include "yardwatch.container" (list $ $export) | nindent 4 }}
containers:
  - name: triton
    image: {{ quote $.Values.triton.image }}
    command: [tritonserver]
    args:
      - --model-repository=/data/models
      - --http-address=0.0.0.0
      - --grpc-address=0.0.0.0
      - --metrics-address=0.0.0.0
      # Clients look its name up, and so find new replicas, only when a connection ends.
      - --grpc-max-connection-age=60000
      - --grpc-max-connection-age-grace=10000
      - --exit-timeout-secs=10
    env:
      {{- range $name, $value := mergeOverwrite (dict "HOME" "/tmp" "ORT_DISABLE_TELEMETRY" "1") ($it.env | default dict) }}
      - { name: {{ quote $name }}, value: {{ quote $value }} }
      {{- end }}
    {{- include "yardwatch.ports" $it | nindent 4 }}
    # TensorRT takes minutes to build its engines.
    startupProbe: { httpGet: { path: /v2/health/ready, port: health }, periodSeconds: 2, failureThreshold: 900 }
    readinessProbe: { httpGet: { path: /v2/health/ready, port: health }, periodSeconds: 5, timeoutSeconds: 3 }
    livenessProbe: { httpGet: { path: /v2/health/live, port: health }, timeoutSeconds: 5, failureThreshold: 6 }
    resources: {{ toJson $it.resources }}
    {{- include "yardwatch.confined" $ | nindent 4 }}
    volumeMounts:
      - { name: tmp, mountPath: /tmp }
      - { name: data, mountPath: /data, readOnly: true }
{{ include "yardwatch.volumes" (list $ $export) }}
{{- end }}

{{- define "yardwatch.ports" -}}
ports:
  {{- range $name, $port := .ports }}
  - { name: {{ $name }}, containerPort: {{ $port }} }
  {{- end }}
{{- end }}
