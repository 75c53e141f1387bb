import { inPool } from '../support/pool.js';
import { routeOf } from '../support/traffic.js';
import { BARE_KINDS, manifestOf } from '../support/workloads.js';
import { type Draw, hasShortDeadline } from './draw.js';

export const exiting = (code: number) => ['sh', '-c', `sleep 0.3; exit ${code}`];
export const settings = (mode: string) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'settings' },
  data: { mode },
});

export function workloadOf({ kind, size, spec, features, routing }: Draw, namespace: string, image: string) {
  const podSpec = kind === 'DaemonSet' ? inPool(namespace) : {};
  const container = features.pipelineExit === undefined ? {} : { envFrom: [{ configMapRef: { name: 'settings' } }] };
  // A bare controller that has never been rolled has no label by which a Service could select it alone.
  const labels = routing?.rules && BARE_KINDS.includes(kind) ? { version: image.replace(':', '-') } : undefined;
  const manifest = manifestOf(kind, { image, replicas: size, labels, spec, podSpec, container });
  if (kind === 'DaemonSet') delete manifest.spec.replicas;
  return manifest;
}

/** As its owner wrote it, for the lab's Gateway. A second rule has a weight of its own, which a split has to scale. */
export function ownRouteOf({ routing }: Draw) {
  const rules = [
    { backendRefs: [{ name: 'web', port: 80 }] },
    { matches: [{ path: { value: '/api' } }], backendRefs: [{ name: 'web', port: 80, weight: 3 }] },
  ];
  const { spec, ...route } = routeOf(rules.slice(0, routing!.rules));
  return {
    ...route,
    metadata: { name: 'web', annotations: { team: 'shop' } },
    spec: { ...spec, parentRefs: spec.parentRefs.map((parent) => ({ ...parent, namespace: 'default' })) },
  };
}

/** What exists before the workload does. */
export function neighboursOf({ features, routing }: Draw) {
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'web' },
    spec: { selector: { app: 'web' }, ports: [{ port: 80 }] },
  };
  return [
    ...(features.blueGreen || routing ? [service] : []),
    ...(features.pipelineExit === undefined ? [] : [settings('old')]),
  ];
}

export function rolloutOf(draw: Draw, namespace: string, image: string) {
  const { kind, limits, steps, features, routing } = draw;
  const { verifySeconds = 0, hooksExit, checkExit, blueGreen } = features;
  return {
    // A bare controller's successor has another name, which only a manifest finds.
    ...(BARE_KINDS.includes(kind)
      ? { manifest: workloadOf(draw, namespace, image) }
      : { target: `${kind}/web`, image }),
    ...limits,
    ...(steps.length > 0 && { steps }),
    ...(hooksExit !== undefined && { hooks: { pre: { command: exiting(0) }, post: { command: exiting(hooksExit) } } }),
    ...(checkExit !== undefined && {
      checks: [{ name: 'smoke', interval: '5s', job: { command: exiting(checkExit) } }],
    }),
    ...(blueGreen && { blueGreen: { activeService: 'web', keepOld: '1s', propagation: '2s' } }),
    ...(routing?.rules && { traffic: { httpRoute: 'web', propagation: `${routing.propagationMs}ms` } }),
    ...(routing?.drainMs !== undefined && { drain: `${routing.drainMs}ms` }),
    verifyFor: verifySeconds,
    progressDeadline: hasShortDeadline(image) ? '8s' : '60s',
  };
}

export function pipelineOf(draw: Draw, namespace: string) {
  const claim = {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  };
  const container = { name: 'job', image: 'migrate:1', command: exiting(draw.features.pipelineExit!) };
  const template = { spec: { restartPolicy: 'Never', containers: [container] } };
  const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'last' }, spec: { backoffLimit: 0, template } };
  return {
    name: namespace,
    onFailure: 'rollback',
    stages: [
      { name: 'config', apply: { manifests: [settings('new'), claim] } },
      { name: 'web', needs: ['config'], rollout: rolloutOf(draw, namespace, draw.image) },
      { name: 'last', needs: ['web'], apply: { manifests: [job] } },
    ],
  };
}
