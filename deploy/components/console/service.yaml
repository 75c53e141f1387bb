apiVersion: v1
kind: Service
metadata:
  name: rollward-console
  namespace: rollward
  labels: { app.kubernetes.io/name: rollward-console }
spec:
  selector: { app.kubernetes.io/name: rollward-console }
  ports:
    - { name: http, port: 80, targetPort: http }
