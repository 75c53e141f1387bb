# The base without its admission policy, whose kind Kubernetes serves from 1.30.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../worker
  - cluster-binding.yaml
components:
  - ../components/preflight
