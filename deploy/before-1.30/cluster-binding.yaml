apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: rollward }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollward }
subjects: [{ kind: ServiceAccount, name: rollward, namespace: rollward }]
