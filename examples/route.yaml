# A Service for web.yaml, and a route to it from the gateway of `rollward dev --sandbox --gateway`.
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector:
    app: web
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: web
spec:
  parentRefs:
    - name: sandbox
  rules:
    - backendRefs:
        - name: web
          port: 80
