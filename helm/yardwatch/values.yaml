# These defaults need no operator and no outside service. values-production.yaml is the other end.

image:
  repository: yardwatch # You build it, from deploy/Dockerfile.
  tag: "" # By default, the chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []

site:
  # The site file's text: --set-file site.file=site.yaml
  # Without one there is a single silent camera, whose camera_fault shows that alerts arrive.
  file: ""
  # helm: every upgrade and rollback writes `file`.
  # console: `file` seeds a Secret of its own once, which the console saves to and Helm never changes.
  owner: helm

# What CPU requests and, unless they are set below, the numbers of replicas are calculated for.
load:
  cameras: 2
  analyseFps: 10

# Each takes: replicas, autoscaling, resources, secrets, env, egress, nodeSelector, tolerations,
# podAnnotations. For example:
#   ingest: {secrets: [cameras]}    Each key of these Secrets becomes an environment variable.
#   detection: {autoscaling: {kind: keda, maxReplicas: 12}}
services:
  ingest: {}
  detection: {}
  tracking: {}
  reid: {}
  behaviour: {}
  alerting: {}
  triton: {}

env: {} # For every Yardwatch container, such as OTEL_EXPORTER_OTLP_ENDPOINT.

# Volume sources by name, which every Yardwatch container can read at /mnt/NAME.
mounts: {}

models:
  detector: people # A bundled name, or a path such as /mnt/models/quay.onnx.
  embedder: osnet
  others: [] # The paths of those that the site file names, for Triton to serve too.

triton:
  image: nvcr.io/nvidia/tritonserver:26.06-py3
  backend: onnxruntime # On the CPU. With onnxruntime-gpu or tensorrt, each replica takes a GPU.
  instances: 2 # Of each model. On the CPU, each uses a core.

token:
  secret: "" # Your own Secret, with the key `token`. By default one is generated, once.

console:
  enabled: true
  usersSecret: "" # With the key users.json. By default, `operator` signs in with the token.
  host: "" # For an Ingress of its own, with the class and annotations of `ingress`.
  tlsSecret: ""

publicUrl: "" # Where subscribers reach alerting's HTTP port. By default the Ingress or the Service.
ingress: # For evidence. The token travels in its requests, so it needs a certificate.
  host: ""
  tlsSecret: ""
  className: ""
  annotations: {}

kafka:
  mode: bundled # One broker without a login. Or strimzi, or external.
  topicPrefix: yardwatch
  partitions: 16 # Fixed at the first install, and the most replicas that a service can use.
  bundled:
    image: apache/kafka:4.1.2
    size: 30Gi
    storageClass: ""
    resources: {}
  strimzi:
    replicas: 3
    size: 100Gi
    storageClass: ""
    resources: {}
    listeners: [] # More of Strimzi's listeners, for subscribers outside the cluster.
  external:
    brokers: [] # HOST:PORT
    tls: true
    caSecret: "" # With the key ca.crt. By default, the system's authorities.
    certSecret: "" # For mutual TLS, with the keys tls.crt and tls.key.
    sasl: "" # SCRAM-SHA-512, SCRAM-SHA-256 or PLAIN.
    username: ""
    passwordSecret: "" # With the key `password`.

database:
  secret: "" # It holds postgresql://USER:PASSWORD@HOST/NAME. By default SQLite, on `storage`.
  key: uri

evidence:
  url: "" # s3://BUCKET/PREFIX. By default a folder, on `storage`.
  secret: "" # Its AWS_ variables.
  serviceAccountAnnotations: {} # Or an identity from your cloud.

storage: # One volume for SQLite and evidence. It survives an uninstall.
  size: 20Gi
  storageClass: ""
  accessMode: ReadWriteOnce # Which keeps the replicas of alerting on one node; or ReadWriteMany.

networkPolicy:
  enabled: true
  # Peers, as in a NetworkPolicy. Yardwatch's own Pods need no entry.
  clients: [{ podSelector: {} }] # Who may call the services, with the token.
  subscribers: [] # Who may reach the bundled or Strimzi's Kafka.
  prometheus: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } } }]
  egress: [] # More rules for every Pod, such as one for a collector of traces.

monitoring:
  enabled: false # A PodMonitor and alert rules for the Prometheus Operator, and Grafana's dashboard.
  labels: {} # By which your Prometheus selects them.
  prometheusUrl: "" # For KEDA.
