import { expect, test } from 'vitest';
import type { Problem } from '../../src/model/findings.js';
import { controllerOf, handedBack, ownerUidOf, setAsideUnder } from '../../src/model/kubernetes.js';
import { lineUpNodes } from '../../src/planning/in-place/nodes.js';
import { dissolution, pairsOf, pairsPast, strayPairs, swapsBack, swapsTo } from '../../src/planning/in-place/surge.js';
import { checkEachNode } from '../../src/planning/preflight/in-place.js';
import { admit } from '../../src/planning/preflight/request.js';
import { judge } from '../../src/planning/scaling/verdict.js';
import { observationOf } from '../../src/workloads/in-place/observe.js';
import { ONE_PER_NODE } from '../support/workloads.js';

const NOW = Date.parse('2026-01-01T00:10:00Z');
const SET: any = { kind: 'DaemonSet', metadata: { name: 'web', uid: 'set' }, spec: { template: {} } };
const LEASE: any = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name: 'lock', uid: 'lease' } };

/** `a1` is node a's pod of version 1. `(a1)` is set aside, `a1?` is unready, and `a1...` is not scheduled yet. */
function podOf(name: string, spec = {}): any {
  const [, node, version] = /([a-z])(\d)/.exec(name)!;
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }] }];
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
  const pod: any = {
    kind: 'Pod',
    metadata: {
      name,
      namespace: 'shop',
      uid: name,
      labels: { app: 'web', version },
      creationTimestamp: `2026-01-01T00:0${name.startsWith('(') ? 0 : 1}:00Z`,
      ownerReferences: [{ kind: 'DaemonSet', uid: 'set', controller: true, blockOwnerDeletion: true }],
    },
    spec: { containers: [], ...(name.includes('...') ? { affinity } : { nodeName: node }), ...spec },
    status: {
      conditions: [
        { type: 'Ready', status: /[?.]/.test(name) ? 'False' : 'True', lastTransitionTime: '2026-01-01T00:09:00Z' },
      ],
    },
  };
  return name.startsWith('(') ? setAsideUnder(LEASE, pod) : pod;
}

const podsOf = (names: string) => names.split(' ').map((name) => podOf(name));
const namesOf = (pods: any[]) => pods.map(({ metadata }) => metadata.name).join(' ');
const isNew = (pod: any) => pod.metadata.labels.version === '2';
const boundsOf = (replicas = 3, surge = 1, size = 3) => ({
  replicas,
  keepOld: size - replicas,
  minAvailable: size,
  maxTotal: size + surge,
  wholeSteps: false,
  oldGoneFirst: false,
});

function observe(names: string, places = 3) {
  const pods = podsOf(names);
  const set = { ...SET, status: { desiredNumberScheduled: places, currentNumberScheduled: places } };
  return observationOf({ set, pods, revisions: [], isNew }, lineUpNodes(set, pods, isNew, []));
}

test('a pod that is set aside has another controller, is still found, and comes back as it was', () => {
  const pod = podOf('a1');
  const aside = setAsideUnder(LEASE, pod);
  expect([controllerOf(aside)?.uid, ownerUidOf(aside), handedBack(aside, SET)]).toEqual(['lease', 'set', pod]);
});

test.for([
  ['the first node', 'b1 a1 c1', [3, 1], {}, '', 'a1'],
  ['an unready pod first', 'a1 b1? c1', [3, 1], {}, '', 'b1?'],
  ['two nodes at once', 'a1 b1 c1', [3, 2], { surge: 2 }, '', 'a1 b1'],
  ['a repeated attempt', '(a1) b1 c1', [3, 1], {}, '', ''],
  ['never above the ceiling', '(a1) a2? b1 c1', [3, 2], {}, '', ''],
  ['the node whose new pod is ready', '(a1) a2? (b1) b2 c1', [2, 2], { surge: 2 }, '(b1)', ''],
  ['a new pod that is still proving itself', '(a1) a2 b1 c1', [2, 1], { minReadySeconds: 90 }, '', ''],
  ['a pod that has failed since', '(a1) a2 b1 c1?', [2, 1], {}, 'c1?', ''],
  ['but not past the halt', '(a1) a2 b1 c1?', [2, 1], { halt: 1 }, '(a1)', ''],
  ['an unready pod that is set aside', '(a1?) a2? b2 c2', [0, 3], {}, '(a1?)', ''],
  ['a node that is still to get its pod', '(a1) b2 c2', [0, 3], {}, '', ''],
  ['a node that no longer matches', '(a1) b2 c2', [0, 2], { places: 2 }, '(a1)', ''],
] as [string, string, number[], any, string, string][])('a surge: %s', ([, pods, goal, options, stop, setAside]) => {
  const { places = 3, halt = places, surge, minReadySeconds = 0 } = options;
  const { old, new: fresh } = observe(pods, places);
  const sizes = { old: old[0]!.controller.spec.replicas, new: fresh!.controller.spec.replicas };
  const swapping = { oldPods: old[0]!.pods, newPods: fresh!.pods, sizes, minReadySeconds };
  const swaps = swapsTo({ old: goal[0]!, new: goal[1]! }, swapping, boundsOf(halt, surge, places), NOW);
  expect([namesOf(swaps.stop), namesOf(swaps.setAside)]).toEqual([stop, setAside]);
});

test.for([
  ['(a1) a2 b1 c1', 'scale'],
  ['(a1) a2? b1 c1', 'wait'],
  // The counts allow a move here that no node does. Only a wait has a deadline.
  ['(a1) a2? b1 c1?', 'wait'],
])('on the way to a canary of 1, %s means %s', ([pods, kind]) => {
  const observation = { ...observe(pods!), size: { replicas: 1, keepOld: 2 } };
  const goal = { until: 'scaled', step: { old: 2, new: 1, needsReady: 0 } } as const;
  expect(judge(observation, { direction: 'forward', goal, bounds: boundsOf(1), settleMs: 0 }, NOW).kind).toBe(kind);
});

test.for([
  ['a1 b2', 1],
  ['(a1) a2? b2', 2],
  ['a2 a3? b2', 1],
] as const)('with the first pod of %s on a silent node, there are %i places', ([names, places]) => {
  const pods = podsOf(names);
  pods[0].status.conditions = [
    { type: 'Ready', status: 'False' },
    { type: 'ContainersReady', status: 'True' },
  ];
  expect(lineUpNodes({ ...SET, status: { desiredNumberScheduled: 2 } }, pods, isNew, []).places).toBe(places);
});

test.for([
  ['(a1) a2? (b1) c1', ''],
  ['(a2) a3? (b2) c2', '(a2) (b2)'],
  ['(a1) a3... (b1) b2', '(a1)'],
])('heading for version 2, the stray pairs of %s are "%s"', ([pods, stray]) => {
  expect(namesOf(strayPairs(podsOf(pods!), isNew).map(({ aside }) => aside))).toBe(stray);
});

test.for([
  ['(a1)', '(a1)', undefined],
  ['(a1) a2', '(a1)', 'a2'],
  ['(a1?) a2...', '(a1?)', 'a2...'],
  ['(a1?) a2', undefined, '(a1?)'],
])('dissolving %s hands back %s, and stops %s', ([pods, ...expected]) => {
  const { handBack, stop } = dissolution(pairsOf(podsOf(pods!))[0]!);
  expect([handBack?.metadata.name, stop?.metadata.name]).toEqual(expected);
});

test('a pod is not handed back beside one of the same second, which the controller might prefer', () => {
  const [aside, successor] = podsOf('(a1) a2?');
  successor.metadata.creationTimestamp = aside.metadata.creationTimestamp;
  expect(dissolution({ aside, successor })).toEqual({ stop: successor });
});

test.for([
  ['(a1) a2? b1 c1', 1, ''],
  ['(a1) b1 c1', 1, ''],
  ['(a1) a2 b2 c1', 1, '(a1)'],
  ['(a1) b2 c1', 1, '(a1)'],
  ['(a1) a2 (b1) b2? c2', 2, '(b1)'],
  ['(a1) a1? b2 c1', 1, '(a1)'],
  ['a2 (b2) b1? c1', 1, ''],
  ['(b2) b1? c1', 1, '(b2)'],
] as const)('of %s, a gate at %i gives up "%s"', ([pods, allowed, given]) => {
  expect(namesOf(pairsPast(podsOf(pods), isNew, allowed).map(({ aside }) => aside))).toBe(given);
});

test.for([
  ['a2 b2 c2', 'c2 b2', '', 'c2'],
  ['a2 b2 c2?', 'c2?', 'c2?', ''],
  ['a2 b2 (c2) c1?', 'b2', '', ''],
  ['a2 b1 (c2) c1', '', '(c2)', ''],
])('putting back %s, with the surplus "%s", stops "%s" and sets aside "%s"', ([pods, surplus, ...expected]) => {
  const { stop, setAside } = swapsBack(podsOf(pods!), isNew, surplus ? podsOf(surplus) : [], 1);
  expect([namesOf(stop), namesOf(setAside)]).toEqual(expected);
});

const OWN_SURGE = { maxSurge: 1, maxUnavailable: 0 };
const NO_SURGE = { maxSurge: 0, maxUnavailable: 1 };

test.for([
  [OWN_SURGE, {}, '10 to 11'],
  [OWN_SURGE, { maxUnavailable: 0 }, '10 to 11'],
  [OWN_SURGE, { maxUnavailable: 2 }, '8 to 10'],
  [OWN_SURGE, { minimumReplicas: 7 }, '7 to 10'],
  [OWN_SURGE, { updatePercent: -30 }, '7 to 10'],
  [OWN_SURGE, { maxSurge: 0 }, 'own maxUnavailable is 0'],
  [NO_SURGE, {}, '9 to 10'],
  [NO_SURGE, { maxSurge: '25%' }, '10 to 13'],
  [NO_SURGE, { maxSurge: 1, minimumReplicas: 10 }, '10 to 11'],
  [NO_SURGE, { updatePercent: 50 }, '10 to 15'],
  [NO_SURGE, { maxSurge: 1, maxUnavailable: 1 }, 'only one of them'],
  [NO_SURGE, { maxSurge: 1 }, "maxSurge 1 needs extra pods, but Rollward replaces a StatefulSet's", 'StatefulSet'],
] as [object, object, string, string?][])('with %j of its own, %j gives: %s', ([own, input, expected, kind]) => {
  const facts: any = {
    size: { replicas: 10, keepOld: 0 },
    start: { old: 10, new: 0 },
    sizeNow: 10,
    ready: 10,
    replacesPods: true,
    strategy: { type: 'rolling', ...own },
    template: {},
    inPlace: { kind: kind ?? 'DaemonSet', perNode: !kind, downNodes: [] },
  };
  const outcome = () => {
    try {
      const { minAvailable, maxTotal } = admit(input, facts).plan.bounds;
      return `${minAvailable} to ${maxTotal}`;
    } catch (thrown) {
      return (thrown as Problem).findings[0]!.message;
    }
  };
  expect(outcome()).toContain(expected);
});

const asking = (cpu: string) => ({ containers: [{ resources: { requests: { cpu } } }] });
const PORT = { containers: [{ ports: [{ containerPort: 80, hostPort: 80 }] }] };

test.for([
  [asking('2'), 'a1', 1, []],
  [asking('3'), 'a1', 1, ['Unschedulable']],
  [asking('2'), '(a1) a3', 1, []],
  [PORT, 'a1', 1, ['HostPortDeadlock']],
  [PORT, 'a1', 0, []],
  [{ affinity: ONE_PER_NODE }, 'a1', 1, ['AntiAffinityDeadlock']],
] as [object, string, number, string[]][])('two pods on a node of 4 cores, case %#', ([spec, old, surge, codes]) => {
  const node: any = {
    metadata: { name: 'a', labels: { 'kubernetes.io/hostname': 'a' } },
    status: { allocatable: { cpu: '4', pods: '10' }, conditions: [{ type: 'Ready', status: 'True' }] },
  };
  const oldPods = old.split(' ').map((name) => podOf(name, spec));
  const pod = podOf('a2', { ...spec, nodeName: undefined });
  const situation: any = {
    pod,
    oldPods,
    newPods: [],
    clusterPods: oldPods,
    pace: {},
    plan: { bounds: boundsOf(1, surge, 1) },
  };
  expect(checkEachNode(situation, [node]).map(({ code }) => code)).toEqual(codes);
});
