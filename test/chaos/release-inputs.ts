import { inPool } from '../support/pool.js';
import { manifestOf } from '../support/workloads.js';
import { type Draw, hasShortDeadline, type Member, membersOf } from './draw.js';
import { OLD_IMAGE } from './draw-release.js';
import { exiting, settings } from './inputs.js';

type Age = 'old' | 'new';

const named = (apiVersion: string, kind: string, name: string) => ({ apiVersion, kind, metadata: { name } });

function membersIn(draw: Draw, age: Age) {
  const hasThird = draw.release!.third === (age === 'old' ? 'dropped' : 'added');
  return Object.entries(membersOf(draw)).filter(([name]) => name !== 'third' || hasThird);
}

/** Each revision has a ConfigMap of its own, which its pods of `web` and `third` need. So one is added, and one pruned. */
export function revisionOf(draw: Draw, namespace: string, age: Age) {
  const { firstInstall, movesSelector, jobExit } = draw.release!;
  if (firstInstall && age === 'old') return [];
  const version = movesSelector ? { version: age } : {};
  const workloadOf = ([name, { kind, size, image }]: [string, Member]) => {
    const manifest = manifestOf(kind, {
      name,
      replicas: size,
      image: age === 'old' ? OLD_IMAGE : image,
      labels: { app: name },
      spec: kind === 'StatefulSet' ? { serviceName: name } : {},
      podSpec: kind === 'DaemonSet' ? inPool(namespace) : {},
      container: { envFrom: [{ configMapRef: { name: name === 'reader' ? 'settings' : `only-${age}` } }] },
    });
    if (kind === 'DaemonSet') delete manifest.spec.replicas;
    if (name === 'web') Object.assign(manifest.spec.template.metadata.labels, version);
    return manifest;
  };
  const containers = [{ name: 'job', image: 'migrate:1', command: exiting(jobExit ?? 0) }];
  const template = { spec: { restartPolicy: 'Never', containers } };
  const job = { ...named('batch/v1', 'Job', 'migrate'), spec: { backoffLimit: 0, template } };
  return [
    settings(age),
    { ...named('v1', 'ConfigMap', `only-${age}`), data: { mode: age } },
    { ...named('v1', 'Service', 'web'), spec: { selector: { app: 'web', ...version }, ports: [{ port: 80 }] } },
    ...membersIn(draw, age).map(workloadOf),
    ...(age === 'new' && jobExit !== undefined ? [job] : []),
  ];
}

export function releaseOf(draw: Draw, namespace: string, age: Age) {
  const workloads = membersIn(draw, age).map(([name, { kind, limits, image }]) => [
    `${kind}/${name}`,
    { ...limits, ...(age === 'new' && hasShortDeadline(image) && { progressDeadline: '8s' }) },
  ]);
  return {
    name: 'shop',
    manifests: revisionOf(draw, namespace, age),
    defaults: { progressDeadline: '60s' },
    workloads: Object.fromEntries(workloads),
    verifyFor: 0,
  };
}
