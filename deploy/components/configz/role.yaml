apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: rollward-configz, namespace: kube-system }
rules:
  # This reaches any port of any pod in the namespace, past network policies.
  - { apiGroups: [""], resources: [pods/portforward], verbs: [get, create] }
  - { apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [rollward-configz], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: rollward-configz, namespace: kube-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: rollward-configz }
subjects: [{ kind: ServiceAccount, name: rollward, namespace: rollward }]
