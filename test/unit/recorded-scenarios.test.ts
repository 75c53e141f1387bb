import { describe, expect, test } from 'vitest';
import { readLedger } from '../../src/activities/apply/ledger.js';
import { readWorkloadSnapshot } from '../../src/activities/pipeline/workload-snapshot.js';
import { recordOf } from '../../src/audit/record.js';
import { findLock } from '../../src/lock/lease.js';
import { MEMO_KEY } from '../../src/model/workflow-contract.js';
import { sizesOf } from '../../src/planning/scaling/observation.js';
import { decryptEvents } from '../../src/temporal/codec/decrypt-events.js';
import { versionLabel } from '../../src/traffic/service-selector/pins.js';
import { driverFor } from '../../src/workloads/index.js';
import { keyringOf, readRecordings, recordedFolders, runsIn, sourceOf, valueOf } from '../support/recordings.js';
import { replayFaults } from '../support/replay.js';
import { V1, V2, V3 } from '../support/workloads.js';
import { keyOf, readReservations } from '../../src/activities/pipeline/reservations.js';
import { deploymentRevision } from '../../src/manifests/revisions.js';
import { hasMoved } from '../../src/traffic/router.js';
import { unpinned } from '../../src/traffic/service-selector/stale.js';
import { readHistory } from '../../src/activities/release/helm-store.js';
import { loadSource } from '../../src/activities/release/source.js';
import { lastGood, revisionsOf } from '../../src/release/history.js';
import { ownerOf } from '../../src/release/marks.js';
import { isSplit, unsplit } from '../../src/planning/routing/rules.js';
import { isDraining, noteOn } from '../../src/traffic/drain/note.js';
import { splitOf } from '../../src/traffic/gateway/copies.js';

const folders = recordedFolders()
  .map((folder) => [folder, readRecordings(folder)] as const)
  .filter(([, recordings]) => Object.keys(recordings).length > 0);

async function throughLock(objects: any[], kind: string) {
  // An earlier rollout may have renamed a bare controller.
  const name = objects.find((object) => object.kind === kind)?.metadata.name ?? 'web';
  const [source, target] = [sourceOf(objects), { kind, name } as any];
  const { record } = (await findLock(source, target))!;
  return { source, record, observation: await driverFor(target).observe(source, record.state, 'forward') };
}

describe.for(folders)('the scenarios in %s', ([, recordings]) => {
  const { encrypted, ...clear } = recordings;

  test('replay, open and closed, with the tasks that their activities had', { timeout: 300_000 }, async () => {
    expect(await replayFaults(Object.values(clear).flatMap(runsIn))).toEqual([]);
    if (encrypted) expect(await replayFaults(runsIn(encrypted), encrypted.key)).toEqual([]);
  });

  test('give whole audit records, with the outcomes that they had', () => {
    for (const { closed, key } of Object.values(recordings))
      for (const id of new Set(closed.map(({ workflowId }) => workflowId))) {
        if (id.startsWith('outbox/')) continue;
        const runs = structuredClone(closed.filter(({ workflowId }) => workflowId === id));
        decryptEvents(runs, keyringOf(key));
        const memos = runs
          .at(-1)!
          .events.flatMap(
            (event) => event.workflowPropertiesModifiedEventAttributes?.upsertedMemo.fields[MEMO_KEY] ?? [],
          );
        const { outcome, incomplete } = recordOf(runs.map((run, index) => ({ ...run, runId: String(index) })));
        expect([outcome, incomplete], id).toEqual([valueOf(memos.at(-1)).outcome ?? 'terminated', undefined]);
      }
  });
});

/** A folder may have only some of the scenarios. */
const having = (scenario: string) => folders.filter(([, recordings]) => scenario in recordings);

describe.for(having('encrypted'))('the stored formats in %s', ([, recordings]) => {
  const { encrypted } = recordings;
  const objectsAt = (scenario: string, moment: string) => recordings[scenario]!.moments[moment]!.objects;

  test('have an encrypted history, which opens with its key and not without', () => {
    const { events } = structuredClone(encrypted!.closed[0]!);
    expect(() => decryptEvents(events, keyringOf())).toThrow('needs the key');
    decryptEvents(events, keyringOf(encrypted!.key));

    const input = valueOf(events[0].workflowExecutionStartedEventAttributes.input.payloads[0]);
    expect(input.stages[0].apply.manifests[0].stringData).toEqual({ password: 'made-up' });
    expect(events.at(-1).workflowExecutionFailedEventAttributes.failure.message).toContain('was undone');
  });

  test.for([
    ['deployment', 'Deployment'],
    ['replica-set', 'ReplicaSet'],
    ['replication-controller', 'ReplicationController'],
    ['deployment-config', 'DeploymentConfig'],
    ['deployment-config-unserved', 'DeploymentConfig'],
    ['stateful-set', 'StatefulSet'],
    ['daemon-set', 'DaemonSet'],
  ] as const)('have a lock from which the driver still finds the canary: %s', async ([name, kind]) => {
    const { observation } = await throughLock(objectsAt(`driver-${name}`, 'at a gate'), kind);

    expect(sizesOf(observation)).toEqual({ old: 2, new: 1 });
    expect(observation.new!.pods.map(({ spec }) => spec.containers[0]!.image)).toEqual([V2]);
  });

  test.for([
    ['deployment', 'Deployment'],
    ['replication-controller', 'ReplicationController'],
    ['deployment-config', 'DeploymentConfig'],
  ] as const)('have a lock that still says which version each Service selects: %s', async ([name, kind]) => {
    const { source, record, observation } = await throughLock(
      objectsAt(`blue-green-${name}`, 'with pinned Services'),
      kind,
    );
    const pins = record.resolution.pins!;
    const pinOf = async (service?: string) => (await source.get('Service', service)).spec.selector[pins.label];

    expect(sizesOf(observation)).toEqual({ old: 2, new: 2 });
    expect(await pinOf(pins.active)).toBe(versionLabel(observation.old[0]!, pins));
    expect(await pinOf(pins.preview)).toBe(versionLabel(observation.new!, pins));
    expect(await pinOf(pins.preview)).not.toBe(pins.old);
  });

  test('have undo Secrets that still say what each stage replaced', async () => {
    const { open, objects } = recordings['pipeline-undo']!.moments['with undo Secrets']!;
    const api: any = { get: (kind, _namespace, name) => sourceOf(objects).get(kind, name) };
    const [config, web, bare, made] = open[0]!.events
      .flatMap((event) => event.startChildWorkflowExecutionInitiatedEventAttributes?.input.payloads[2] ?? [])
      .map((errand) => ({ namespace: 'pipeline-undo', key: valueOf(errand).key }));
    const runsV1 = { spec: { containers: [{ image: V1 }] } };

    const ledger = await readLedger(api, config!);
    expect(ledger.map(({ object }) => object.metadata.name)).toEqual(['made', 'settings']);
    expect(ledger.map(({ before }) => (before as any)?.data)).toEqual([undefined, { mode: 'old' }]);
    expect(await readWorkloadSnapshot(api, web!)).toMatchObject({
      target: { kind: 'Deployment', name: 'web' },
      way: { edits: [{ path: ['spec', 'template'], before: runsV1 }] },
      reads: [expect.stringContaining('settings')],
    });
    expect(await readWorkloadSnapshot(api, bare!)).toMatchObject({
      way: { controller: { metadata: { name: 'bare' }, spec: { template: runsV1 } } },
    });
    const { target, way } = (await readWorkloadSnapshot(api, made!))!;
    expect([target, way]).toEqual([{ kind: 'Deployment', name: 'new' }, undefined]);
  });
});

describe.for(having('pipeline-superseded'))('the later formats in %s', ([, recordings]) => {
  const objectsAt = (scenario: string, moment: string): any[] => recordings[scenario]!.moments[moment]!.objects;

  test("have a pipeline's reservation, and a failed container's log", async () => {
    const objects = objectsAt('pipeline-superseded', 'held');
    const api: any = { get: (kind, _namespace, name) => sourceOf(objects).get(kind, name) };
    const settings = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'settings', namespace: 'pipeline-superseded' },
    };
    expect(await readReservations(api, 'pipeline-superseded')).toMatchObject([
      { owner: { workflowId: 'pipeline-superseded-1' }, objects: expect.arrayContaining([keyOf(settings)]) },
    ]);
    const log = objects.find(({ type }) => type === 'rollward/log-v1');
    expect(Object.values<string>(log.data).map(atob)).toEqual([expect.stringContaining('web:v2-crash')]);
  });

  test("have a gate's stand, and a Service that can be widened without its lock", async () => {
    const objects = objectsAt('verified', 'at a gate');
    const { record } = await throughLock(objects, 'Deployment');
    expect([hasMoved(record, 'pin'), hasMoved(record, 'active')]).toEqual([true, false]);
    expect(unpinned(objects.find(({ kind }) => kind === 'Service')).spec!.selector).toEqual({ app: 'web' });
  });

  test('have a revision that is marked as not having succeeded', () => {
    const revisions = objectsAt('pushed', 'after an abort')
      .filter(({ kind }) => kind === 'ReplicaSet')
      .map(deploymentRevision);
    const failed = revisions.filter((revision) => revision.failed);
    expect(failed.map(({ template }) => template.spec!.containers[0]!.image)).toEqual([V2]);
  });
});

describe.for(having('release'))("a release's formats in %s", ([, recordings]) => {
  const apiAt = (scenario: string): any => {
    const objects: any[] = recordings[scenario]!.moments['at a gate']!.objects;
    return {
      server: scenario,
      get: (kind, _namespace, name) => sourceOf(objects).get(kind, name),
      listMetadata: () => objects.filter(({ type }) => type === 'helm.sh/release.v1').map(({ metadata }) => metadata),
    };
  };
  const imageIn = async (api, source) =>
    (await loadSource(api, source)).objects.flatMap(({ spec }: any) =>
      spec?.replicas ? spec.template.spec.containers[0].image : [],
    );

  test('have the revisions of files, with their objects, their marks and a snapshot of several', async () => {
    const [api, release] = [apiAt('release'), { name: 'shop', namespace: 'release' }];
    const history = await readHistory(api, release);
    expect(revisionsOf(history).map(({ status }) => status)).toEqual(['succeeded', 'rolled-back']);
    expect(await imageIn(api, lastGood(history)!.source)).toEqual([V1]);
    expect(await imageIn(api, history.ledger!.open!.source)).toEqual([V2]);
    expect(ownerOf(await api.get('ConfigMap', 'release', 'old'), release)).toBe('ours');

    const key = `${history.ledger!.open!.workflow.firstRunId.slice(-12)}-1x0`;
    const entries = await readLedger(api, { namespace: 'release', key });
    expect(entries.map(({ before }: any) => before.data ?? before.spec.selector)).toEqual([
      { version: 'one' },
      { mode: 'one' },
      { mode: 'one' },
    ]);
  });

  test("have a chart's revision, and a pending record that is known for Rollward's own", async () => {
    const api = apiAt('release-chart');
    const history = await readHistory(api, { name: 'shop', namespace: 'release-chart' });
    expect([history.helm.map(({ status }) => status), history.ownPending]).toEqual([['deployed'], [2]]);
    expect(await imageIn(api, lastGood(history)!.source)).toEqual([V1]);
    expect(await imageIn(api, history.ledger!.open!.source)).toEqual([V3]);
  });
});

describe.for(having('weighted'))("a route's formats in %s", ([, recordings]) => {
  const objectsAt = (moment: string): any[] => recordings.weighted!.moments[moment]!.objects;

  test('have a split that can be kept from the lock, and undone from a copy of the Service alone', async () => {
    const objects = objectsAt('at a weight');
    const { record } = await throughLock(objects, 'Deployment');
    const route = objects.find(({ kind }) => kind === 'HTTPRoute');
    expect([record.routed!.shares!.weight, isSplit(route, 'web', record.routed!.shares!)]).toEqual([25, true]);

    const split = splitOf(objects.find(({ metadata }) => metadata.name === 'web-rollward-canary'))!;
    expect(split).toEqual(record.resolution.split);
    expect(unsplit(route, split.service).spec.rules).toMatchObject([{ backendRefs: [{ name: 'web', weight: 1 }] }]);
  });

  test('have a pod that says how long it drains', () => {
    const pod = objectsAt('with a draining pod').find(isDraining);
    expect(noteOn(pod)).toMatchObject({ milliseconds: 10_000, targets: ['deployment/web'] });
  });
});
