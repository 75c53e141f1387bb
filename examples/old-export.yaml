# As Kubernetes 1.5 exported it. Try: rollward convert -f examples/old-export.yaml
apiVersion: extensions/v1beta1
kind: Deployment
metadata:
  name: shop
  creationTimestamp: 2017-02-01T09:30:00Z
  generation: 4
  resourceVersion: "81250"
  uid: 5f0c1e52-e861-11e6-8a3b-0242ac110002
  annotations:
    deployment.kubernetes.io/revision: "3"
spec:
  replicas: 2
  template:
    metadata:
      creationTimestamp: null
      labels:
        app: web
      annotations:
        scheduler.alpha.kubernetes.io/tolerations: '[{"key": "dedicated", "value": "shop", "effect": "NoSchedule"}]'
    spec:
      containers:
        - name: app
          image: web:v1
          readinessProbe:
            tcpSocket:
              port: 8080
status:
  availableReplicas: 2
  observedGeneration: 4
  replicas: 2
