import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { askPrometheus } from '../../src/activities/rollout/checks/prometheus.js';
import { loadKubeconfig } from '../../src/kubernetes/kubeconfig.js';
import { fillQuery } from '../../src/planning/checks/placeholders.js';
import { judgeAnswer } from '../../src/planning/checks/prometheus.js';
import { environmentFor, ROLLWARD, startWorkerProcess } from '../../src/sandbox/command.js';
import { eventually } from '../support/eventually.js';
import { thorough } from '../support/kinds.js';
import { run } from '../support/programs.js';
import { startPrometheus } from '../support/prometheus.js';
import { codes } from '../support/rollout.js';
import { obedient, startWeb } from '../support/web.js';
import { lean } from '../support/workers.js';
import { V1, V2 } from '../support/workloads.js';
import { api, test as base, servers, World, withWorld } from '../support/world.js';

const CLUSTER = 'checks';
const TOKEN = 'token-that-must-not-leak';
const CONFIG = join(servers.folder, 'checks.yaml');

/** What the pods of each image report, by namespace. */
const errorRates = new Map<string, Record<string, number>>();

async function metrics() {
  const lines = [...errorRates].map(async ([namespace, rates]) =>
    (await api.list<any>({ kind: 'Pod', namespace })).items.flatMap(({ metadata, spec }) => {
      const rate = rates[spec.containers[0].image];
      return rate === undefined ? [] : `errors{namespace="${namespace}",pod="${metadata.name}"} ${rate}`;
    }),
  );
  return ['named{name="a.b"} 1', 'named{name="a-b"} 2', ...(await Promise.all(lines)).flat()];
}

async function startAll() {
  const [prometheus, allowed, forbidden] = await Promise.all([
    startPrometheus(servers.folder, metrics),
    startWeb(obedient),
    startWeb(obedient),
  ]);
  const config = {
    version: 1,
    prometheus: { main: { url: prometheus.url, bearerToken: TOKEN }, broken: { url: `${allowed.url}/status/503` } },
    http: { allowedHosts: [allowed.host] },
  };
  writeFileSync(CONFIG, JSON.stringify(config));
  const env = { ...environmentFor(servers.kubeconfig, servers.address), ROLLWARD_CONFIG: CONFIG };
  return { prometheus, allowed, forbidden, worker: await startWorkerProcess(lean(env), [`--cluster=${CLUSTER}`]) };
}

let shared: Awaited<ReturnType<typeof startAll>>;
beforeAll(async () => {
  shared = await startAll();
});
afterAll(async () => {
  await Promise.all([shared.worker.kill(), shared.prometheus.stop()]);
  shared.allowed.close();
  shared.forbidden.close();
});

const test = base.extend<{ world: World }>({
  // eslint-disable-next-line no-empty-pattern -- vitest reads a fixture's dependencies from this pattern
  world: ({}, use) => {
    const world = new World({ api, kubeconfig: servers.kubeconfig, cluster: CLUSTER, servesConfigs: true });
    world.atEnd(() => errorRates.delete(world.namespace));
    return withWorld(world, use);
  },
});

const QUERY = 'max(errors{namespace="{{namespace}}", pod=~"{{pods}}"})';
/** Patient, because a new pod has no data until it has been scraped. */
const errors = (more = {}, prometheus = {}) => ({
  name: 'errors',
  interval: '500ms',
  inconclusiveLimit: 100,
  prometheus: { server: 'main', query: QUERY, max: 0.01, ...prometheus },
  ...more,
});
const job = (script: string, more = {}) => ({
  name: 'smoke',
  interval: '100ms',
  job: { command: ['sh', '-c', script] },
  ...more,
});
const canary = (check: object) => ({ image: V2, steps: [{ replicas: 1 }, { check }] });
const deploy = (world: World, kind = 'Deployment') => world.workload(kind, { replicas: 2 });
const jobPods = async (world: World) =>
  (await world.list('Pod')).filter(({ metadata }) => metadata.name.includes('-check-'));
const untilJobRuns = (world: World) =>
  eventually('the job runs', async () => (await jobPods(world)).find(({ status }) => status.phase === 'Running'));
const untilNoJobs = (world: World) => eventually('the jobs have gone', async () => (await jobPods(world)).length === 0);

describe('a prometheus check', () => {
  test('passes a good version by its own pods, and is in the record and the report', async ({ world }) => {
    errorRates.set(world.namespace, { [V1]: 0.9, [V2]: 0.001 });
    const target = await deploy(world);
    const rollout = await world.start({ target, ...canary(errors({ count: 2 })), checks: [errors({ name: 'all' })] });

    expect((await rollout.result()).outcome).toBe('succeeded');
    await world.expectPods({ [V2]: 2 });
    const [record] = await eventually('it is listed', async () => {
      const { json } = await world.rollward('history', '-o', 'json');
      return json[0]?.outcome && json;
    });
    const counted = (name: string) =>
      record.measurements.filter(({ check, verdict }) => check === name && verdict !== 'inconclusive');
    const passed = { verdict: 'passed', value: 0.001 };
    expect(counted('errors')).toMatchObject([passed, passed]);
    expect(counted('all')[0]).toMatchObject(passed);
    expect(record.events.filter(({ type }) => type === 'measurement')).toHaveLength(record.measurements.length);
    expect((await world.rollward('report', rollout.handle.workflowId, '--to', '-')).stdout).toContain(
      'errors: 2 passed',
    );
    expect((await rollout.payloads()) + shared.worker.log()).not.toContain(TOKEN);
  });

  test('rolls a bad version back before it spreads', async ({ world }) => {
    errorRates.set(world.namespace, { [V1]: 0, [V2]: 0.5 });
    const result = await world.roll({ target: await deploy(world), ...canary(errors()) });

    expect(result.outcome).toBe('rolled-back');
    expect(result.findings[0]).toMatchObject({ code: 'CheckFailed', message: expect.stringContaining('0.5') });
    expect((await world.referee.everSeen(V2)).pods).toBe(1);
    await world.expectPods({ [V1]: 2 });
    await world.expectNothingLeftBehind();
  });

  test('in the background rolls back a version that turns bad at a gate', async ({ world }) => {
    errorRates.set(world.namespace, { [V2]: 0 });
    const steps = [{ replicas: 1 }, { approval: 'qa' }];
    const rollout = await world.start({ target: await deploy(world), image: V2, steps, checks: [errors()] });
    await rollout.until('it is at the gate', ({ waitingFor }) => waitingFor === 'approval');
    errorRates.set(world.namespace, { [V2]: 0.5 });

    const result = await rollout.result();
    expect([result.outcome, codes(result)[0]]).toEqual(['rolled-back', 'CheckFailed']);
    await world.expectPods({ [V1]: 2 });
  });

  test.for(['step', 'background'])('with no data holds, and goes on at resume: %s', async (place, { world }) => {
    const check = errors({ inconclusiveLimit: 1 });
    const input = place === 'step' ? canary(check) : { image: V2, checks: [check] };
    const rollout = await world.start({ target: await deploy(world), ...input });
    const { findings } = await rollout.until('it holds', ({ held }) => held);
    expect(findings).toContainEqual(
      expect.objectContaining({ code: 'CheckInconclusive', message: expect.stringContaining('no data') }),
    );
    expect((await world.referee.now()).pods.map(({ image }) => image)).toContain(V2);

    errorRates.set(world.namespace, { [V2]: 0 });
    const query = `max(errors{namespace="${world.namespace}"})`;
    await eventually('there is data', async () => (await askPrometheus(shared.prometheus, query)).kind === 'value');
    await rollout.handle.signal('resume');
    expect((await rollout.result()).outcome).toBe('succeeded');
    await world.expectPods({ [V2]: 2 });
  });

  base.for([
    ['absent_metric', 'no data'],
    ['vector(0) / 0', 'NaN'],
    ['-1 / 0', '-Inf'],
    ['named', '2 series'],
    ['named[1m]', 'a range'],
    ['"text"', 'text'],
    ['named + on() named', 'could not evaluate'],
  ])('is inconclusive for %s', async ([query, why]) => {
    const reading = judgeAnswer(await askPrometheus(shared.prometheus, query!), { server: 'main', max: 1 });
    expect(reading).toEqual({ verdict: 'inconclusive', value: null, message: expect.stringContaining(why!) });
  });

  base.for(['"', "'", '`'])('takes a name as text, between %s', async (quote) => {
    const ask = (matcher: string, workload: string) => {
      const query = `named{name${matcher.replaceAll('"', quote)}}`;
      return askPrometheus(shared.prometheus, fillQuery(query, { namespace: '', workload, pods: [workload, 'c'] }));
    };
    for (const matcher of ['="{{workload}}"', ' =~ "{{ workload }}"', '=~"{{pods}}"']) {
      expect(await ask(matcher, 'a.b')).toEqual({ kind: 'value', value: 1 });
      expect(await ask(matcher, `a.b"} or vector(1) # '\\`)).toEqual({
        kind: 'unusable',
        why: 'gave no data',
        isEmpty: true,
      });
    }
  });

  base('trusts the CA that it is given, and no other', async () => {
    // The sandbox's API server is the one server here with a certificate.
    const { server: url, caFile } = loadKubeconfig(servers).cluster;
    expect(await askPrometheus({ url }, 'up')).toMatchObject({ why: expect.stringContaining('CERT') });
    expect(await askPrometheus({ url, caFile }, 'up')).toMatchObject({ why: expect.stringContaining('status 40') });
  });
});

describe('an http check', () => {
  const redirected = (name: string, to: string) => ({
    name,
    inconclusiveLimit: 0,
    http: { url: `${shared.allowed.url}/go?to=${to}` },
  });

  test('follows an allowed redirect, and holds at a forbidden one', async ({ world }) => {
    const steps = [
      { replicas: 1 },
      { check: redirected('near', '/{{namespace}}/{{workload}}') },
      { check: redirected('far', shared.forbidden.url) },
    ];
    const rollout = await world.start({ target: await deploy(world), image: V2, steps });
    const { findings } = await rollout.until('it holds', ({ held }) => held);

    expect(findings.find(({ code }) => code === 'CheckInconclusive')?.message).toMatch(/far.*does not allow/);
    expect(shared.allowed.requests.map(({ url }) => url)).toContain(`/${world.namespace}/web`);
    expect(shared.forbidden.requests).toEqual([]);
    await rollout.handle.signal('abort');
    expect((await rollout.result()).outcome).toBe('aborted');
  });

  test('fails on a wrong status', async ({ world }) => {
    const rollout = await world.start({
      target: await deploy(world),
      image: V2,
      checks: [redirected('up', '/status/503')],
    });
    const { outcome, findings } = await rollout.result();
    expect(outcome).toBe('rolled-back');
    expect(findings[0]).toMatchObject({ code: 'CheckFailed', message: expect.stringContaining('503') });
    expect(await rollout.payloads()).not.toContain('a private body');
  });
});

describe('a job check', () => {
  test('runs a pod of the new version for each measurement, behind no Service, and leaves none', async ({ world }) => {
    const result = await world.roll({ target: await deploy(world), ...canary(job('exit 0', { count: 2 })) });

    expect(result.outcome).toBe('succeeded');
    const runs = await world.referee.hookRuns('-check-');
    expect(runs.map(({ pod }) => [pod.spec.containers[0].image, pod.metadata.labels.app])).toEqual([
      [V2, undefined],
      [V2, undefined],
    ]);
    await untilNoJobs(world);
  });

  test('fails on an exit code, and keeps only the last pod, for its log', async ({ world }) => {
    const check = job('exit 7', { count: 3, failureLimit: 1 });
    const { outcome, findings } = await world.roll({
      target: await deploy(world, 'DeploymentConfig'),
      ...canary(check),
    });

    expect(outcome).toBe('rolled-back');
    const [pod, ...others] = await jobPods(world);
    expect(others).toEqual([]);
    expect(findings[0]?.message).toContain(`code 7; see kubectl logs ${pod.metadata.name}`);
  });

  test('is inconclusive when its pod is deleted, and is stopped by an abort', async ({ world }) => {
    const check = job('sleep 600', { inconclusiveLimit: 0 });
    const rollout = await world.start({ target: await deploy(world), ...canary(check) });
    const { metadata, ...pod } = await untilJobRuns(world);
    await api.delete({ ...pod, metadata: { ...metadata, resourceVersion: undefined } });
    expect(codes(await rollout.until('it holds', ({ held }) => held))).toContain('CheckInconclusive');
    await untilNoJobs(world);

    await rollout.handle.signal('resume');
    await untilJobRuns(world);
    await rollout.handle.signal('abort');
    expect((await rollout.result()).outcome).toBe('aborted');
    await untilNoJobs(world);
  });

  thorough(test)('starts no second pod when it is measured again, and is stopped by recover', async ({ world }) => {
    const target = await deploy(world);
    const rollout = await world.start({ target, ...canary(job('sleep 600')) });
    const { metadata } = await untilJobRuns(world);
    const { events } = await rollout.handle.fetchHistory();
    const { activityId } = events!
      .map((event) => event.activityTaskScheduledEventAttributes)
      .find((scheduled) => scheduled?.activityType?.name === 'measure')!;
    // What Temporal does when a worker dies, without the wait for a missed heartbeat.
    await world.client.activity.fail(
      { workflowId: rollout.handle.workflowId, activityId: activityId! },
      new Error('lost'),
    );
    await eventually('the retry watches the same pod', async () => {
      const pending = (await rollout.handle.describe()).raw.pendingActivities ?? [];
      const retry = pending.find((activity) => activity.activityId === activityId && activity.attempt === 2);
      const beatAt = Number(retry?.lastHeartbeatTime?.seconds);
      return beatAt > Number(retry?.lastStartedTime?.seconds) + 1;
    });
    expect((await jobPods(world)).map((pod) => pod.metadata.uid)).toEqual([metadata.uid]);

    await rollout.handle.terminate();
    const { stderr } = await world.rollward('recover', target, '--revert');
    await untilNoJobs(world);
    expect(await world.referee.hookRuns('-check-'), stderr).toHaveLength(1);
    await world.expectNothingLeftBehind();
  });
});

describe('beforehand', () => {
  test('a check that could never be measured is refused, and nothing changes', async ({ world }) => {
    const target = await deploy(world);
    const http = (url: string) => ({ name: 'up', http: { url } });
    const cases: [object, RegExp][] = [
      [errors({}, { server: 'other' }), /no Prometheus server other.*It has main/],
      [errors({}, { server: 'brokn' }), /Did you mean broken/],
      [errors({}, { query: 'sum(errors' }), /cannot parse the query, at line 1, column 11/],
      [errors({}, { query: 'errors{pod=~"{{pod}}"}' }), /Did you mean \{\{pods\}\}/],
      [http(shared.forbidden.url), /does not allow/],
      [http(shared.allowed.host), /not a valid/],
      [{ name: 'smoke', job: { command: ['true'], container: 'ap' } }, /smoke names container "ap".*Did you mean app/],
      [{ name: 'smoke', job: { command: ['true'], env: [{ name: 'A=B' }] } }, /env\[0\]\.name/],
    ];
    for (const [check, expected] of cases) {
      const { outcome, findings } = await world.expectNoChange(() => world.roll({ target, ...canary(check) }));
      expect([outcome, findings[0]?.code]).toEqual(['refused', 'InvalidInput']);
      expect(`${findings[0]?.message} ${findings[0]?.remedy}`).toMatch(expected);
    }
    expect(shared.forbidden.requests).toEqual([]);
  });

  test('plan vets checks with the configuration, and says when it could not', async ({ world }) => {
    const checks = [errors({}, { query: 'sum(' }), errors({ name: 'other' }, { server: 'broken' })];
    const spec = world.file('spec.json', JSON.stringify({ target: await deploy(world), image: V2, checks }));
    const plan = async (...args: string[]) => {
      const { code, json } = await world.rollward('plan', '--spec', spec, '-o', 'json', ...args);
      const about = json.findings.filter(({ message }) => message.startsWith('Check '));
      return [code, ...about.map((finding) => finding.code)];
    };
    expect(await plan('--config', CONFIG)).toEqual([2, 'InvalidInput', 'Unchecked']);
    expect(await plan()).toEqual([0, 'Unchecked', 'Unchecked']);
  });
});

test('a converted Argo Rollout takes the same steps', async ({ world }) => {
  const spec = world.file('input.yaml', '');
  const { stdout } = await run(
    process.execPath,
    [ROLLWARD, 'convert', '-f', 'examples/argo-rollout.yaml', '--write-spec', spec],
    world.env,
  );
  await world.kubectl(['apply', '-f', '-'], stdout.replace('web:v2', V1));
  await world.referee.until('the first pods are ready', ({ pods }) => pods.filter(({ ready }) => ready).length === 5);
  const manifest = world.file('deployment.yaml', stdout.replace('web:v2', V2));

  const started = world.rollward('start', '-f', manifest, '--spec', spec);
  await eventually('it is at the gate', () => started.stderr().includes('gate step-2'));
  await world.expectPods({ [V1]: 4, [V2]: 1 });
  await world.client.workflow.getHandle(`rollout/${CLUSTER}/${world.namespace}/deployment/web`).signal('approve');
  expect((await started).code).toBe(0);
  await world.expectPods({ [V2]: 5 });
});
