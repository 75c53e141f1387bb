import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseRequest } from '../../src/model/request.js';
import { sizeAt } from '../../src/planning/scaling/halts.js';
import { objectionTo } from '../../src/planning/routing/acceptance.js';
import { chooseLabels, objectionsToDrain } from '../../src/planning/routing/drain.js';
import { checkPolicies } from '../../src/planning/routing/policies.js';
import { copiesOf, isSplit, split, unsplit, withoutSplits } from '../../src/planning/routing/rules.js';
import { settleRouting } from '../../src/planning/routing/settings.js';
import { isContested, leastWeight, nextRouted, weightFor } from '../../src/planning/routing/weights.js';
import { copyOf } from '../../src/traffic/gateway/copies.js';
import { checkLoadBalancer } from '../../src/traffic/service-selector/pins.js';
import { unpinned } from '../../src/traffic/service-selector/stale.js';

const SEEDED = { seed: 18, numRuns: 300 };
const route = (rules, more = {}): any => ({
  kind: 'HTTPRoute',
  metadata: { name: 'web', namespace: 'shop', generation: 2, annotations: {} },
  spec: { parentRefs: [{ name: 'edge' }], rules },
  ...more,
});
const header = { name: 'X-Canary', value: 'yes' };

test.for([
  [3, 0, 3, 1],
  [3, 5, 3, 1],
  [3, 50, 2, 2],
  [3, 95, 1, 3],
  [3, 100, 0, 3],
  [4, 25, 3, 1],
  [1, 50, 1, 1],
  [0, 50, 0, 0],
])('%i pods at weight %i are %i old and %i new', ([replicas, weight, keepOld, fresh]) => {
  expect(sizeAt({ weight: weight! }, { replicas: replicas!, keepOld: 0 })).toMatchObject({ keepOld, replicas: fresh });
});

test('the pods of a halt carry exactly its weight, and neither side more than its pods can', () => {
  const halts = fc.property(fc.integer({ min: 1, max: 500 }), fc.integer({ min: 0, max: 100 }), (size, weight) => {
    const { keepOld, replicas } = sizeAt({ weight }, { replicas: size, keepOld: 0 });
    expect(weightFor(weight, { old: keepOld, new: replicas }, size)).toBe(weight);
    expect(leastWeight(keepOld, size)).toBeLessThanOrEqual(weight);
    expect([size, size + 1]).toContain(keepOld + replicas);
  });
  fc.assert(halts, SEEDED);
});

test.for([
  ['no ready canary', 50, 2, 0, 0],
  ['half of the canaries', 50, 3, 1, 25],
  ['both sides short', 75, 1, 2, 66],
  ['an old pod lost at a gate', 5, 1, 1, 5],
  ['no old pod left', 5, 0, 1, 100],
] as const)('the weight of four pods with %s', ([, asked, old, fresh, weight]) => {
  expect(weightFor(asked, { old, new: fresh }, 4)).toBe(weight);
});

test('a side gains its first traffic only after the propagation, and loses it at once', () => {
  let routed: any = { version: 1, asked: 25, headers: [header], canary: 'b', servingSince: {}, weights: [] };
  const at = (now: number, old: number, fresh: number) => {
    const next = nextRouted(routed, {
      ready: { old, new: fresh },
      listed: { old, new: fresh },
      size: 4,
      propagationMs: 10,
      now,
    });
    ({ routed } = next);
    return [routed.shares?.weight, routed.shares?.headers.length, next.isEarly];
  };
  expect([at(0, 4, 0), at(10, 4, 0), at(20, 4, 1), at(30, 3, 1), at(31, 3, 0), at(32, 3, 1)]).toEqual([
    [undefined, undefined, true],
    [0, 0, false],
    [0, 0, true],
    [25, 1, false],
    [0, 0, false],
    [0, 0, true],
  ]);
  routed = { ...routed, asked: 100, back: true };
  expect([at(50, 0, 4), at(51, 1, 4), at(61, 1, 4), at(62, 4, 1)].map(([weight]) => weight)).toEqual([100, 100, 75, 0]);
});

const backends = fc.array(
  fc.record({
    name: fc.constantFrom('web', 'web', 'api'),
    port: fc.constantFrom(80, 81),
    weight: fc.integer({ min: 0, max: 300 }),
    namespace: fc.constantFrom(undefined, 'shop', 'other'),
  }),
  { maxLength: 4 },
);
const matches = fc.constantFrom(
  [{ path: { value: '/' } }],
  [{ path: { value: '/a' }, queryParams: [{ name: 'q' }] }],
  [{ path: { value: '/' }, headers: [{ type: 'Exact', ...header }] }],
);
const rules = fc.array(fc.record({ matches, backendRefs: backends, filters: fc.constant([{ type: 'Any' }]) }), {
  minLength: 1,
  maxLength: 4,
});
const shares = fc.record({
  weight: fc.integer({ min: 0, max: 100 }),
  headers: fc.subarray([header, { name: 'b', value: '1' }]),
  hasCanary: fc.constant(true),
});
const isWeb = ({ name, namespace }) => name === 'web' && namespace !== 'other';

test("a split gives the canary its part of the Service's share in every rule, and can be undone exactly", () => {
  const splits = fc.property(rules, shares, (own, asked) => {
    fc.pre(own.some(({ backendRefs }) => backendRefs.some(isWeb)));
    const written = split(route(own), 'web', asked);
    const total = (list, test: (backend: any) => boolean = () => true) =>
      list.filter(test).reduce((sum, { weight }) => sum + weight, 0);
    for (const [at, { backendRefs: before }] of own.entries()) {
      const after = written.spec.rules![at]!.backendRefs!;
      expect(after.every(({ weight }) => Number.isInteger(weight))).toBe(true);
      const canary = total(after, ({ name }) => name === 'web-rollward-canary');
      expect(100 * canary * total(before)).toBe(asked.weight * total(before, isWeb) * total(after));
    }
    expect(unsplit(written, 'web')).toEqual(route(own));
  });
  fc.assert(splits, SEEDED);
});

test.for([
  ['a rule each', [['web'], ['api']], [header]],
  ['one rule', [['web', 'api'], ['web']], []],
] as const)("two rollouts with %s leave each other's split alone, and the route as it was", ([, names, headers]) => {
  const own = route(
    names.map((rule, at) => ({
      matches: [{ path: { value: `/${at}` } }],
      backendRefs: rule.map((name) => ({ name, weight: 1 })),
    })),
  );
  const sharesAt = (weight: number) => ({ weight, headers: [...headers], hasCanary: true });
  const move = (from, service: string, weight: number) => split(unsplit(from, service), service, sharesAt(weight));
  const both = move(move(move(own, 'web', 5), 'api', 7), 'web', 33);
  expect([
    isSplit(both, 'web', sharesAt(33)),
    isSplit(both, 'api', sharesAt(7)),
    isSplit(both, 'api', sharesAt(8)),
  ]).toEqual([true, true, false]);
  expect(isSplit(unsplit(both, 'web'), 'api', sharesAt(7))).toBe(true);
  for (const ended of [unsplit(unsplit(both, 'web'), 'api'), unsplit(unsplit(both, 'api'), 'web'), withoutSplits(both)])
    expect(ended).toEqual(own);
});

test('ready pods that their Service does not list yet are waited for', () => {
  const routed: any = { asked: 25, headers: [], servingSince: { old: 0 }, shares: { weight: 0 }, weights: [] };
  const next = nextRouted(routed, {
    ready: { old: 3, new: 1 },
    listed: { old: 3, new: 0 },
    size: 3,
    propagationMs: 0,
    now: 9,
  });
  expect([next.routed.shares?.weight, next.isEarly]).toEqual([0, true]);
});

test.for([
  [[0, 5, 10], false],
  [[0, 5, 10, 15], true],
  [[0, 600, 1200, 1800], false],
] as const)('a route that is put back at the seconds %j', ([seconds, contested]) => {
  expect(isContested({ overwrittenAt: seconds.map((second) => second * 1000) } as any)).toBe(contested);
});

test('an edit of a split route outlasts it, and a route that was applied anew keeps its weights', () => {
  const own = [{ backendRefs: [{ name: 'web', weight: 1 }] }];
  const written: any = split(route(own), 'web', { weight: 5, headers: [header], hasCanary: true });
  written.spec.rules[0].timeouts = { request: '1s' };
  expect(unsplit(written, 'web').spec.rules).toEqual([{ ...own[0], timeouts: { request: '1s' } }]);
  const applied = [{ backendRefs: [{ name: 'web', weight: 100 }] }];
  expect(unsplit({ ...written, spec: route(applied).spec }, 'web')).toEqual(route(applied));
});

test("a header rule keeps the rule's matches and filters, and takes no request from a rule with a query parameter", () => {
  const own = [
    { name: 'main', matches: [{ path: { value: '/a' } }], filters: [{ type: 'Auth' }], backendRefs: [{ name: 'web' }] },
    { matches: [{ path: { value: '/a' }, queryParams: [{ name: 'q' }] }], backendRefs: [{ name: 'search' }] },
  ];
  const headers = [{ type: 'Exact', ...header }];
  expect(split(route(own), 'web', { weight: 0, headers: [header], hasCanary: true }).spec.rules?.slice(2)).toEqual([
    {
      matches: [{ path: { value: '/a' }, headers }],
      filters: [{ type: 'Auth' }],
      backendRefs: [{ name: 'web-rollward-canary' }],
    },
    { matches: [{ ...own[1]!.matches[0], headers }], backendRefs: [{ name: 'search' }] },
  ]);
});

test("a copy has a valid name, no outside address, and none of its Service's owners", () => {
  const [a, b] = ['a', 'b'].map((last) => copiesOf('x'.repeat(62) + last).old);
  expect([a!.length, a === b]).toEqual([63, false]);
  const annotations = {
    'meta.helm.sh/release-name': 'shop',
    'argocd.argoproj.io/tracking-id': 'x',
    'traefik.io/service.nativelb': 'true',
  };
  const service: any = {
    metadata: { name: 'web', labels: { app: 'web' }, annotations },
    spec: {
      type: 'LoadBalancer',
      clusterIP: '10.0.0.1',
      selector: { app: 'web' },
      ports: [{ port: 80, nodePort: 30_000 }],
    },
  };
  const { metadata, spec } = copyOf(service, { service: 'web', label: 'hash' } as any, 'new', 'b');
  expect(spec).toEqual({ selector: { app: 'web', hash: 'b' }, ports: [{ port: 80 }] });
  expect([Object.keys(metadata.annotations!), metadata.labels?.app]).toEqual([
    ['traefik.io/service.nativelb', 'rollward/copy-v1'],
    undefined,
  ]);
});

test.for([
  [undefined, false],
  [{ status: 'True', observedGeneration: 1 }, false],
  [{ status: 'False', observedGeneration: 2 }, true],
  [{ status: 'True', observedGeneration: 2 }, undefined],
] as const)('a route whose Accepted is %j', ([accepted, isRefusal]) => {
  const parents = [
    { parentRef: { name: 'edge', namespace: 'shop' }, conditions: accepted && [{ type: 'Accepted', ...accepted }] },
  ];
  expect(objectionTo(route([], { status: { parents } }))?.isRefusal).toBe(isRefusal);
});

test.for([
  [{ targetRefs: [{ kind: 'Service', name: 'web' }] }, false, 1],
  [{ targetRefs: ['web', ...Object.values(copiesOf('web'))].map((name) => ({ kind: 'Service', name })) }, false, 0],
  [{ host: 'web.shop.svc.cluster.local' }, false, 1],
  [{ host: 'web.other' }, false, 0],
  [{ targetRef: { kind: 'HTTPRoute', name: 'web' } }, true, 0],
  [{ targetRef: { kind: 'HTTPRoute', name: 'web', sectionName: 'admin' } }, false, 0],
  [{ targetRef: { kind: 'HTTPRoute', name: 'web', sectionName: 'admin' } }, true, 1],
] as const)('a policy with %j, with a header step: %s', ([spec, copiesRules, errors]) => {
  expect(
    checkPolicies([{ kind: 'Policy', metadata: { name: 'p' }, spec } as any], route([]), 'web', copiesRules),
  ).toHaveLength(errors);
});

const named = (spec: object, namespace = 'shop'): any => ({ metadata: { name: 'x', namespace }, spec });
const byApp = { matchLabels: { app: 'web' } };
const around = (more = {}) => ({
  namespace: 'shop',
  versions: [{ app: 'web', tier: 'front', 'pod-template-hash': 'a' }],
  controllers: [{ matchLabels: { app: 'web', 'pod-template-hash': 'a' } }],
  services: [named({ selector: { app: 'web' } })],
  ...{ pods: [], budgets: [], policies: [], claims: [], ...more },
});

test('a drain takes a label that nothing else needs, and one that frees the pod from its controller', () => {
  const services = [named({ selector: { app: 'web', tier: 'front' } })];
  expect(chooseLabels(around()).labels).toEqual(['app']);
  expect(chooseLabels(around({ services, budgets: [named({ selector: byApp })] })).labels).toEqual([
    'tier',
    'pod-template-hash',
  ]);
});

test.for([
  [{ budgets: [named({ selector: byApp })] }, 'PodDisruptionBudget x'],
  [{ policies: [named({ podSelector: byApp })] }, 'NetworkPolicy x'],
  [
    { policies: [named({ podSelector: {}, egress: [{ to: [{ podSelector: byApp, namespaceSelector: {} }] }] }, 'db')] },
    'NetworkPolicy db/x',
  ],
  [{ policies: [named({ podSelector: byApp, ingress: [{ from: [{ podSelector: byApp }] }] }, 'db')] }, undefined],
  [{ policies: [named({ podSelector: {} })] }, undefined],
  [{ pods: [named({ containers: [{ name: 'istio-proxy' }] })] }, 'service mesh'],
  [{ claims: [named({ accessModes: ['ReadWriteOnce'] })] }, 'one writer'],
  [{ claims: [named({ accessModes: ['ReadWriteMany'] })] }, undefined],
] as const)('a drain beside %j', ([more, why]) => {
  expect(objectionsToDrain(['app'], around(more)).map(({ message }) => message)).toEqual(
    why ? [expect.stringContaining(why)] : [],
  );
});

const traffic = { httpRoute: 'web' };
test.for([
  [{ steps: [{ weight: 5 }] }, 'needs a route'],
  [{ traffic: {} }, 'traffic has nothing'],
  [{ traffic: { ...traffic, grpcRoute: 'web' } }, 'httpRoute and grpcRoute'],
  [{ traffic, steps: [{ percent: 5 }] }, 'follow the weight'],
  [{ traffic, steps: [{ weight: 50 }, { weight: 5 }] }, 'goes back'],
  [{ traffic, steps: [{ weight: 101 }] }, 'steps[0].weight'],
  [{ traffic, steps: [{ header: { name: 'a b', value: 'c' } }] }, 'header.name'],
  [{ traffic, steps: [{ header: { name: 'a', value: 'c\r\nd: e' } }] }, 'header.value'],
  [{ traffic, maxUnavailable: 1 }, 'no meaning with traffic'],
  [{ traffic, blueGreen: { activeService: 'web' } }, 'no meaning with blue-green'],
] as const)('refuses the input %j', ([input, message]) => {
  expect(() => parseRequest({ target: 'deployment/web', restart: true, ...input })).toThrow(message);
});

test.for([
  [{ drain: 1 }, { inPlace: { kind: 'StatefulSet' } }, 'drain needs a controller for each version'],
  [{ traffic }, { inPlace: { kind: 'DaemonSet' } }, 'traffic needs a controller for each version'],
  [{ traffic }, { strategy: { type: 'recreate' } }, 'Recreate'],
  [{ traffic }, { strategy: { type: 'rolling', maxSurge: 0 } }, 'needs a surge'],
] as const)('refuses %j for %j', ([settings, facts, message]) => {
  expect(() => settleRouting(settings, { replacesPods: true, ...facts } as any)).toThrow(message);
});

test('a copy of a Service is not taken for one that blue-green has narrowed', () => {
  const copy = copyOf(
    named({ selector: { app: 'web' } }),
    { service: 'web', label: 'pod-template-hash' } as any,
    'old',
    'a',
  );
  copy.metadata.annotations!['rollward/fence'] = 'lock/1/1';
  expect(unpinned(copy)).toEqual(copy);
});

test("blue-green warns of a load balancer's readiness gate, and of no other", () => {
  const findings = (conditionType: string) =>
    checkLoadBalancer({ active: 'web' } as any, [named({ readinessGates: [{ conditionType }] })]).length;
  expect(
    ['target-health.elbv2.k8s.aws/k8s-web', 'cloud.google.com/load-balancer-neg-ready', 'example.com/warm'].map(
      findings,
    ),
  ).toEqual([1, 1, 0]);
});
