// The console's API on real runs. The tests share a Temporal server, so each has namespaces of its own.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { type Now, PATHS, type RunView } from '../../src/console/api.js';
import { ALL_RIGHTS } from '../../src/console/server/access.js';
import { Histories } from '../../src/console/server/history.js';
import { Search } from '../../src/console/server/search.js';
import { loopbackConsole, oidcConsole, type Visitor } from '../support/console.js';
import { eventually } from '../support/eventually.js';
import { problem, type Run, test } from './support/harness.js';
import { releasePlan } from './support/healthy-cluster.js';

const GATED = { steps: [{ replicas: 1 }, { approval: 'qa' }] };
const idOf = (run: Run) => run.handle.workflowId;
const kindsOf = ({ actions }: RunView) => actions.map(({ kind }) => kind);
const allowedIn = ({ actions }: RunView) => actions.filter(({ denied }) => denied === null).map(({ kind }) => kind);
const lists =
  (...runs: Run[]) =>
  (now: Now) =>
    runs.every((run) => now.runs.some(({ id, needs }) => id === idOf(run) && needs));
const stage = (name: string, namespace: string, more: object = {}) => ({
  name,
  rollout: { target: `deployment/${name}`, image: `${name}:v2`, replicas: 1, namespace },
  ...more,
});
/** Gives each stage's own namespace, as a worker would. */
const planned = ({ task }: any) => ({
  plans: task.stages.map(({ name, input }) => ({ name, message: '', namespace: input.namespace, findings: [] })),
  scopes: [],
});

/** Temporal's list trails a run's end. */
const historyOf = (visitor: Visitor, query: Record<string, string>, rows: number) =>
  eventually(`${rows} runs have ended`, async () => {
    const { body } = await visitor.get(PATHS.history, query);
    return body.rows.filter(({ outcome }) => outcome).length === rows && body;
  });

describe('the console on loopback', () => {
  test('shows a gate, and takes a pause, a resume and an approval as claims', async ({
    client,
    rollout,
    onTestFinished,
  }) => {
    const web = await loopbackConsole(client);
    onTestFinished(web.stop);
    const [run, user] = [await rollout({ ...GATED, namespace: 'steered' }), await web.visit()];
    const atGate = await user.offered(idOf(run), 'approve');
    expect(kindsOf(atGate)).toEqual(['approve', 'reject', 'pause', 'abort']);
    expect(atGate.gates).toMatchObject([{ name: 'qa', id: idOf(run), target: 'deployment/web' }]);
    await user.now(lists(run));

    expect(await user.act(atGate, 'approve', ' \n')).toMatchObject({
      status: 400,
      body: { message: expect.stringMatching(/^reason/) },
    });
    expect(await user.act(atGate, 'pause')).toEqual({
      status: 200,
      body: { message: 'It is paused.', pending: false },
    });
    expect((await user.act(await user.offered(idOf(run), 'resume'), 'resume')).body.pending).toBe(false);
    expect((await user.act(atGate, 'approve', '<b>fine</b>')).status).toBe(200);

    const { record } = await user.run(idOf(run), (view) => view.record.outcome);
    const { name } = (await user.get(PATHS.session)).body;
    expect(record).toMatchObject({
      outcome: 'succeeded',
      approvals: [{ step: 'qa', actor: name, reason: '<b>fine</b>' }],
    });
    const history = await run.handle.fetchHistory();
    const signals = history.events!.flatMap(
      (event) => event.workflowExecutionSignaledEventAttributes?.input?.payloads ?? [],
    );
    const fields = signals.flatMap(({ data }) => Object.keys(JSON.parse(Buffer.from(data!).toString())));
    expect(new Set(fields)).toEqual(new Set(['actor', 'reason', 'step', 'id']));
  });

  test('refuses a screen of an earlier gate or of another run', async ({ client, rollout, onTestFinished }) => {
    const web = await loopbackConsole(client);
    onTestFinished(web.stop);
    const steps = [{ approval: 'qa' }, { approval: 'ops' }];
    const [one, other, user] = await Promise.all([rollout({ steps }), rollout({ steps }), web.visit()]);
    const [first, others] = await Promise.all([one, other].map((run) => user.offered(idOf(run), 'approve')));
    const stale = {
      status: 409,
      body: { message: expect.stringContaining('has changed since your screen showed it') },
    };
    expect(await user.act({ ...others!, actions: first!.actions }, 'approve')).toMatchObject(stale);

    await one.decide('approve', { step: 'qa' });
    await one.atGate('ops');
    expect(await user.act(first!, 'approve')).toMatchObject(stale);
    expect(await user.act(first!, 'reject')).toMatchObject(stale);
    expect([(await one.status()).gate?.name, (await other.status()).gate?.name]).toEqual(['ops', 'qa']);

    expect((await user.act(others!, 'reject', 'wrong build')).status).toBe(200);
    expect(await other.result).toMatchObject({ outcome: 'aborted' });
    expect(JSON.stringify(await other.result)).toContain('rejected at gate qa: wrong build');
    expect(await user.act(others!, 'abort')).toMatchObject({
      status: 409,
      body: { message: expect.stringMatching(/ended as aborted/) },
    });
  });

  test('retries and skips a stage, each for the failure that was shown', async ({
    client,
    script,
    start,
    onTestFinished,
  }) => {
    const web = await loopbackConsole(client);
    onTestFinished(web.stop);
    script.fail('web: advance forward', problem(), 2);
    const run = await start('pipeline', { name: 'failing', stages: [stage('web', 'default')] });
    const user = await web.visit();
    const first = await user.offered(idOf(run), 'retry');
    expect(kindsOf(first)).toEqual(['retry', 'skip', 'abort']);

    expect((await user.act(first, 'retry')).body.message).toMatch(/^The retry of stage web .* was accepted/);
    const second = await user.run(
      idOf(run),
      (view) => kindsOf(view)[0] === 'retry' && view.actions[0]!.seen !== first.actions[0]!.seen,
    );
    expect((await user.act(first, 'skip')).status).toBe(409);
    expect((await user.act(second, 'skip')).status).toBe(200);
    expect((await run.result).message).toContain('1 skipped');
  });

  test("approves the gate of a release's workload on the release's page", async ({
    client,
    script,
    start,
    onTestFinished,
  }) => {
    const web = await loopbackConsole(client);
    onTestFinished(web.stop);
    script.answer('planRelease', releasePlan(GATED));
    const [run, user] = [await start('release', { name: 'gated', toRevision: 1 }), await web.visit()];
    const view = await user.offered(idOf(run), 'approve');
    expect(view.status.stages![1]).toMatchObject({ id: view.gates[0]!.id, child: { gate: 'qa' } });
    const { actions } = await user.offered(view.gates[0]!.id, 'reject');
    expect(actions[1]!.effect).toContain(`It is one stage of ${idOf(run)}, which then holds.`);
    expect((await user.act(view, 'approve')).status).toBe(200);
    const ended = await user.offered(idOf(run), 'undo');
    expect(ended.actions).toMatchObject([{ effect: expect.stringContaining('release/gated back to revision 1.') }]);
  });

  test('reads Temporal once for all who watch', async ({ client, rollout, onTestFinished }) => {
    const run = await rollout({ ...GATED, namespace: 'watched' });
    await run.atGate('qa');
    const calls: string[] = [];
    const counting = new Proxy(client.workflowService, {
      get:
        (service, name: string) =>
        (...args: unknown[]) => (calls.push(name), service[name](...args)),
    });
    const web = await loopbackConsole(Object.create(client, { workflowService: { value: counting } }));
    onTestFinished(web.stop);
    const user = await web.visit();
    expect(calls).toEqual([]);
    const twenty = <T>(look: () => Promise<T>) => Promise.all(Array.from({ length: 20 }, look));
    const expectFew = (name: string) => {
      const { length } = calls.splice(0).filter((call) => call === name);
      // Unshared, there would be 20. A slow machine may fit in more than one.
      expect([name, length > 0, length < 10]).toEqual([name, true, true]);
    };

    await twenty(() => user.run(idOf(run)));
    expectFew('getWorkflowExecutionHistory');
    await eventually('a hidden tab, which comes back after the feed has stopped, costs no history', async () => {
      await sleep(1000).then(() => user.run(idOf(run)));
      return !calls.splice(0).includes('getWorkflowExecutionHistory');
    });
    await twenty(() => user.get(PATHS.history, { namespace: 'watched', target: 'deploy/web' }));
    expectFew('listWorkflowExecutions');
    await twenty(() => user.now());
    expectFew('listWorkflowExecutions');
  });

  test('filters the history, and says when it has not read all of it', async ({
    client,
    script,
    rollout,
    onTestFinished,
  }) => {
    const web = await loopbackConsole(client);
    onTestFinished(web.stop);
    const namespace = 'filtered';
    script.fail('advance forward', problem());
    const [back, user] = [script.hold('advance back'), await web.visit()];
    const runs: Run[] = [];
    for (const actor of ['ci', 'ci', "o'neil"]) {
      runs.unshift(await rollout({ namespace, actor, replicas: 1, labels: { by: actor } }));
      if (runs.length === 1) await user.run(idOf(runs[0]!), ({ goingBack }) => goingBack).then(() => back.release());
      await runs[0]!.result;
    }
    const [third, second, first] = runs.map(idOf);
    const { rows } = await historyOf(user, { namespace }, 3);
    expect(rows.map(({ findings }) => findings.length)).toEqual([0, 0, 1]);
    const found = async (query: string) => {
      const { rows, cut } = (await user.get(PATHS.history, `namespace=${namespace}&${query}`)).body;
      return [...rows.map(({ id }) => id), ...(cut ? ['more'] : [])];
    };
    expect(await found('target=deploy/web&actor=&since=1h')).toEqual([third, second, first]);
    expect(await found('outcome=rolled-back,failed')).toEqual([first]);
    expect(await found("label=by=o'neil")).toEqual([third]);
    expect(await found('actor=ci&limit=1')).toEqual([second, 'more']);
    expect(await found('until=1h')).toEqual([]);
    expect((await user.get(PATHS.statistics, { namespace })).body).toMatchObject({
      stats: { rollouts: 3, succeeded: 2, failed: 1 },
      findings: [],
    });

    // Open runs of other tests may be in any namespace, as far as a list can tell.
    const rights = { ...ALL_RIGHTS, view: [namespace] };
    const bounded = await new Histories(client, new Search(client, 1)).statistics({ namespace }, { rights });
    expect(bounded.stats.rollouts).toBeLessThan(2);
    expect(bounded.findings).toMatchObject([
      { severity: 'warning', message: expect.stringMatching(/^Only the newest 1 /) },
    ]);
  });
});

describe('the console with OIDC', () => {
  const teamOf = (namespace: string, allow: ('view' | 'steer' | 'approve')[]) => [
    { groups: ['shop'], namespaces: [namespace], allow },
    { groups: ['sre'], namespaces: ['*'], allow: ['steer' as const] },
    { groups: ['staff'], namespaces: ['*'], allow: ['view' as const] },
  ];

  test('lets each person do only what their groups may', async ({ client, rollout, onTestFinished }) => {
    const web = await oidcConsole(client, { access: teamOf('roles', ['approve']), signingKey: null });
    onTestFinished(web.stop);
    const run = await rollout({ ...GATED, namespace: 'roles' });
    const [viewer, steerer, approver] = await Promise.all(['viewer', 'sre-1', 'shop-1'].map(web.visit));
    const views = await Promise.all([viewer!, steerer!, approver!].map((each) => each.offered(idOf(run), 'approve')));
    expect(views.map(allowedIn)).toEqual([[], ['reject', 'pause', 'abort'], ['approve', 'reject']]);

    const view = views[0]!;
    for (const kind of kindsOf(view)) expect((await viewer!.act(view, kind)).status).toBe(403);
    expect((await steerer!.act(view, 'approve')).body.message).toBe('Your groups may not approve in namespace roles.');
    expect((await approver!.act(view, 'abort')).status).toBe(403);
    expect(await run.status()).toMatchObject({ waitingFor: 'approval', decisions: [] });

    expect((await approver!.act(view, 'approve')).status).toBe(200);
    const { record } = await viewer!.run(idOf(run), (seen) => seen.record.outcome);
    expect(record.approvals).toMatchObject([{ actor: 'shop-1@example.com' }]);
  });

  test('shows nothing of a run that writes to another namespace too', async ({
    client,
    script,
    start,
    rollout,
    onTestFinished,
  }) => {
    const web = await oidcConsole(client, { access: teamOf('ours', ['steer', 'approve']) });
    onTestFinished(web.stop);
    script.on('planStages', planned);
    // Only the worker's plan knows where the objects of a release are.
    const scopes = [
      { namespace: 'ours', objects: [] },
      { namespace: 'theirs', objects: [] },
    ];
    script.answer('planRelease', { ...releasePlan(GATED), scopes });
    const gated = { approval: 'qa' };
    const [own, ownPipeline, ...hidden] = await Promise.all([
      rollout({ steps: [gated], namespace: 'ours' }),
      start('pipeline', { name: 'own', stages: [stage('web', 'ours', gated)] }),
      rollout({ steps: [gated], namespace: 'theirs' }),
      start('pipeline', {
        name: 'both',
        namespace: 'ours',
        stages: [stage('web', 'ours', gated), stage('api', 'theirs', { needs: ['web'] })],
      }),
      start('release', { name: 'both', namespace: 'ours', toRevision: 1 }),
    ]);
    const [team, sre] = await Promise.all([web.visit('shop-1'), web.visit('sre-1')]);
    const screens = await Promise.all(hidden.map((run) => sre.offered(idOf(run), 'approve')));
    await sre.now(lists(hidden[0], hidden[1]));

    const roots = (rows: { id: string; parentId: string | null }[]) =>
      rows.flatMap(({ id, parentId }) => (parentId ? [] : [id])).sort();
    const visible = [idOf(own), idOf(ownPipeline)].sort();
    const now = await team.now(lists(own, ownPipeline));
    expect(roots(now.runs)).toEqual(visible);
    expect(JSON.stringify(now)).not.toContain('theirs');
    const missing = await team.run('no-such-run').catch(String);
    expect(missing).toContain('404');
    for (const screen of screens) {
      expect(await team.run(screen.record.id).catch(String)).toBe(missing);
      expect((await team.act(screen, 'abort')).status).toBe(404);
    }

    await Promise.all([own, hidden[0]].map((run) => run.signal('approve').then(() => run.result)));
    await historyOf(sre, { namespace: 'theirs' }, 1);
    const history = await historyOf(team, { outcome: 'succeeded,running', target: 'deploy/web', namespace: 'ours' }, 1);
    expect(roots(history.rows)).toEqual([idOf(own)]);
    expect(roots((await team.get(PATHS.history)).body.rows)).toEqual(visible);
    const theirs = { namespace: 'theirs', target: 'deploy/web' };
    expect((await team.get(PATHS.history, theirs)).body).toEqual({ rows: [], cut: false, findings: [] });
    expect((await team.get(PATHS.statistics, theirs)).body.stats).toMatchObject({ rollouts: 0, leftOut: 0 });
    expect((await sre.get(PATHS.statistics, theirs)).body.stats).toMatchObject({ rollouts: 1 });
    expect((await team.get(PATHS.versions, theirs)).body.timeline).toEqual([]);
  });
});
