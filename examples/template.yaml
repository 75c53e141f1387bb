# Try: rollward convert -f examples/template.yaml --param-file examples/template.env --to-deployment
apiVersion: template.openshift.io/v1
kind: Template
metadata:
  name: blog
labels:
  template: blog
parameters:
  - name: NAME
    value: blog
  - name: IMAGE
    required: true
  - name: REPLICAS
    value: "2"
objects:
  - apiVersion: v1
    kind: Service
    metadata:
      name: ${NAME}
    spec:
      selector:
        app: ${NAME}
      ports:
        - port: 8080
  - apiVersion: v1
    kind: DeploymentConfig
    metadata:
      name: ${NAME}
    spec:
      replicas: ${{REPLICAS}}
      strategy:
        type: Rolling
        rollingParams:
          updatePercent: -100
      template:
        metadata:
          labels:
            app: ${NAME}
        spec:
          containers:
            - name: app
              image: ${IMAGE}
              readinessProbe:
                tcpSocket:
                  port: 8080
