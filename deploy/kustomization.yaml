# Workers that may act in every namespace. For chosen ones, see namespaces/.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - worker
  - cluster-binding.yaml
components:
  - components/preflight
  - components/held-warning
