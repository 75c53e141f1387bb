# Workers that may act in every namespace. For chosen ones, see namespaces/.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - before-1.30
components:
  - components/held-warning
