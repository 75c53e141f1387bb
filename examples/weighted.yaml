# rollward start --spec examples/weighted.yaml --image web:v2
target: deployment/web
traffic:
  httpRoute: web
  # The sandbox's gateway follows at once. Keep the default of 10s, or more, for a real one.
  propagation: 2s
steps:
  - header: { name: x-canary, value: "yes" }
  - weight: 5
  - approval: more
  - weight: 50
  - wait: 10s
