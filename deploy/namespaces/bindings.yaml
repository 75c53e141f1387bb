apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: rollward, namespace: shop }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollward }
subjects: [{ kind: ServiceAccount, name: rollward, namespace: rollward }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: rollward, namespace: blog }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollward }
subjects: [{ kind: ServiceAccount, name: rollward, namespace: rollward }]
