# Debian, because Temporal's native module has no build for Alpine's musl.
FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig*.json ./
COPY scripts scripts
COPY src src
RUN npm run build
# The bundle has every library but Temporal's, whose native module comes built for five platforms.
RUN npm uninstall --omit=dev --ignore-scripts --no-audit \
    $(node -p "Object.keys(require('./package.json').dependencies).filter((name) => !name.startsWith('@temporalio/')).join(' ')") \
  && find node_modules/@temporalio/core-bridge/releases -mindepth 1 -maxdepth 1 ! -name "$(uname -m)-unknown-linux-gnu" -exec rm -r {} +

FROM node:22-bookworm-slim
# The native module reads the system's certificates, for Temporal over TLS.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# A number, because a kubelet cannot tell from a name that it is not root. Any other user works too.
USER 1000:1000
# Fails the build if something that is loaded by path has been left out.
RUN node dist/cli/main.js --version && node -e "require('@temporalio/worker'); require('./dist/failure-converter.cjs')"
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["worker"]
