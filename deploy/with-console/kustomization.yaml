# The workers of ../, and the console. See docs/reference/console.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../before-1.30
components:
  - ../components/held-warning
  - ../components/console
