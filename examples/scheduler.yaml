# A second scheduler, for pods that say `schedulerName: my-scheduler`. In the sandbox it is the real program:
#   rollward dev --sandbox --kubernetes 1.23
#   kubectl apply -f examples/scheduler.yaml
apiVersion: v1
kind: ServiceAccount
metadata: { name: my-scheduler, namespace: kube-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: my-scheduler }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler" }
subjects: [{ kind: ServiceAccount, name: my-scheduler, namespace: kube-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: my-scheduler-volumes }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler" }
subjects: [{ kind: ServiceAccount, name: my-scheduler, namespace: kube-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: my-scheduler-authentication, namespace: kube-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader }
subjects: [{ kind: ServiceAccount, name: my-scheduler, namespace: kube-system }]
---
# system:kube-scheduler covers only the Lease of the default scheduler.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: my-scheduler-lease, namespace: kube-system }
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [my-scheduler], verbs: [get, update] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: my-scheduler-lease, namespace: kube-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: my-scheduler-lease }
subjects: [{ kind: ServiceAccount, name: my-scheduler, namespace: kube-system }]
---
apiVersion: v1
kind: ConfigMap
metadata: { name: my-scheduler-config, namespace: kube-system }
data:
  config.yaml: |
    # With this apiVersion, TaintToleration, NodeAffinity and InterPodAffinity weigh 1, whatever the image.
    apiVersion: kubescheduler.config.k8s.io/v1beta2
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      resourceLock: leases
      resourceNamespace: kube-system
      resourceName: my-scheduler # not the default scheduler's Lease
    profiles:
      - schedulerName: my-scheduler
        plugins:
          score:
            enabled:
              # Our images are large, so a node that has one is worth more.
              - name: ImageLocality
                weight: 4
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: my-scheduler, namespace: kube-system }
spec:
  replicas: 2
  selector:
    matchLabels: { app: my-scheduler }
  template:
    metadata:
      labels: { app: my-scheduler }
    spec:
      serviceAccountName: my-scheduler
      containers:
        - name: kube-scheduler
          image: registry.k8s.io/kube-scheduler:v1.22.4
          # From -v=2 on, it logs the configuration that it runs.
          command: [kube-scheduler, --config=/etc/kubernetes/my-scheduler/config.yaml, -v=2]
          readinessProbe:
            httpGet: { path: /healthz, port: 10259, scheme: HTTPS }
          livenessProbe:
            httpGet: { path: /healthz, port: 10259, scheme: HTTPS }
            initialDelaySeconds: 15
          resources:
            requests: { cpu: 100m }
          volumeMounts:
            - { name: config, mountPath: /etc/kubernetes/my-scheduler, readOnly: true }
      volumes:
        - name: config
          configMap: { name: my-scheduler-config }
