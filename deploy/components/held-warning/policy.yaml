# Makes kubectl print the way out when someone changes the template of a workload that a rollout holds.
# It refuses nothing, and needs Kubernetes 1.30 or later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rollward-held
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [deployments, statefulsets, daemonsets]
      - apiGroups: [apps.openshift.io]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [deploymentconfigs]
  matchConditions:
    - name: held
      expression: has(oldObject.metadata.annotations) && 'rollward/way-out' in oldObject.metadata.annotations
  validations:
    - expression: object.spec.template == oldObject.spec.template
      message: Rollward holds this workload. kubectl describe shows the way out.
      # A warning is one line, so the annotation's commands are unfolded and joined.
      messageExpression: >-
        'Rollward holds this workload, and while no worker runs this change may not roll out. Use rollward recover, or run: ' +
        oldObject.metadata.annotations['rollward/way-out'].replace('\\\n', '').replace(',\n', ',')
        .split('\n').filter(line, !line.startsWith('#')).join('; ')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rollward-held
spec:
  policyName: rollward-held
  validationActions: [Warn]
