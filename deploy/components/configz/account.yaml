# The account whose token `rollward scheduler inspect` shows to a scheduler, to read its /configz.
# Give it nothing more: Rollward checks, and does not send the token of an account that has other rights.
apiVersion: v1
kind: ServiceAccount
metadata: { name: rollward-configz, namespace: kube-system }
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: rollward-configz }
rules:
  - { nonResourceURLs: [/configz], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: rollward-configz }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollward-configz }
subjects: [{ kind: ServiceAccount, name: rollward-configz, namespace: kube-system }]
