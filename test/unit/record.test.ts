import { expect, test } from 'vitest';
import { recordOf } from '../../src/audit/record.js';
import { takeoversIn } from '../../src/audit/takeovers.js';
import { defaultActor } from '../../src/client/shared/actor.js';
import { withSample } from '../../src/planning/scaling/samples.js';

test.for([
  ['a a a', []],
  ['a b a b', []],
  ['a a b b', ['b']],
  ['a b a b!', ['b']],
  ['a b! b!', ['b']],
  ['a b c', ['b', 'c']],
] as const)('of the sightings %s, where ! follows a timeout, the takeovers are %j', ([sightings, expected]) => {
  const seen = sightings
    .split(' ')
    .map((word, at) => ({ at: String(at), worker: word[0]!, afterTimeout: word.endsWith('!') }));
  expect(takeoversIn(seen).map(({ identity }) => identity)).toEqual(expected);
});

test('samples stay few, and keep the first, the last and the lowest', () => {
  const sample = (at: number) => ({
    at: String(at),
    old: { replicas: 9, ready: at === 77 ? 0 : 5 + (at % 2), images: [] },
    new: { replicas: 0, ready: 0, images: [] },
  });
  const kept = Array.from({ length: 1000 }, (_, at) => sample(at)).reduce(withSample, []);
  expect(kept.length).toBeLessThanOrEqual(40);
  expect(kept.map(({ at }) => at)).toEqual(expect.arrayContaining(['0', '77', '999']));
});

test('a run that no worker took has a record from its input', () => {
  const payload = { metadata: { encoding: btoa('json/plain') }, data: btoa('{"target":"deploy/web","actor":"ci"}') };
  const started = {
    workflowType: { name: 'rollout' },
    taskQueue: { name: 'rollward-eu' },
    input: { payloads: [payload] },
  };
  const events = [
    { eventId: '1', eventTime: '2026-01-01T00:00:00Z', workflowExecutionStartedEventAttributes: started },
    { eventId: '2', eventTime: '2026-01-01T01:00:00Z', workflowExecutionTimedOutEventAttributes: {} },
  ];
  expect(recordOf([{ workflowId: 'w', runId: 'r', events }])).toMatchObject({
    outcome: 'timed-out',
    message: 'It had changed nothing.',
    cluster: 'eu',
    namespace: 'default',
    target: 'deployment/web',
    actor: 'ci',
  });
});

test('in CI, the actor is the job', () => {
  const env = { GITHUB_REPOSITORY: 'shop/web', GITHUB_RUN_ID: '42', GITHUB_ACTOR: 'release-bot' };
  expect(defaultActor(env)).toBe('release-bot (github:shop/web#42)');
});
