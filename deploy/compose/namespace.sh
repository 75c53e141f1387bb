#!/bin/sh
# Creates the namespace, or sets the retention of the one that exists, as soon as the server answers.
set -eu

for _ in $(seq 60); do
  for verb in update create; do
    temporal operator namespace "$verb" --namespace default --retention "$RETENTION" && exit 0
  done
  sleep 2
done
echo "Temporal at $TEMPORAL_ADDRESS did not accept the namespace." >&2
exit 1
