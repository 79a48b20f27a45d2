apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  annotations:
    serving.kserve.io/deploymentMode: Standard
  labels:
    app.kubernetes.io/managed-by: gauntlet
    gauntlet/arena: arena-1
    gauntlet/deployment: chaiml-pony-d3a-mv1-plc-89556-v4
    networking.kserve.io/visibility: cluster-local
    team: chat
  name: chaiml-pony-d3a-mv1-plc-89556-v4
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
      - chaiml-pony-d3a-mv1-plc-89556-v4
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
      - --kv-cache-dtype
      - fp8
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
        value: s3://models/chaiml-pony-d3a-mv1-plc-89556-v4/
      - name: HOME
        value: /cache
      - name: USER
        value: vllm
      - name: VLLM_ROCM_USE_AITER
        value: "1"
      image: vllm/vllm-openai-rocm:v0.35.0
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
          amd.com/gpu: "1"
          cpu: "8"
          memory: 200Gi
        requests:
          amd.com/gpu: "1"
          cpu: "3"
          memory: 12Gi
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
          - ALL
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
      - mountPath: /cache
        name: cache
    enableServiceLinks: false
    maxReplicas: 8
    minReplicas: 2
    nodeSelector:
      amd.com/gpu.product-name: AMD_Instinct_MI300X_OAM
    serviceAccountName: models
    tolerations:
    - effect: NoSchedule
      key: amd.com/gpu
      operator: Exists
    volumes:
    - emptyDir:
        medium: Memory
      name: shm
    - name: cache
      persistentVolumeClaim:
        claimName: kernels
