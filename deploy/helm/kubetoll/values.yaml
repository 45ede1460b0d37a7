# single: one pod with every role and a volume.
# distributed: receivers and workers. It needs clickhouse.existingSecret, credentials.existingSecret and kafka.brokers.
#   With sources and no brokers, there are no receivers.
mode: single

# This cluster's name in the bill, as given to `webhook-config --cluster`, or as its provider calls it.
cluster: default

# The configuration file; see docs/configuration.md. Quote amounts.
config: {}

# Where to pull audit logs from, after any under config; see docs/importing.md. Such as:
#   - cloudwatch: {log_groups: "/aws/eks/*/cluster"}
sources: []

image:
  # Where you pushed the image of deploy/Dockerfile.
  repository: kubetoll
  # Default: the chart's appVersion.
  tag: ""
  # Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

credentials:
  # A Secret with tls.crt, tls.key and tokens.json. Without one, the single pod keeps its own on its volume.
  existingSecret: ""

clickhouse:
  # A Secret that holds a DSN under `key`. Without one, the single pod runs the embedded engine.
  existingSecret: ""
  key: dsn

kafka:
  brokers: []
  topic: kubetoll
  group: kubetoll
  # Used only if the topic has to be created.
  partitions: 12
  tls:
    enabled: false
    # A Secret with ca.crt, for a private authority.
    caSecret: ""
    # A Secret with tls.crt and tls.key, for a client certificate.
    clientSecret: ""
  sasl:
    # plain, scram-sha-256 or scram-sha-512; or azure or aws, which use the service account's identity and no Secret.
    mechanism: ""
    # A Secret with username and password.
    existingSecret: ""

# What kubetoll reads from this cluster with its service account. With nothing, it gets no token.
scrape:
  # The apiservers' metrics and the namespaces' labels.
  enabled: true
  # Resources whose objects are counted by namespace, by API group. Only metadata is fetched, but
  # RBAC's `list` allows whole objects, so secrets and configmaps are left for you to add.
  countObjects:
    core: [nodes, persistentvolumeclaims, persistentvolumes, pods, serviceaccounts, services]
    apps: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    batch: [cronjobs, jobs]
    coordination.k8s.io: [leases]
    discovery.k8s.io: [endpointslices]
    networking.k8s.io: [ingresses, networkpolicies]

serviceAccount:
  # The cloud identity that reads sources: eks.amazonaws.com/role-arn, iam.gke.io/gcp-service-account
  # or azure.workload.identity/client-id. The modules of deploy/terraform print it.
  annotations: {}

# The webhook. An apiserver on the host network cannot resolve cluster DNS, so it is given this Service's IP.
service:
  type: ClusterIP
  # Fix it, so that the apiserver's configuration survives a reinstall.
  clusterIP: ""
  port: 8443
  nodePort: null
  annotations: {}
  loadBalancerSourceRanges: []

# Receives the apiserver's traces, for exact response sizes, on port 4317 of the same Service.
otlp:
  enabled: false

# The console and the API.
console:
  enabled: true
  # Where your ingress serves it, such as https://portal.example.com/kubetoll, or only the path of that.
  url: ""
  # Requests a second for each token or person, on each replica. 0 is no limit.
  apiRate: 50
  signOn:
    # The file of --sign-on, without its two secret files; see docs/operating.md. It needs url.
    settings: {}
    # A Secret with session-key, and with client-secret unless publicClient is set.
    existingSecret: ""
    publicClient: false
  # These apply in distributed mode. The single pod serves the console itself.
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}

single:
  storage: {size: 20Gi, className: ""}
  spoolSize: 1GiB
  resources:
    requests: {cpu: 250m, memory: 1Gi}
    limits: {memory: 4Gi}

receiver:
  replicas: 2
  # The spool holds requests that were acknowledged while Kafka was down, so it gets a real volume.
  storage: {size: 2Gi, className: ""}
  spoolSize: 1GiB
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 768Mi}

worker:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

# An admission webhook that holds back new workloads while the control plane is in trouble.
# Its mode and thresholds are under `gate` in config.
gate:
  enabled: false
  # These apply with a ClickHouse server. With the embedded engine, the gate is a container of the single pod.
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}

# For each workload with several replicas.
podDisruptionBudget:
  enabled: true

# Each list holds NetworkPolicy peers. An empty one admits all.
networkPolicy:
  enabled: true
  # To the webhook, OTLP and the gate. Pod selectors do not match the host network: use ipBlock.
  apiserversFrom: []
  consoleFrom: []
  metricsFrom: []
  # Egress rules. Empty leaves egress open.
  egress: []

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
  # A Secret with a viewer's token under `token`. It adds a scrape of the costs, and their alert rules.
  # If networkPolicy.consoleFrom is set, it must admit Prometheus.
  costsTokenSecret: ""
prometheusRule:
  enabled: false
  # Also alert on the control plane's objectives, from the metrics that your Prometheus has of it.
  controlPlane: true
  labels: {}

# For every pod.
pod:
  annotations: {}
  labels: {}
  # On OpenShift, set the three IDs to null.
  securityContext:
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # Any flag, as KUBETOLL_LOG_LEVEL.
  extraEnv: []
  # For files that config names, such as other clusters' kubeconfigs.
  extraVolumes: []
  extraVolumeMounts: []
