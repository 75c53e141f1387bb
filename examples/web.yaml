# The sandbox runs any image name. On a real cluster, put in one that exists.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 5
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: app
          image: web:v1
          readinessProbe:
            httpGet:
              path: /ready
              port: 8080
