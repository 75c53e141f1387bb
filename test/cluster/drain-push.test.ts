// Someone else's write meets a rollout that drains.
import { expect } from 'vitest';
import { sum } from '../../src/model/json.js';
import { eventually } from '../support/eventually.js';
import { only } from '../support/kinds.js';
import { isWorkloadWrite, type Seen } from '../support/proxy.js';
import { drain, NEW, OLD, racing, restoring } from '../support/racing.js';
import { readyIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { test, type World } from '../support/world.js';

/** `pushed` is the old and the new pods that the paused controller makes of that surge. */
const SMALL_PUSH = { replicas: 3, canaries: 1, maxSurge: 1, pushed: [3, 1] };
const PUSH = { replicas: 3, canaries: 1, maxSurge: 2, pushed: [3, 2] };
const PUSH_PAST_THE_SIZE = { replicas: 4, canaries: 1, maxSurge: 3, pushed: [5, 2] };

/**
 * A sync raises the surge of a canary at its gate. The pods that this makes serve before they are put back. The write that
 * `stopsAt` matches never arrives.
 */
async function pushedAtGate(
  world: World,
  { replicas, canaries, maxSurge, pushed }: typeof PUSH,
  spec = {},
  stopsAt?: (seen: Seen) => boolean,
) {
  const { target, proxy, expectDrained } = await racing(world, 'Deployment', { replicas, spec }, stopsAt && 0);
  await world.ownWorker(proxy);
  const rollout = await world.start({ target, image: NEW, drain, steps: [{ replicas: canaries }, { approval: 'qa' }] });
  await rollout.until('the gate waits', ({ waitingFor }) => waitingFor === 'approval');
  const replicaSets = async () => (await world.list('ReplicaSet')).map(({ metadata }) => metadata.uid).sort();
  const before = await replicaSets();
  const stopping = stopsAt && proxy.hold(stopsAt);
  const puttingBack = proxy.hold(isWorkloadWrite);
  await world.patch('Deployment', 'web', { spec: { strategy: { rollingUpdate: { maxSurge } } } });
  const putBack = await puttingBack;
  await eventually('the further pods serve', async () => {
    const moment = await world.referee.now();
    return moment.pods.length === sum(pushed) && [OLD, NEW].every((image, at) => readyIn(moment, image) === pushed[at]);
  });
  await Promise.all([putBack(), stopping]);
  const untilPutBack = () =>
    world.referee.until(
      'it is put back',
      ({ controllers }) => sum(controllers.map((each) => each.replicas)) === replicas,
    );
  return { target, proxy, rollout, untilPutBack, expectDrained, replicaSets, before };
}

test.for(['after', 'before'])(
  'an old pod that a push has added is drained, with an abort %s it is put back',
  async (when, { world }) => {
    const { proxy, rollout, untilPutBack, expectDrained } = await pushedAtGate(world, SMALL_PUSH);
    if (when === 'after') await untilPutBack();
    else await proxy.hold((seen) => isWorkloadWrite(seen) && seen.body.includes('"maxSurge":0'));
    await rollout.handle.signal('abort');
    expect((await rollout.result()).outcome).toBe('aborted');
    await expectDrained({ [OLD]: 3 });
  },
);

test("a Deployment's current ReplicaSet is drained too, and no revision is made or lost", async ({ world }) => {
  const { target, rollout, untilPutBack, expectDrained, replicaSets, before } = await pushedAtGate(world, PUSH, {
    revisionHistoryLimit: 1,
  });
  await untilPutBack();
  await rollout.handle.signal('approve');
  expect((await rollout.result()).outcome).toBe('succeeded');

  expect((await world.roll({ target, replicas: 1, drain })).outcome).toBe('succeeded');
  await expectDrained({ [NEW]: 1 });
  expect(await replicaSets()).toEqual(before);
  const revisions = (await world.list('ReplicaSet')).map(
    ({ metadata }) => metadata.annotations['deployment.kubernetes.io/revision'],
  );
  expect(revisions.sort()).toEqual(['1', '2']);
  expect((await world.get('Deployment')).spec.revisionHistoryLimit).toBe(1);
});

test('a put-back keeps each canary, where the controller would take its share of a smaller surge', async ({
  world,
}) => {
  const push = { replicas: 6, canaries: 2, maxSurge: 3, pushed: [6, 3] };
  const { rollout, untilPutBack, expectDrained } = await pushedAtGate(world, push);
  await untilPutBack();
  await rollout.handle.signal('approve');
  expect((await rollout.result()).outcome).toBe('succeeded');
  expect(await world.referee.sizes(NEW)).not.toContain(1);
  await expectDrained({ [NEW]: 6 });
});

function pausingAgain() {
  let hasResumed = false;
  return ({ method, url, body }: Seen) => {
    if (method !== 'PUT' || !url.includes('/deployments/')) return false;
    hasResumed ||= !body.includes('"paused":true');
    return hasResumed && body.includes('"paused":true');
  };
}

const MOMENTS = [
  { when: 'the new side makes stand-ins', push: PUSH_PAST_THE_SIZE, write: () => restoring(NEW) },
  { when: 'the old side makes stand-ins', push: PUSH_PAST_THE_SIZE, write: () => restoring(OLD) },
  { when: 'it is about to pause for a drain', push: PUSH, write: pausingAgain },
];
const WAYS = ['approve', 'abort', 'a takeover'];

test.for(
  only(
    [0, 4, 5, 6],
    MOMENTS.flatMap((moment) => WAYS.map((way) => ({ ...moment, way }))),
  ),
)('a put-back that $way cuts short while $when loses no pod undrained', async ({ push, write, way }, { world }) => {
  const { target, rollout, expectDrained } = await pushedAtGate(world, push, {}, write());
  const image = { approve: NEW, abort: OLD }[way] ?? 'web:v3-ready-in-0ms';
  await (way === 'a takeover' ? rollout.handle.terminate() : rollout.handle.signal(way));
  const { outcome } = await (way === 'a takeover' ? world.roll({ target, image, drain }) : rollout.result());
  expect(outcome).toBe(way === 'abort' ? 'aborted' : 'succeeded');
  await expectDrained({ [image]: push.replicas });
  if (way !== 'approve') expect(Math.max(...(await world.referee.sizes(NEW)))).toBe(push.pushed[1]);
});

test('a sync of the earlier template in the middle of a drain leaves that version whole', async ({ world }) => {
  const { target, proxy } = await racing(world, 'Deployment', {}, 0);
  const [original] = await world.list('ReplicaSet');
  const { template } = (await world.get('Deployment')).spec;
  const restoration = proxy.hold(restoring(OLD));
  await world.ownWorker(proxy);
  const rollout = await world.start({ target, image: NEW, drain });
  const goOn = await restoration;
  await world.patch('Deployment', 'web', { spec: { template } });
  await world.referee.until('the controller has made a twin', ({ controllers }) => controllers.length === 3);
  await goOn();

  const result = await rollout.result();
  expect([result.outcome, codes(result)]).toEqual(['superseded', ['OtherWriter']]);
  await world.referee.until(
    'only the earlier version runs',
    (moment) => readyIn(moment, OLD) === 2 && moment.pods.length === 2,
  );
  const serving = (await world.list('ReplicaSet')).filter(({ spec }) => spec.replicas > 0);
  expect(serving.map(({ metadata }) => metadata.uid)).toEqual([original.metadata.uid]);
  await world.expectBounds(2, 3);
  await world.expectNothingLeftBehind();
});
