# A namespace takes one release. No value is a secret: each Secret named here must exist already.

# Gauntlet's image, for the server and the uploader Jobs. None is published: build deploy/Dockerfile.
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets, for a private registry. Both ServiceAccounts get them.
  pullSecrets: []

# The settings file, as docs/operating.md describes it. The chart sets server.listen and storage.uploader_image.
settings:
  runtime:
    kind: kserve
  # As in {url: "s3://models/gauntlet", endpoint: "https://s3.example.com"}.
  storage: {}
  # As in {main: {gpu: H100, gpu_memory: 80GiB, gpus: 16}}. With no kubeconfig, a cluster is this one.
  clusters: {}

server:
  # false installs only the accounts, the Role and the NetworkPolicy, where engines run and the server does not.
  enabled: true
  # With enabled: false, the server's namespace if it is in this cluster. Its account there gets the Role here.
  # Whoever may create a Job can have it read any Secret of its namespace, so this keeps the server's apart.
  namespace: ""
  replicas: 2
  # The Secret that becomes the environment. It must have GAUNTLET_DATABASE_URL and GAUNTLET_ADMIN_KEY,
  # and may have AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and HF_TOKEN. Restart the server after changing it.
  environmentSecret: gauntlet
  # A Secret of kubeconfigs for further clusters. Its key NAME becomes the file /etc/gauntlet/kubeconfigs/NAME.
  # The image has no credential plugin, so each must hold a token or a client certificate.
  kubeconfigSecret: ""
  # More variables, as in a container's env.
  env: []
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  serviceAccount:
    # As for a cloud role that may read and write the store.
    annotations: {}
    # Makes the Secret gauntlet-token, whose lasting token can go into the kubeconfig of a server elsewhere.
    token: false

# The ServiceAccount gauntlet-models, as which engines and Jobs run. It has no rights in the cluster.
models:
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, with which KServe reads the store. Unless that is
  # AWS, annotate the Secret with serving.kserve.io/s3-endpoint (host:port), s3-usehttps ("1" or "0") and s3-region.
  storeSecret: ""
  # For a cloud role in place of that Secret, as in {eks.amazonaws.com/role-arn: ...}. With storage.cloud_role, Jobs write with it.
  annotations: {}

service:
  type: ClusterIP
  port: 80
  annotations: {}

# Gauntlet speaks plain HTTP, so this is where TLS ends.
ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# Engines ask for no key. This lets only the server reach them, where the cluster's network enforces policies.
networkPolicy:
  enabled: false
  # More peers, as in a NetworkPolicy's from: the gateway of a cluster that the server reaches from outside, or Prometheus.
  alsoFrom: []
