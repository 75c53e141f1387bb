# On a sandbox started with --kubernetes 1.23, after kubectl apply -f examples/web.yaml -f examples/scheduler.yaml:
#   rollward pipeline start -f examples/pipeline.yaml
name: december-upgrade
onFailure: rollback
stages:
  - name: config
    apply:
      manifests:
        - { apiVersion: v1, kind: ConfigMap, metadata: { name: web-settings }, data: { theme: winter } }
  - name: web
    needs: [config]
    rollout: { target: deployment/web, image: "web:v6" }
  - name: scheduler
    needs: [web]
    approval: before-scheduler
    schedulerUpgrade:
      target: deployment/my-scheduler
      namespace: kube-system
      image: registry.k8s.io/kube-scheduler:v1.23.6
