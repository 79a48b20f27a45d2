apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  annotations:
    serving.kserve.io/deploymentMode: Standard
  labels:
    app.kubernetes.io/managed-by: gauntlet
    gauntlet/arena: arena-1
    gauntlet/deployment: chaiml-7b07-69d4-linea-27339-v14
    networking.kserve.io/visibility: cluster-local
  name: chaiml-7b07-69d4-linea-27339-v14
  namespace: gauntlet
spec:
  predictor:
    automountServiceAccountToken: false
    containers:
    - args:
      - /mnt/models
      - --port
      - "8080"
      - --served-model-name
      - chaiml-7b07-69d4-linea-27339-v14
      - --max-num-seqs
      - "64"
      - --max-model-len
      - "32768"
      - --tensor-parallel-size
      - "1"
      - --load-format
      - safetensors
      - --config-format
      - hf
      - --tokenizer-mode
      - hf
      - --generation-config
      - vllm
      - --no-trust-remote-code
      - --language-model-only
      - --disable-fastapi-docs
      - --shutdown-timeout
      - "20"
      command:
      - vllm
      - serve
      env:
      - name: VLLM_NO_USAGE_STATS
        value: "1"
      - name: DO_NOT_TRACK
        value: "1"
      - name: HF_HUB_OFFLINE
        value: "1"
      - name: HF_HUB_DISABLE_TELEMETRY
        value: "1"
      - name: VLLM_USE_MODELSCOPE
        value: "false"
      - name: VLLM_LOGGING_COLOR
        value: "0"
      - name: VLLM_HOST_IP
        value: 127.0.0.1
      - name: GLOO_SOCKET_IFNAME
        value: lo
      - name: NCCL_SOCKET_IFNAME
        value: lo
      - name: STORAGE_URI
        value: s3://models/chaiml-7b07-69d4-linea-27339-v14/
      - name: HOME
        value: /tmp
      - name: USER
        value: vllm
      image: vllm/vllm-openai:v0.35.0
      livenessProbe:
        failureThreshold: 12
        httpGet:
          path: /health
          port: 8080
        periodSeconds: 5
        timeoutSeconds: 5
      name: kserve-container
      ports:
      - containerPort: 8080
        protocol: TCP
      readinessProbe:
        failureThreshold: 3
        httpGet:
          path: /health
          port: 8080
        periodSeconds: 5
        timeoutSeconds: 5
      resources:
        limits:
          cpu: "8"
          memory: 64Gi
          nvidia.com/gpu: "1"
        requests:
          cpu: "3"
          memory: 12Gi
          nvidia.com/gpu: "1"
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
          - ALL
        runAsGroup: 0
        runAsNonRoot: true
        runAsUser: 2000
      startupProbe:
        failureThreshold: 372
        httpGet:
          path: /health
          port: 8080
        periodSeconds: 5
        timeoutSeconds: 5
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
      - mountPath: /dev/shm
        name: shm
    enableServiceLinks: false
    maxReplicas: 2
    minReplicas: 1
    securityContext:
      seccompProfile:
        type: RuntimeDefault
    serviceAccountName: models
    volumes:
    - emptyDir:
        medium: Memory
      name: shm
