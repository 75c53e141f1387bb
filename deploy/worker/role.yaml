# All that a worker needs. A RoleBinding grants it in one namespace, and a ClusterRoleBinding in all.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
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
  # For blue-green. The pre-flight lists them too.
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, update]
  # For scheduler upgrades. The pre-flight uses get, to see whether a key exists.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, delete]
  # For scheduler upgrades, and to keep the last output of a container that fails.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # For that output, and for apply stages and pipelines, which keep what they replace in Secrets until they end.
  # The pre-flight uses get.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, delete]
  # The undo of a pipeline's stage that created a workload.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [delete]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [delete]
  # An apply stage also needs get, create, update and delete on each kind that it applies. With the rules
  # above, these cover ConfigMaps, Services and Jobs.
  - apiGroups: [""]
    resources: [services]
    verbs: [create, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, create, update, delete]
  # The rest is optional. Without it, a rollout warns of what went unchecked.
  - apiGroups: [""]
    resources: [events, limitranges, resourcequotas]
    verbs: [list]
  # With list, an undo sees which claims would go with an object. Without it, it leaves whatever might own one.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [list]
  - apiGroups: [quota.openshift.io]
    resources: [appliedclusterresourcequotas]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
