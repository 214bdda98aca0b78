{{- with .Values.console }}
{{- if .enabled }}
{{- $who := list $ "console" }}
{{- $name := include "yardwatch.nameOf" $who }}
{{- $saves := eq $.Values.site.owner "console" }}
{{- $site := include "yardwatch.siteSecret" $ }}
{{- $at := printf "%s-%%s.%s.svc:%%d" (include "yardwatch.name" $) $.Release.Namespace }}
{{- $it := dict "uses" list "calls" true "site" $site "users" .usersSecret "ports" (dict "web" 7800) }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "yardwatch.metadata" $who | nindent 2 }}
spec:
  replicas: 1 # Sessions are in its memory.
  revisionHistoryLimit: 3
  selector:
    matchLabels: {{- include "yardwatch.selector" $who | nindent 6 }}
  template:
    metadata:
      labels: {{- include "yardwatch.labels" $who | nindent 8 }}
    spec:
      {{- $pod := include "yardwatch.pod" (list $ 10001) | fromYaml }}
      {{- if $saves }}
      {{- $_ := set $pod "automountServiceAccountToken" true }}
      {{- $_ = set $pod "serviceAccountName" $name }}
      {{- end }}
      {{- toYaml $pod | nindent 6 }}
      containers:
        - name: console
          command: [yardwatch]
          args:
            - console
            - grpc://{{ printf $at "alerting" 7706 }}
            - --evidence=http://{{ printf $at "alerting" 7806 }}
            - --ingest=grpc://{{ printf $at "ingest" 7701 }}
            - --tracking=grpc://{{ printf $at "tracking" 7703 }}
            - --reid=grpc://{{ printf $at "reid" 7704 }}
            - --config=/etc/yardwatch/site/site.yaml
            - --host=0.0.0.0
            - --url={{ if .host }}https://{{ .host }}{{ else }}http://localhost:7800{{ end }}
            {{- if .usersSecret }}
            - --users=/etc/yardwatch/users/users.json
            {{- end }}
            {{- if $saves }}
            - --site-secret={{ $site }}
            {{- end }}
          {{- include "yardwatch.container" (list $ $it) | nindent 10 }}
          {{- include "yardwatch.ports" $it | nindent 10 }}
          startupProbe: { httpGet: { path: /, port: web }, periodSeconds: 2, failureThreshold: 90 }
          readinessProbe: { httpGet: { path: /, port: web }, periodSeconds: 5, timeoutSeconds: 3 }
          livenessProbe: { httpGet: { path: /, port: web }, timeoutSeconds: 5, failureThreshold: 6 }
      {{- include "yardwatch.volumes" (list $ $it) | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "yardwatch.metadata" $who | nindent 2 }}
spec:
  selector: {{- include "yardwatch.selector" $who | nindent 4 }}
  ports: [{ name: web, port: 7800, targetPort: web }]
{{- if $saves }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "yardwatch.metadata" $who | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "yardwatch.metadata" $who | nindent 2 }}
rules: [{ apiGroups: [""], resources: [secrets], resourceNames: [{{ $site }}], verbs: [get, patch] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "yardwatch.metadata" $who | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects: [{ kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }} }]
{{- end }}
{{- if and $.Values.networkPolicy.enabled (or $saves .host) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "yardwatch.metadata" $who | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "yardwatch.selector" $who | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- if .host }}
  ingress: [{ ports: [{ port: web }] }] # For the Ingress controller, wherever it runs.
  {{- end }}
  {{- if $saves }}
  egress: [{ ports: [{ port: 443 }, { port: 6443 }] }] # The API server, which no selector can name.
  {{- end }}
{{- end }}
{{- if .host }}
{{- if not .tlsSecret }}
  {{- fail "console.tlsSecret: without a certificate, signing in would show the password" }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "yardwatch.metadata" $who | nindent 2 }}
  annotations: {{ toJson $.Values.ingress.annotations }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls: [{ hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }} }]
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - { path: /, pathType: Prefix, backend: { service: { name: {{ $name }}, port: { name: web } } } }
{{- end }}
{{- end }}
{{- end }}
