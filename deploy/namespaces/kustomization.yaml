# Workers that may act in chosen namespaces. Name yours both here and in bindings.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../worker
  - bindings.yaml
configMapGenerator:
  - name: rollward
    namespace: rollward
    behavior: merge
    literals:
      - ROLLWARD_NAMESPACES=shop,blog
