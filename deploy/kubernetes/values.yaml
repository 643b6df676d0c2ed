# Built from deploy/container/Dockerfile. Required.
image: ""
imagePullSecrets: []

# Each worker is a pod with one rank.
workers:
  count: 2
  gpus: 1 # 0 computes on the CPUs
  cpus: 4
  memory: 16Gi
  sharedMemory: 2Gi # /dev/shm, for NCCL. It counts towards memory
  nodeSelector: {}
  tolerations: []

# Mounted at /data in every pod, so it must be ReadWriteMany, with working locks.
storage:
  existingClaim: ""
  className: ""
  size: 100Gi

# A Secret with the key `token`. Without one, the chart makes its own.
token:
  existingSecret: ""

# A Secret with tls.crt and tls.key. Without one, the chart makes its own.
tls:
  existingSecret: ""
  authorityKey: ca.crt # what clients trust; tls.crt, if that is self-signed

service:
  type: ClusterIP
  port: 5000

# Who may reach the service's port, and its metrics. Both are lists of NetworkPolicy peers.
networkPolicy:
  clients:
    - podSelector:
        matchLabels:
          gridloom/client: "true"
  scrapers:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring

# The time for checkpoints, once a pod is ended.
terminationGracePeriodSeconds: 180

# Variables of every rank, such as GRIDLOOM_CHECKPOINT_SECONDS or NCCL_DEBUG.
env:
  GRIDLOOM_LOG_FORMAT: json

# The rest of mpirun's command line, in the shell's syntax.
mpirunOptions: --mca pml ob1 --mca btl self,tcp
