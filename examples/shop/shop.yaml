# A small application for `rollward deploy`. In the sandbox, an image with `crash` in its tag keeps exiting.
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  CURRENCY: EUR
---
apiVersion: v1
kind: Secret
metadata:
  name: database
stringData:
  PASSWORD: only-an-example
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 2
  selector:
    matchLabels: { app: api }
  template:
    metadata:
      labels: { app: api }
    spec:
      containers:
        - name: api
          image: api:v1
          envFrom:
            - secretRef: { name: database }
          readinessProbe:
            httpGet: { path: /healthz, port: 8080 }
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: { app: api }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  replicas: 4
  selector:
    matchLabels: { app: storefront }
  template:
    metadata:
      labels: { app: storefront }
    spec:
      containers:
        - name: storefront
          image: storefront:v1
          envFrom:
            - configMapRef: { name: settings }
          readinessProbe:
            httpGet: { path: /healthz, port: 8080 }
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
---
apiVersion: v1
kind: Service
metadata:
  name: storefront
spec:
  selector: { app: storefront }
  ports:
    - { port: 80, targetPort: 8080 }
