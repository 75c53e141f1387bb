apiVersion: apps/v1
kind: Deployment
metadata:
  name: rollward-console
  namespace: rollward
  labels: { app.kubernetes.io/name: rollward-console }
spec:
  # Sessions are in memory, so a second pod would not know those of the first.
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: rollward-console }
  template:
    metadata:
      labels: { app.kubernetes.io/name: rollward-console }
    spec:
      # It speaks only to Temporal and to the OIDC provider.
      automountServiceAccountToken: false
      # A Service's name would become TEMPORAL_ or ROLLWARD_ variables, which are settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: console
          image: rollward:0.1.0
          # The pod's own address suits both IPv4 and IPv6.
          args: [console, --port=8400, "--host=$(POD_IP)", --config=/etc/rollward-console/console.yaml]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
          # The workers' way to Temporal.
          envFrom:
            - configMapRef: { name: rollward }
            - secretRef: { name: rollward, optional: true }
          ports:
            - { name: http, containerPort: 8400 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 50m, memory: 192Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: files, mountPath: /etc/rollward, readOnly: true }
            - { name: console, mountPath: /etc/rollward-console, readOnly: true }
      volumes:
        - name: files
          secret: { secretName: rollward-files, optional: true }
        # A Secret of its own, so that no worker's pod has the key that signs approvals.
        - name: console
          secret: { secretName: rollward-console }
