import { expect, test } from 'vitest';
import { keyOf, readReservations } from '../../src/activities/pipeline/reservations.js';
import { reasonToKeep, volumesUnder } from '../../src/activities/shared/volume-owners.js';
import { readCorrection } from '../../src/cli/files/correction.js';
import { ApiError } from '../../src/kubernetes/api-error.js';
import { readDocuments } from '../../src/manifests/documents.js';
import { objectsIn } from '../../src/manifests/objects.js';
import { childInput } from '../../src/model/pipeline.js';
import { type Conflict, judgeRival } from '../../src/pipeline/conflict.js';
import { checkNamespace, stagesFor } from '../../src/pipeline/from-manifests.js';
import { dueStages, nextToStart, type StageState } from '../../src/pipeline/ordering.js';
import { readPipeline } from '../../src/pipeline/read.js';
import { whyUnfit } from '../../src/planning/preflight/config-fitness.js';
import { checkGoingBack } from '../../src/scheduler/going-back.js';

test.for<[Conflict['stance'], string[]]>([
  ['held', ['supersede', 'busy', 'replace']],
  ['children-held', ['replace', 'busy', 'replace']],
  ['working', ['busy', 'busy', 'replace']],
  ['ending', ['busy', 'busy', 'busy']],
  ['unknown', ['busy', 'busy', 'busy']],
])('a rival that is %s meets its namesake, another pipeline, and one that replaces', ([stance, actions]) => {
  const actionOf = (sameName: boolean, replaces: boolean) =>
    judgeRival({ workflowId: 'w', namespace: 'shop', sameName, stance }, replaces).action;
  expect([actionOf(true, false), actionOf(false, false), actionOf(false, true)]).toEqual(actions);
});

test('a stored reservation still reads, and its keys are still made in the same way', async () => {
  const stored =
    '{"version":1,"reservations":[{"owner":{"workflowId":"pipeline/default/shop","firstRunId":"r"},"temporal":"t","names":["n"],"objects":["13c19fc569522b28"],"requests":[]}]}';
  const apiWith = (text: string): any => ({
    get: () => Promise.resolve({ metadata: { namespace: 'shop', annotations: { 'rollward/reservations': text } } }),
  });
  const web = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web', namespace: 'shop' } };
  expect(await readReservations(apiWith(stored), 'shop')).toMatchObject([{ objects: [keyOf(web)] }]);
  await expect(readReservations(apiWith(stored.replace(':1,', ':2,')), 'shop')).rejects.toThrow('can read');
});

test("a pipeline's settings are the defaults of the stages that take them, and onConflict is no part of its request", () => {
  const stages = [
    { name: 'a', rollout: { target: 'deploy/a', image: 'a:2', onConflict: 'refuse' } },
    { name: 'b', schedulerUpgrade: { selector: 'a=b', expect: { NodeAffinity: 2 } } },
    { name: 'c', apply: { manifests: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'c' } }] } },
  ];
  const input = { force: true, onConflict: 'wait', verifyFor: '1m', stages };
  const handed = (['rollout', 'schedulerUpgrade', 'apply'] as const).map((type, index) => {
    const { force, onConflict, verifyFor } = childInput(input, { index, type }, 'home');
    return [force, onConflict, verifyFor];
  });
  expect(handed).toEqual([
    [true, 'refuse', '1m'],
    [undefined, undefined, undefined],
    [true, undefined, undefined],
  ]);
  expect(readPipeline({ stages, onConflict: 'wait' }, 'home').digest).toBe(readPipeline({ stages }, 'home').digest);
});

test('a stage that verifies takes no room, and one that runs again holds up all that is behind it', () => {
  const stage = (name: string, needs: string[], state: any, verifying = false): StageState => ({
    spec: { name, needs, irreversible: false },
    slots: [{ wave: 1, state, changed: false, verifying }],
  });
  const stages = [stage('a', [], 'running', true), stage('b', ['a'], 'pending'), stage('c', [], 'pending')];
  expect(nextToStart(stages, 1, () => true)[0]).toBe(stages[2]!.slots[0]);
  const again = [stage('a', [], 'pending'), stage('b', ['a'], 'done'), stage('c', ['b'], 'pending')];
  expect(dueStages(again)).toEqual([again[0]]);
});

test('plain manifests may not contradict -n, unless their kind has no namespace or they are left out', () => {
  const stagesOf = (kind: string, metadata: object) => {
    const text = JSON.stringify({ apiVersion: 'v1', kind, metadata: { name: 'x', ...metadata } });
    return stagesFor(objectsIn(readDocuments(Buffer.from(text), 'all.json'))).stages;
  };
  const check = (kind: string, metadata: object) => () => checkNamespace(stagesOf(kind, metadata), 'shop');
  for (const kind of ['ConfigMap', 'ReplicationController'])
    expect(check(kind, { namespace: 'default' })).toThrow(/^all.json:1.*-n is shop, but .*\/x says default/);
  expect(check('ConfigMap', { namespace: 'shop' })).not.toThrow();
  expect(check('PersistentVolume', { namespace: 'default' })).not.toThrow();
  expect(check('Pod', { namespace: 'default', annotations: { 'helm.sh/hook': 'test' } })).not.toThrow();
  expect(stagesOf('Secret', {})[0]!.apply!.keepHelmSecrets).toBe(true);
});

test("a retry's manifests may not contradict -n either", async () => {
  const set = ['apiVersion=apps/v1', 'kind=Deployment', 'metadata.name=web', 'metadata.namespace=other'].map(
    (pair) => `manifest.${pair}`,
  );
  await expect(readCorrection({ set, namespace: 'shop' })).rejects.toThrow('-n is shop, but deployment/web says other');
  await expect(readCorrection({ set, namespace: 'other' })).resolves.toBeDefined();
});

test('a finished workload is unfit if it lacks a key, or has started with the earlier values', () => {
  const restored = [{ namespace: 'shop', reference: 'ConfigMap/c', label: 'configmap/c', keys: ['old'], at: 5000 }];
  const judge = (container: object, startedAt: number) => {
    const containerStatuses = [{ state: { running: { startedAt: new Date(startedAt).toISOString() } } }];
    const pod: any = { metadata: { name: 'p' }, status: { containerStatuses } };
    return whyUnfit({ spec: { containers: [{ name: 'app', ...container }] } }, [pod], restored);
  };
  const key = (optional: boolean) => ({
    env: [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'c', key: 'new', optional } } }],
  });
  expect(judge(key(false), 0)).toContain('without key new');
  expect(judge(key(true), 0)).toBeUndefined();
  expect(judge(key(true), 6000)).toContain('pod p has started with the earlier');
  expect(judge({}, 6000)).toBeUndefined();
});

test("an operator's claims count as its resource's, scratch volumes do not, and a doubt keeps a custom resource", async () => {
  const database = {
    apiVersion: 'example.com/v1',
    kind: 'Database',
    metadata: { name: 'db', namespace: 'shop', uid: 'u' },
  };
  const claim = (name: string, metadata: object) => ({
    kind: 'PersistentVolumeClaim',
    metadata: { name, ...metadata },
  });
  const items = [
    claim('found', { labels: { 'cluster-name': 'db' } }),
    claim('neighbour', { labels: { 'app.kubernetes.io/instance': 'db' } }),
    claim('db-0-scratch', { ownerReferences: [{ kind: 'Pod', name: 'db-0', uid: 'u' }] }),
  ];
  const seeing: any = { list: () => Promise.resolve({ items }) };
  expect((await volumesUnder(seeing, database)).volumes).toEqual(['persistentvolumeclaim/found']);
  const blind: any = { list: () => Promise.reject(new ApiError(403, 'forbidden')) };
  expect(await reasonToKeep(blind, database)).toContain('may not list PersistentVolumeClaims');
  expect(await reasonToKeep(blind, { ...database, apiVersion: 'v1', kind: 'Service' })).toBeUndefined();
});

test('going back is a full stop where two versions of a scheduler share no leader lock, whatever their tags', () => {
  const version = (image: string, api: string, resourceLock: string) => ({
    container: { name: 'scheduler', image },
    setup: {
      flags: ['--config=/c'],
      file: JSON.stringify({
        apiVersion: `kubescheduler.config.k8s.io/${api}`,
        kind: 'KubeSchedulerConfiguration',
        leaderElection: { resourceLock },
      }),
    },
  });
  const now = version('kube-scheduler:v1.25.0', 'v1', 'leases');
  expect(checkGoingBack(now, version('kube-scheduler:v1.22.4', 'v1beta1', 'endpoints'))?.code).toBe('Downtime');
  expect(checkGoingBack(now, version('ours:build-7', 'v1beta1', 'endpoints'))?.code).toBe('Downtime');
  expect(checkGoingBack(now, version('kube-scheduler:v1.22.4', 'v1beta1', 'endpointsleases'))).toBeUndefined();
  const other = { container: { name: 'scheduler', image: 'airflow:2' }, setup: { flags: ['--leader-elect=false'] } };
  expect(checkGoingBack(other, other)).toBeUndefined();
});
