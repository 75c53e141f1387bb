# Optional, and read-only. Without it, a rollout warns that room on the nodes went unchecked.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollward-preflight
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: rollward-preflight }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollward-preflight }
subjects: [{ kind: ServiceAccount, name: rollward, namespace: rollward }]
