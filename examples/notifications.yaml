# For: rollward worker --config examples/notifications.yaml
# docs/reference/notifications.md has every field.
version: 1
consoleUrl: https://rollward.example.com
notifications:
  # Every event, as a CloudEvent.
  - name: events
    url: http://127.0.0.1:8080/rollward
    # To sign them, first run: echo "whsec_$(openssl rand -base64 32)" > examples/webhook-secret
    # secretFile: webhook-secret
  # What needs a person in two namespaces. A chat's address is a secret, so put the real one in a urlFile.
  - name: on-call
    format: slack
    url: http://127.0.0.1:8080/slack
    on: [gate-waiting, held, rolled-back, failed]
    namespaces: [shop, billing]
