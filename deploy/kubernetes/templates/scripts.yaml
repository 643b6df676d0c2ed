apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-scripts
data:
  launch: |
    gridloomd --restart --launcher 'sh /etc/gridloom/mpirun' \
      --state-dir /data/state --cache-dir /data/cache \
      --device {{ if .Values.workers.gpus }}cuda{{ else }}cpu --threads {{ int .Values.workers.cpus }}{{ end }} \
      --listen 0.0.0.0:5000 --metrics 0.0.0.0:9464 \
      --advertise {{ include "gridloom.service" . }}.{{ .Release.Namespace }}.svc:{{ int .Values.service.port }} \
      --token-file /etc/gridloom-secrets/token --tls-ca /etc/gridloom-secrets/ca.crt \
      --tls-cert /etc/gridloom-secrets/tls.crt --tls-key /etc/gridloom-secrets/tls.key &
    trap 'kill $!; wait $!' TERM
    wait $!
    # The service also stops cleanly when a worker's pod is ended. Success would finish the MPIJob.
    exit 1
  mpirun: |
    exec mpirun --hostfile /etc/mpi/hostfile --bind-to none \
      --mca plm_rsh_agent 'ssh -F /etc/gridloom/ssh_config' --mca plm_rsh_no_tree_spawn 1 \
      {{ range $name, $_ := .Values.env }}-x {{ $name }} {{ end }}{{ .Values.mpirunOptions | trim | replace "\n" " " }} \
      sh -c 'echo $$ >/tmp/rank.pid && exec "$@"' rank "$@"
  # On SIGTERM, any rank has the whole service make checkpoints and stop.
  stop-rank: |
    if rank=$(cat /tmp/rank.pid) && kill "$rank"; then
      tail --pid="$rank" --sleep-interval=0.1 --follow /dev/null
    fi
  # The operator's one key is the workers' host key too.
  ssh_config: |
    Port 2222
    BatchMode yes
    ConnectTimeout 10
    ServerAliveInterval 15
    UserKnownHostsFile none
    KnownHostsCommand /bin/sed "s/^/* /" /home/gridloom/.ssh/id_rsa.pub
  sshd_config: |
    Port 2222
    HostKey /home/gridloom/.ssh/id_rsa
    AuthenticationMethods publickey
    DisableForwarding yes
    PidFile none
    ClientAliveInterval 15
    # Kubernetes owns the keys' folder, and every probe would be logged as an error.
    StrictModes no
    LogLevel FATAL
