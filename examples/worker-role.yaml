# All that a worker needs in one namespace. Bind it to the worker's account with a RoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rollward
rules:
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, update]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # Only for hooks. Whoever may create a pod may use any Secret and service account of the namespace.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, create, delete]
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
