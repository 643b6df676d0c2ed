{{- range $name, $port := dict (include "gridloom.service" .) "grpc" (print .Release.Name "-metrics") "metrics" }}
{{- $isApi := eq $port "grpc" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {app.kubernetes.io/name: gridloom, app.kubernetes.io/component: {{ $port }}}
spec:
  # Metrics need no token, so they never leave the cluster.
  type: {{ ternary $.Values.service.type "ClusterIP" $isApi | quote }}
  # Worker 0 has rank 0.
  selector:
    {{ include "gridloom.pods" $ }}
    training.kubeflow.org/job-role: worker
    training.kubeflow.org/replica-index: "0"
  ports:
    - {name: {{ $port }}, port: {{ ternary (int $.Values.service.port) 9464 $isApi }}, targetPort: {{ $port }}}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name | quote }}
spec:
  podSelector:
    matchLabels: { {{- include "gridloom.pods" . -}} }
  policyTypes: [Ingress]
  ingress:
    # MPI and NCCL take any ports, and ask for no password.
    - from:
        - podSelector:
            matchLabels: { {{- include "gridloom.pods" . -}} }
    {{- range $port, $peers := dict "grpc" .Values.networkPolicy.clients "metrics" .Values.networkPolicy.scrapers }}
    {{- /* An empty list would admit everyone. */}}
    {{- if $peers }}
    - from: {{ toJson $peers }}
      ports: [{port: {{ $port }}}]
    {{- end }}
    {{- end }}
