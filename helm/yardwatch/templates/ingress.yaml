{{- with .Values.ingress }}
{{- if .host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "yardwatch.metadata" (list $ "alerting") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls: [{ hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }} }]
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /evidence
            pathType: Prefix
            backend:
              service: { name: {{ include "yardwatch.nameOf" (list $ "alerting") }}, port: { name: http } }
{{- end }}
{{- end }}
