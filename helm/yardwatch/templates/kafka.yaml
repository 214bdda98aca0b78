{{- if eq .Values.kafka.mode "bundled" }}
{{- $who := list . "kafka" }}
{{- $kafka := .Values.kafka.bundled }}
{{- $cpu := mulf 0.047 .Values.load.cameras (divf .Values.load.analyseFps 5) 1500 | ceil | int }}
apiVersion: v1
kind: Service
metadata: {{- include "yardwatch.metadata" $who | nindent 2 }}
spec:
  selector: {{- include "yardwatch.selector" $who | nindent 4 }}
  ports: [{ name: kafka, port: 9092, targetPort: kafka }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "yardwatch.metadata" $who | nindent 2 }}
spec:
  serviceName: {{ include "yardwatch.nameOf" $who }}
  selector:
    matchLabels: {{- include "yardwatch.selector" $who | nindent 6 }}
  template:
    metadata:
      # Without a version, so that a new Yardwatch does not restart it.
      labels: {{- include "yardwatch.selector" $who | nindent 8 }}
    spec:
      {{- include "yardwatch.pod" (list . 1000) | nindent 6 }}
      terminationGracePeriodSeconds: 60
      containers:
        - name: kafka
          image: {{ quote $kafka.image }}
          command: [sh, -c, {{ .Files.Get "files/kafka.sh" | toJson }}, sh]
          args: {{ (include "yardwatch.kafka" . | fromYaml).brokers | toJson }}
          ports: [{ name: kafka, containerPort: 9092 }]
          startupProbe: { tcpSocket: { port: kafka }, periodSeconds: 2, failureThreshold: 300 }
          readinessProbe: { tcpSocket: { port: kafka }, periodSeconds: 5 }
          livenessProbe: { tcpSocket: { port: kafka }, failureThreshold: 6 }
          resources: {{ mergeOverwrite (dict "requests" (dict "cpu" (printf "%dm" $cpu) "memory" "1Gi") "limits" (dict "memory" "2Gi")) ($kafka.resources | default dict) | toJson }}
          {{- include "yardwatch.confined" . | nindent 10 }}
          volumeMounts:
            - { name: data, mountPath: /var/lib/kafka/data }
            - { name: tmp, mountPath: /tmp }
      volumes: [{ name: tmp, emptyDir: {} }]
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: {{ $kafka.size }} } }
        {{- with $kafka.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
{{- end }}
