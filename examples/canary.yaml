# rollward start --spec examples/canary.yaml
target: deployment/web
image: web:v5
steps:
  - replicas: 1
  - wait: 5s
  - percent: 60
  - { approval: qa, deadline: 2d }
