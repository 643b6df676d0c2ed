{{- /* They are made once and kept, so that copies of connection.json stay good. */}}
{{- $made := dict }}
{{- if not .Values.token.existingSecret }}
{{- $_ := set $made "token" (dict "token" (randAlphaNum 48 | b64enc)) }}
{{- end }}
{{- if not .Values.tls.existingSecret }}
{{- $host := printf "%s.%s.svc" (include "gridloom.service" .) .Release.Namespace }}
{{- $own := genSelfSignedCert "gridloom" nil (list $host) 3650 }}
{{- $_ := set $made "tls" (dict "tls.crt" (b64enc $own.Cert) "tls.key" (b64enc $own.Key) .Values.tls.authorityKey (b64enc $own.Cert)) }}
{{- end }}
{{- range $kind, $data := $made }}
{{- $name := printf "%s-%s" $.Release.Name $kind }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  annotations: {helm.sh/resource-policy: keep}
data: {{ (lookup "v1" "Secret" $.Release.Namespace $name).data | default $data | toJson }}
{{- end }}
