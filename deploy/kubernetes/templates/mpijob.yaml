{{- $workers := .Values.workers -}}
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: {{ .Release.Name | quote }}
spec:
  slotsPerWorker: 1
  launcherCreationPolicy: WaitForWorkersReady
  sshAuthMountPath: /home/gridloom/.ssh
  runPolicy:
    cleanPodPolicy: All
    # It is a service, so no number of restarts ends it.
    backoffLimit: 2147483647
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          {{- include "gridloom.pod" . | nindent 10 }}
          containers:
            - name: launcher
              {{- include "gridloom.container" . | nindent 14 }}
              command: [sh, /etc/gridloom/launch]
              env:
                - {name: GRIDLOOM_CONNECTION, value: /data/state/connection.json}
                {{- range $name, $value := .Values.env }}
                {{- $text := ternary $value (toJson $value) (kindIs "string" $value) }}
                {{- /* Kubernetes would expand $(NAME). */}}
                - {name: {{ quote $name }}, value: {{ $text | replace "$" "$$" | quote }}}
                {{- end }}
              resources:
                requests: {cpu: 100m, memory: 256Mi}
                limits: {memory: 1Gi}
              # The service is probed from here, since it starts only once the workers are ready.
              # The kubelet's own gRPC probe does not speak TLS.
              {{- range $probe, $failures := dict "startupProbe" 60 "readinessProbe" 1 "livenessProbe" 30 }}
              {{ $probe }}:
                exec: {command: [gridloom, status]}
                periodSeconds: 10
                timeoutSeconds: 15
                failureThreshold: {{ $failures }}
              {{- end }}
    Worker:
      replicas: {{ int $workers.count }}
      restartPolicy: OnFailure
      template:
        spec:
          {{- include "gridloom.pod" . | nindent 10 }}
            - {name: shm, emptyDir: {medium: Memory, sizeLimit: {{ quote $workers.sharedMemory }}}}
            - name: secrets
              projected:
                defaultMode: 0440
                sources:
                  - secret:
                      name: {{ .Values.token.existingSecret | default (print .Release.Name "-token") | quote }}
                      items: [{key: token, path: token}]
                  - secret:
                      name: {{ .Values.tls.existingSecret | default (print .Release.Name "-tls") | quote }}
                      items:
                        - {key: tls.crt, path: tls.crt}
                        - {key: tls.key, path: tls.key}
                        - {key: {{ quote .Values.tls.authorityKey }}, path: ca.crt}
          nodeSelector: {{ toJson $workers.nodeSelector }}
          tolerations: {{ toJson $workers.tolerations }}
          containers:
            - name: worker
              {{- include "gridloom.container" . | nindent 14 }}
                - {name: shm, mountPath: /dev/shm}
                - {name: secrets, mountPath: /etc/gridloom-secrets, readOnly: true}
              command: [/usr/sbin/sshd, -De, -f, /etc/gridloom/sshd_config]
              ports:
                - {name: ssh, containerPort: 2222}
                - {name: grpc, containerPort: 5000}
                - {name: metrics, containerPort: 9464}
              resources:
                requests: {cpu: {{ int $workers.cpus }}}
                limits:
                  memory: {{ quote $workers.memory }}
                  {{- if $workers.gpus }}
                  nvidia.com/gpu: {{ int $workers.gpus }}
                  {{- end }}
              readinessProbe: {tcpSocket: {port: ssh}, periodSeconds: 5}
              livenessProbe: {tcpSocket: {port: ssh}, periodSeconds: 30}
              lifecycle:
                preStop:
                  exec: {command: [sh, /etc/gridloom/stop-rank]}
