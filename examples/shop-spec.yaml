# For `rollward deploy --spec`: the storefront goes after the API, and waits for a person at one pod in four.
defaults:
  maxUnavailable: 0
workloads:
  deployment/storefront:
    needs: [deployment/api]
    steps:
      - percent: 25
      - approval: qa
