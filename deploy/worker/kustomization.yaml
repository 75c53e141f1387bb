# The workers and their role, which is bound nowhere yet.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - account.yaml
  - role.yaml
  - deployment.yaml
configMapGenerator:
  - name: rollward
    namespace: rollward
    literals:
      - TEMPORAL_ADDRESS=temporal-frontend.temporal:7233
      - TEMPORAL_NAMESPACE=default
      - ROLLWARD_CLUSTER=default
