import { describe, expect, test } from 'vitest';
import { Problem } from '../../src/model/findings.js';
import { type WorkloadFacts } from '../../src/planning/facts.js';
import { admit } from '../../src/planning/preflight/request.js';
import { fenceposts } from '../../src/planning/scaling/bounds.js';
import { BARE_STRATEGY, KUBERNETES_DEFAULT_STRATEGY } from '../../src/planning/scaling/pace.js';

function facts(pods: number, changes: Partial<WorkloadFacts> = {}): WorkloadFacts {
  return {
    size: { replicas: pods, keepOld: 0 },
    start: { old: pods, new: 0 },
    sizeNow: pods,
    ready: pods,
    replacesPods: true,
    newVersion: true,
    growsItself: false,
    strategy: KUBERNETES_DEFAULT_STRATEGY,
    template: { spec: { containers: [{ name: 'app', readinessProbe: {} }] } },
    minReadySeconds: 0,
    ...changes,
  };
}
const endingWith = (replicas: number) => ({ size: { replicas, keepOld: 0 } });
const RECREATE = { strategy: { type: 'recreate' } } as const;

test.for([
  ['39%', '39%', 10, 4, 3],
  ['25%', '25%', 2, 1, 0],
  ['25%', '25%', 100, 25, 25],
  ['7%', '29%', 100, 7, 29],
  ['0%', '25%', 2, 0, 1],
  ['0%', '0%', 0, 0, 1],
  [2, 3, 1, 2, 3],
] as const)(
  'maxSurge %s and maxUnavailable %s of %i come to %i and %i',
  ([maxSurge, maxUnavailable, total, surge, unavailable]) => {
    expect(fenceposts(maxSurge, maxUnavailable, total)).toEqual({ surge, unavailable });
  },
);

describe('the floor, ceiling and steps', () => {
  test.for([
    [{}, facts(10), 8, 13, '8/5 3/10 0/10', []],
    [{}, facts(2, { strategy: BARE_STRATEGY }), 2, 3, '2/1 1/2 0/2', []],
    [{ maxSurge: 0 }, facts(8), 6, 8, '6/2 4/4 2/6 0/8', []],
    [{ maxSurge: 0 }, facts(2), 1, 2, '1/1 0/2', ['SettingOverridden']],
    [{ maxUnavailable: 10 }, facts(5), 0, 7, '0/5', ['Downtime']],
    [{ updatePercent: -100 }, facts(3), 0, 3, '0/0 0/3', ['Downtime']],
    [{ updatePercent: 100 }, facts(3), 3, 6, '3/3 0/3', []],
    [{ updatePercent: -25 }, facts(10), 7, 10, '7/0 7/3 4/3 4/6 1/6 1/9 0/9 0/10', []],
    [{ updatePercent: 25, maxSurge: 1 }, facts(10), 10, 13, '10/3 7/6 4/9 1/10 0/10', ['SettingOverridden']],
    [{ minimumReplicas: 3 }, facts(6), 3, 6, '3/3 0/6', []],
    [{ minimumReplicas: 1, maxUnavailable: 1 }, facts(3), 2, 4, '2/2 0/3', []],
    [{ minimumReplicas: 3, maxUnavailable: 2 }, facts(3), 3, 4, '3/1 2/2 1/3 0/3', []],
    [{ minimumReplicas: 3 }, facts(3, endingWith(4)), 3, 4, '3/1 2/2 1/3 0/4', []],
    [{ minimumReplicas: 2 }, facts(5, endingWith(2)), 2, 3, '2/1 1/2 0/2', []],
    [{ minimumReplicas: 4 }, facts(5, { size: { replicas: 2, keepOld: 3 } }), 4, 5, '4/1 3/2', []],
    [{}, facts(3, RECREATE), 0, 3, '0/0 0/3', ['Downtime']],
    [{ maxSurge: 3 }, facts(3, RECREATE), 3, 6, '3/3 0/3', ['SettingOverridden']],
    [{}, facts(3, endingWith(0)), 0, 0, '0/0', []],
    [{ maxSurge: 1 }, facts(3, { replacesPods: false, start: { old: 0, new: 1 } }), 0, 3, '0/3', ['SettingOverridden']],
  ] as const)('%j, case %#', ([settings, found, minAvailable, maxTotal, steps, codes]) => {
    const { plan, findings } = admit(settings, found);
    expect(plan.bounds).toMatchObject({ minAvailable, maxTotal });
    expect(plan.steps.map((step) => `${step.old}/${step.new}`).join(' ')).toBe(steps);
    expect(findings.map(({ code }) => code)).toEqual(codes);
  });

  test.for([
    [{ minimumReplicas: 3 }, facts(3), 'MinimumUnreachable'],
    [{ minimumReplicas: 3, updatePercent: -50 }, facts(3), 'MinimumUnreachable'],
    [{ minimumReplicas: 1, strategy: 'recreate' }, facts(3), 'MinimumUnreachable'],
    [{ minimumReplicas: 3 }, facts(3, { ...endingWith(2), replacesPods: false }), 'MinimumUnreachable'],
    [{ maxSurge: 0, maxUnavailable: '0%' }, facts(3), 'InvalidInput'],
    [
      { maxUnavailable: 0 },
      facts(3, { strategy: { type: 'rolling', maxSurge: 0, maxUnavailable: 1 } }),
      'InvalidInput',
    ],
    [{ maxSurge: 1, maxUnavailable: 0 }, facts(5000), 'InvalidInput'],
  ] as const)('%j is refused, case %#', ([settings, found, code]) => {
    expect(() => admit(settings, found)).toThrow(
      expect.objectContaining({ constructor: Problem, findings: [expect.objectContaining({ code })] }),
    );
  });
});

test.for([
  [{}, {}, 0, 600_000],
  [{}, { template: { spec: { containers: [{ name: 'app' }] } } }, 10_000, 600_000],
  [
    {},
    { template: { spec: { containers: [{ name: 'app' }] } }, minReadySeconds: 1, progressDeadlineSeconds: 30 },
    0,
    30_000,
  ],
  [{ settle: 500, progressDeadline: 7 }, { progressDeadlineSeconds: 30 }, 500, 7],
] as [object, Partial<WorkloadFacts>, number, number][])(
  'settle and progressDeadline, case %#',
  ([settings, changes, settleMs, progressDeadlineMs]) => {
    expect(admit(settings, facts(3, changes)).timing).toMatchObject({ settleMs, progressDeadlineMs });
  },
);
