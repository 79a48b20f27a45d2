{{- $server := .Values.server }}
{{- if $server.enabled }}
{{- $secret := required "server.environmentSecret is not set: name the Secret that holds GAUNTLET_DATABASE_URL and GAUNTLET_ADMIN_KEY" $server.environmentSecret }}
apiVersion: apps/v1
kind: Deployment
{{ include "gauntlet.metadata" (list . "gauntlet" dict) }}
spec:
  replicas: {{ int $server.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{ include "gauntlet.server" . }}
  template:
    metadata:
      labels:
        {{- include "gauntlet.labels" . | nindent 8 }}
        app.kubernetes.io/component: server
      annotations:
        checksum/settings: {{ include "gauntlet.settings" . | sha256sum | quote }}
        {{- with $server.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: gauntlet
      enableServiceLinks: false # a Service's variables could be taken for settings
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "gauntlet.server" $ }}
        {{- end }}
      nodeSelector: {{ toJson $server.nodeSelector }}
      tolerations: {{ toJson $server.tolerations }}
      containers:
        - name: gauntlet
          image: {{ include "gauntlet.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          envFrom:
            - secretRef: {name: {{ quote $secret }}}
          env:
            - {name: GAUNTLET_CONFIG, value: /etc/gauntlet/settings/gauntlet.toml}
            - {name: GAUNTLET_SERVER_DATA, value: /data}
            {{- /* Named, so that a pod waits for them. Without them each replica would make its own. */}}
            {{- range list "GAUNTLET_DATABASE_URL" "GAUNTLET_ADMIN_KEY" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}}
            {{- end }}
            {{- range $server.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ include "gauntlet.port" . }}}
          startupProbe: # allows an hour for the database's migrations
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 1800
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop: # requests still arrive until every proxy has heard that the pod is going
              sleep: {seconds: 5}
          resources: {{ toJson $server.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/gauntlet/settings, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- if $server.kubeconfigSecret }}
            - {name: kubeconfigs, mountPath: /etc/gauntlet/kubeconfigs, readOnly: true}
            {{- end }}
      volumes:
        - {name: settings, configMap: {name: gauntlet}}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- with $server.kubeconfigSecret }}
        - {name: kubeconfigs, secret: {secretName: {{ quote . }}}}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "gauntlet.metadata" (list . "gauntlet" dict) }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ include "gauntlet.server" . }}
{{- end }}
