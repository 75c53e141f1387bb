# The web console. It needs the Secret rollward-console and an Ingress of yours: see docs/reference/console.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - deployment.yaml
  - service.yaml
