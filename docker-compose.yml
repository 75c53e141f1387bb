# Temporal on PostgreSQL, its web UI, one worker and the console. See docs/guides/production.md.
name: rollward

x-database: &database
  POSTGRES_USER: temporal
  POSTGRES_PWD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a password for the database}
  POSTGRES_SEEDS: postgres

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - temporal-data:/var/lib/postgresql/data
      - ./deploy/compose/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      # Over TCP, which is off until the first start has created the databases.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]
      interval: 2s
      retries: 60

  schema:
    image: temporalio/admin-tools:1.30.1
    depends_on:
      postgres: { condition: service_healthy }
    environment: *database
    volumes: [./deploy/compose/schema.sh:/schema.sh:ro]
    entrypoint: [/bin/sh, /schema.sh]

  temporal:
    image: temporalio/server:1.30.1
    restart: unless-stopped
    depends_on:
      schema: { condition: service_completed_successfully }
    environment:
      <<: *database
      DB: postgres12
      DB_PORT: "5432"
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    volumes: [./deploy/compose/dynamic.yaml:/etc/temporal/dynamic.yaml:ro]
    ports: ["127.0.0.1:7233:7233"]

  namespace:
    image: temporalio/admin-tools:1.30.1
    depends_on: [temporal]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      RETENTION: ${RETENTION:-30d}
    volumes: [./deploy/compose/namespace.sh:/namespace.sh:ro]
    entrypoint: [/bin/sh, /namespace.sh]

  ui:
    image: temporalio/ui:2.34.0
    restart: unless-stopped
    depends_on: [temporal]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]

  worker:
    build: .
    restart: unless-stopped
    depends_on:
      namespace: { condition: service_completed_successfully }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      ROLLWARD_CLUSTER: ${ROLLWARD_CLUSTER:-default}
      KUBECONFIG: /run/secrets/kubeconfig
    secrets: [kubeconfig]
    read_only: true

  # For its link, run: docker compose logs console
  console:
    build: .
    restart: unless-stopped
    depends_on:
      namespace: { condition: service_completed_successfully }
    command: [console, --port=8400]
    # Without OIDC it listens only on loopback, and a published port does not reach a container's own.
    network_mode: host
    environment:
      TEMPORAL_ADDRESS: 127.0.0.1:7233
    read_only: true

secrets:
  kubeconfig:
    file: ${ROLLWARD_KUBECONFIG:?Set ROLLWARD_KUBECONFIG to the path of a kubeconfig for the worker}

volumes:
  temporal-data:
