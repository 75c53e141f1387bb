# Lets the workers read /configz of schedulers in kube-system, for those that do not log their configuration.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - account.yaml
  - role.yaml
