import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import fc from 'fast-check';
import type { KubeApi } from '../../src/kubernetes/api.js';
import type { Result } from '../../src/model/result.js';
import { awaitResult } from '../../src/temporal/runs.js';
import { inPool, poolNode } from './pool.js';
import { manifestOf } from './workloads.js';

const sometimes = <T>(oneIn: number, value: fc.Arbitrary<T>) =>
  fc.oneof({ weight: oneIn - 1, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: value });
const chance = (oneIn: number) => sometimes(oneIn, fc.constant(true));

const demands = fc.record({
  cpu: sometimes(2, fc.constantFrom(250, 500, 1000)),
  apart: sometimes(4, fc.constantFrom('kubernetes.io/hostname', 'kubernetes.io/hostname', 'zone')),
  hostPort: sometimes(6, fc.constantFrom(80, 443)),
  disk: sometimes(6, fc.constantFrom('ssd', 'hdd')),
  notZone: sometimes(7, fc.constantFrom('a', 'b')),
  tolerates: chance(3),
});

const scenario = fc.record({
  kind: fc.constantFrom('Deployment', 'Deployment', 'ReplicationController'),
  replicas: fc.integer({ min: 1, max: 4 }),
  grow: chance(8),
  nodes: fc.array(
    fc.record({
      cpu: fc.constantFrom('1', '2', '4'),
      zone: fc.constantFrom('a', 'b', 'c'),
      disk: fc.constantFrom('ssd', 'hdd'),
      tainted: chance(6),
      cordonedLater: chance(12),
      neighbourCpu: sometimes(4, fc.constantFrom(500, 1000)),
    }),
    { minLength: 1, maxLength: 4 },
  ),
  before: demands,
  after: sometimes(3, demands),
  /** Room in the quota beyond what is in use at the start. */
  quota: sometimes(
    4,
    fc.record({ resource: fc.constantFrom('pods', 'requests.cpu'), spare: fc.constantFrom(0, 0, 1, 2) }),
  ),
  bounds: fc.constantFrom<object>(
    { maxSurge: '25%', maxUnavailable: '25%' },
    { maxSurge: '25%', maxUnavailable: '25%' },
    { maxSurge: 1, maxUnavailable: 0 },
    { maxSurge: 1, maxUnavailable: 1 },
    { maxSurge: 0, maxUnavailable: 1 },
    { maxSurge: '100%', maxUnavailable: 0 },
    { updatePercent: 50 },
    { updatePercent: -50 },
    { strategy: 'recreate' },
  ),
});

type Scenario = typeof scenario extends fc.Arbitrary<infer T> ? T : never;

function workloadOf({ kind }: Scenario, wants: Scenario['before'], pool: string, image: string, replicas: number) {
  const { nodeSelector, tolerations } = inPool(pool);
  const affinity = {
    podAntiAffinity: wants.apart && {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { topologyKey: wants.apart, labelSelector: { matchLabels: { app: 'web' } } },
      ],
    },
    nodeAffinity: wants.notZone && {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key: 'zone', operator: 'NotIn', values: [wants.notZone] }] }],
      },
    },
  };
  const manifest = manifestOf(kind, {
    image,
    replicas,
    podSpec: {
      affinity,
      nodeSelector: { ...nodeSelector, disk: wants.disk },
      tolerations: [...tolerations, ...(wants.tolerates ? [{ key: 'special', operator: 'Exists' }] : [])],
    },
    container: {
      resources: wants.cpu && { requests: { cpu: `${wants.cpu}m` } },
      ports: wants.hostPort && [{ containerPort: 80, hostPort: wants.hostPort }],
    },
  });
  return JSON.parse(JSON.stringify(manifest));
}

export interface Trial {
  seed: number;
  scenario: Scenario;
  predicted: 'error' | 'warning' | 'nothing';
  findings: string[];
  /** What a forced rollout really did. */
  finished: boolean;
}

const STALLS = ['AntiAffinityDeadlock', 'HostPortDeadlock', 'Unschedulable', 'QuotaExceeded'];

/** Sets up one random case, asks for its plan, and then forces it, with the real scheduler and quota as the judges. */
export async function runTrial(api: KubeApi, client: Client, seed: number): Promise<Trial> {
  for (const [draw, drawn] of fc.sample(fc.noBias(scenario), { seed, numRuns: 50 }).entries()) {
    const pool = `oracle-${seed}-${draw}`;
    try {
      const trial = await attempt(api, client, drawn, pool);
      if (trial) return { seed, scenario: drawn, ...trial };
    } finally {
      for (const path of [
        '/apis/apps/v1/namespaces/NS/deployments',
        '/api/v1/namespaces/NS/replicationcontrollers',
        '/api/v1/namespaces/NS/pods',
      ]) {
        await api.call({
          method: 'DELETE',
          path: path.replace('NS', pool),
          body: { propagationPolicy: 'Background', gracePeriodSeconds: 0 },
        });
      }
      await api.call({ method: 'DELETE', path: '/api/v1/nodes', query: { labelSelector: `pool=${pool}` } });
    }
  }
  throw new Error(`No case of seed ${seed} could be set up.`);
}

/** Gives nothing if the first version itself does not fit. */
async function attempt(api: KubeApi, client: Client, drawn: Scenario, namespace: string) {
  const create = (object: any) => api.create({ ...object, metadata: { ...object.metadata, namespace } });
  const roll = async (input: object): Promise<Result> => {
    const options = { workflowId: namespace, taskQueue: 'rollward', args: [{ namespace, verifyFor: 0, ...input }] };
    const { firstExecutionRunId } = await client.workflow.start('rollout', options);
    return (await awaitResult(client, { workflowId: namespace, firstRunId: firstExecutionRunId }))!;
  };

  await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  await create({
    apiVersion: 'v1',
    kind: 'LimitRange',
    metadata: { name: 'defaults' },
    spec: { limits: [{ type: 'Container', defaultRequest: { cpu: '100m' } }] },
  });
  for (const [index, { cpu, zone, disk, tainted, neighbourCpu }] of drawn.nodes.entries()) {
    const node = await api.create(
      poolNode(namespace, index, {
        cpu,
        labels: { zone, disk },
        taints: tainted ? [{ key: 'special', effect: 'NoSchedule' }] : [],
      }),
    );
    const containers = [{ name: 'other', image: 'other', resources: { requests: { cpu: `${neighbourCpu}m` } } }];
    if (neighbourCpu)
      await create({
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { name: `other-${index}` },
        spec: { nodeName: node.metadata.name, containers },
      });
  }
  const first = workloadOf(drawn, drawn.before, namespace, 'web:v1-ready-in-50ms', drawn.replicas);
  const { outcome } = await roll({ manifest: first, progressDeadline: '20s' });
  if (outcome === 'refused') return undefined;
  if (outcome !== 'succeeded')
    throw new Error(`The first version of ${namespace} was let in, and ended as ${outcome}.`);

  for (const [index, { cordonedLater }] of drawn.nodes.entries()) {
    if (cordonedLater)
      await api.call({
        method: 'PATCH',
        path: `/api/v1/nodes/${namespace}-${index}`,
        body: { spec: { unschedulable: true } },
      });
  }
  if (drawn.quota) {
    const { resource, spare } = drawn.quota;
    const neighbours = drawn.nodes.flatMap(({ neighbourCpu }) => neighbourCpu ?? []);
    const cpu = neighbours.reduce((all, each) => all + each, (drawn.before.cpu ?? 100) * (drawn.replicas + spare));
    const hard = { [resource]: resource === 'pods' ? String(neighbours.length + drawn.replicas + spare) : `${cpu}m` };
    await create({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'quota' }, spec: { hard } });
    while (!(await api.get<any>('ResourceQuota', namespace, 'quota')).status?.used) await sleep(50);
  }

  const manifest = workloadOf(
    drawn,
    drawn.after ?? drawn.before,
    namespace,
    'web:v2-ready-in-50ms',
    drawn.replicas + (drawn.grow ? 1 : 0),
  );
  const input = { manifest, ...drawn.bounds };
  const stalls = (await roll({ ...input, dryRun: true })).findings.filter(
    ({ code, severity }) => STALLS.includes(code) || severity === 'error',
  );
  // A hold ends the trial at the verdict, without the wait for a rollback.
  const handle = await client.workflow.start('rollout', {
    workflowId: namespace,
    taskQueue: 'rollward',
    args: [{ namespace, verifyFor: 0, ...input, force: true, progressDeadline: '12s', onFailure: 'hold' }],
  });
  let status: any;
  do status = await sleep(500).then(() => handle.query('status'));
  while (!status.outcome && !status.held);
  if (status.held) await handle.terminate();
  else if (status.outcome !== 'succeeded') throw new Error(`${namespace} ended as ${JSON.stringify(status)}`);

  const predicted = stalls.some(({ severity }) => severity === 'error')
    ? 'error'
    : stalls.length > 0
      ? 'warning'
      : 'nothing';
  return { predicted, findings: stalls.map(({ message }) => message), finished: !status.held } as const;
}

/** What is wrong with these predictions. A warning fits either outcome, so only one trial in five may end in one. */
export function judgeTrials(trials: Pick<Trial, 'seed' | 'predicted' | 'finished'>[]) {
  const faults = trials.flatMap(({ seed, predicted, finished }) => {
    if (finished && predicted === 'error') return `Seed ${seed} was refused, and finished.`;
    return !finished && predicted === 'nothing' ? `Seed ${seed} stalled without a warning.` : [];
  });
  const warnings = trials.filter(({ predicted }) => predicted === 'warning').length;
  if (warnings > trials.length / 5) faults.push(`${warnings} of ${trials.length} predictions are only warnings.`);
  return faults;
}
