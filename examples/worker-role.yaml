# All that a worker needs in one namespace. Bind it to the worker's account with a RoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rollward
rules:
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch, create, update]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get, list, watch, update]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # For hooks, for the dry run of a new pod, and to replace the pods of StatefulSets and DaemonSets.
  # Whoever may create a pod may use any Secret and service account of the namespace.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, create, update, delete]
  # Only on OpenShift.
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [get, list, watch, create, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, delete]
  # Only for blue-green.
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, update]
  # Only for scheduler upgrades.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # Only for apply stages and pipelines, which keep what they replace in Secrets until they end.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, delete]
  # An apply stage also needs get, create, update and delete on each kind that it applies. Add yours, as for Jobs here.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, create, update, delete]
  # The rest is optional. Without it, a rollout warns of what went unchecked.
  - apiGroups: [""]
    resources: [events, limitranges, resourcequotas, services]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, secrets]
    verbs: [get]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
