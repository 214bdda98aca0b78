apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "yardwatch.metadata" (list . "evidence") | nindent 2 }}
  annotations: {{ toJson .Values.evidence.serviceAccountAnnotations }}
automountServiceAccountToken: false
{{- if not (and .Values.database.secret .Values.evidence.url) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "yardwatch.metadata" (list . "data") | nindent 2 }}
  annotations: { helm.sh/resource-policy: keep }
spec:
  accessModes: [{{ .Values.storage.accessMode }}]
  resources: { requests: { storage: {{ .Values.storage.size }} } }
  {{- with .Values.storage.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
