apiVersion: apps/v1
kind: Deployment
metadata:
  name: rollward
  namespace: rollward
  labels: { app.kubernetes.io/name: rollward }
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app.kubernetes.io/name: rollward }
  template:
    metadata:
      labels: { app.kubernetes.io/name: rollward }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      serviceAccountName: rollward
      # A Service's name would become TEMPORAL_ or ROLLWARD_ variables, which are settings.
      enableServiceLinks: false
      securityContext:
        # OpenShift chooses the user itself. Elsewhere it is the image's.
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: rollward }
      containers:
        - name: worker
          # No image is published. Build the Dockerfile, and name yours under `images` in an overlay.
          image: rollward:0.1.0
          # The pod's own address suits both IPv4 and IPv6.
          args: [worker, --http-port=9464, "--http-host=$(POD_IP)"]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
          envFrom:
            - configMapRef: { name: rollward }
            - secretRef: { name: rollward, optional: true }
          ports:
            - { name: http, containerPort: 9464 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            # No limit on the processor: a throttled worker misses heartbeats, and is taken for dead.
            requests: { cpu: 100m, memory: 384Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: files, mountPath: /etc/rollward, readOnly: true }
      volumes:
        # For settings that name a file, such as keys and certificates.
        - name: files
          secret: { secretName: rollward-files, optional: true }
