# For: rollward worker --config examples/worker-config.yaml
version: 1
prometheus:
  main:
    url: http://127.0.0.1:9090
    headers:
      X-Scope-OrgID: shop
    timeout: 5s
http:
  allowedHosts:
    - "*.shop.svc.cluster.local"
    - 127.0.0.1:8080
