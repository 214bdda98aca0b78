{{- if not .Values.token.secret }}
{{- $found := lookup "v1" "Secret" .Release.Namespace (include "yardwatch.tokenSecret" .) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "yardwatch.metadata" (list . "token") | nindent 2 }}
  annotations: { helm.sh/resource-policy: keep }
data:
  token: {{ dig "data" "token" (randAlphaNum 32 | b64enc) $found | quote }}
{{- end }}

{{- /* The site file is a Secret, since a camera's URL may hold its login. */}}
{{- if eq .Values.site.owner "helm" }}
{{- $standIn := b64enc "cameras: {example: {source: 'push://'}}\n" }}
{{- $inForce := lookup "v1" "Secret" .Release.Namespace (include "yardwatch.siteSecret" .) | dig "data" "site.yaml" $standIn }}
{{- if and (not .Values.site.file) (ne $inForce $standIn) }}
  {{- fail "site.file is empty, which would remove every camera; give it again: --set-file site.file=site.yaml" }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "yardwatch.metadata" (list . "site") | nindent 2 }}
data:
  site.yaml: {{ .Values.site.file | default "" | b64enc | default $standIn }}
{{- else if and .Values.site.file (not (lookup "v1" "Secret" .Release.Namespace (include "yardwatch.siteSecret" .))) }}
---
# As a hook it is no part of the release, so no upgrade, rollback or uninstall touches it.
apiVersion: v1
kind: Secret
metadata:
  {{- include "yardwatch.metadata" (list . "console-site") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "2" # After the file's check.
    helm.sh/hook-delete-policy: hook-failed
data:
  site.yaml: {{ b64enc .Values.site.file }}
{{- end }}
