apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "gauntlet.metadata" (list . "gauntlet" dict) }}
rules:
  - {apiGroups: [serving.kserve.io], resources: [inferenceservices], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, create, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [create, delete]}
  - {apiGroups: [""], resources: [pods, events, services], verbs: [list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "gauntlet.metadata" (list . "gauntlet" dict) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gauntlet}
subjects:
  - kind: ServiceAccount
    name: gauntlet
    namespace: {{ include "gauntlet.serverNamespace" . }}
