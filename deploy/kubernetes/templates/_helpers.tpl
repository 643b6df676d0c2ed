{{/* The operator gives the release's bare name to a headless Service of its own. */}}
{{- define "gridloom.service" }}{{ .Release.Name }}-api{{ end }}

{{- define "gridloom.claim" }}
{{- .Values.storage.existingClaim | default (print .Release.Name "-data") }}
{{- end }}

{{/* The operator puts this label on all of the job's pods. */}}
{{- define "gridloom.pods" }}training.kubeflow.org/job-name: {{ .Release.Name | quote }}{{ end }}

{{/* What launcher and workers share. It ends within their list of volumes. */}}
{{- define "gridloom.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
volumes:
  - {name: config, configMap: {name: {{ .Release.Name }}-scripts}}
  - {name: data, persistentVolumeClaim: {claimName: {{ include "gridloom.claim" . | quote }}}}
  - {name: tmp, emptyDir: {}}
{{- end }}

{{/* Likewise for their containers. It ends within their list of mounts. */}}
{{- define "gridloom.container" -}}
image: {{ required "set image to one built from deploy/container/Dockerfile" .Values.image | quote }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: config, mountPath: /etc/gridloom, readOnly: true}
  - {name: data, mountPath: /data}
  - {name: tmp, mountPath: /tmp}
{{- end }}
