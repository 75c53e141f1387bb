apiVersion: v1
kind: Namespace
metadata:
  name: rollward
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: rollward, namespace: rollward }
