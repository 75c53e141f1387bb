import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { budgetFloors } from '../../src/planning/preflight/budget.js';
import { amountsOf, parseQuantity } from '../../src/planning/preflight/pod-needs.js';
import { exclusion, keysThatSeparate } from '../../src/planning/preflight/selectors.js';

test.for([
  ['250m', 250],
  ['1.5', 1500],
  [2, 2000],
  ['1Ki', 1_024_000],
  ['1k', 1_000_000],
  ['1e3', 1_000_000],
  ['0.1', 100],
  ['2Gi', 2 ** 31 * 1000],
] as const)('the quantity %s is %i thousandths', ([text, thousandths]) => {
  expect(parseQuantity(text)).toBe(thousandths);
});

const asking = (cpu: number, more = {}) => ({ resources: { requests: { cpu: String(cpu) } }, ...more });
const SIDECAR = { restartPolicy: 'Always' };

test.for([
  [{ containers: [asking(1), asking(2)] }, 3],
  [{ containers: [asking(1)], initContainers: [asking(4), asking(2)] }, 4],
  [{ containers: [asking(1)], initContainers: [asking(2, SIDECAR), asking(4)] }, 6],
  [{ containers: [asking(3)], initContainers: [asking(4), asking(2, SIDECAR)] }, 5],
  [{ containers: [asking(1)], overhead: { cpu: '1' } }, 2],
] as [object, number][])("a pod's effective request, case %#", ([spec, cpu]) => {
  expect(amountsOf({ spec } as any, 'requests')).toEqual({ cpu: cpu * 1000 });
});

const TAINTED: any = {
  metadata: { name: 'n', labels: { cores: '8' } },
  spec: { taints: [{ key: 'gpu', value: 'a', effect: 'NoSchedule' }] },
};
const requiring = (...nodeSelectorTerms: object[]) => ({
  tolerations: [{ operator: 'Exists' }],
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
});

test.for([
  [{}, 'tainted gpu'],
  [{ tolerations: [{ key: 'gpu', value: 'a' }] }, undefined],
  [{ tolerations: [{ key: 'gpu', value: 'b' }] }, 'tainted gpu'],
  [{ tolerations: [{ key: 'gpu', operator: 'Exists', effect: 'NoExecute' }] }, 'tainted gpu'],
  [requiring({ matchExpressions: [{ key: 'cores', operator: 'Gt', values: ['4'] }] }), undefined],
  [
    requiring({ matchExpressions: [{ key: 'cores', operator: 'Lt', values: ['4'] }] }),
    'not matching its node affinity',
  ],
  [requiring({}, { matchFields: [{ key: 'metadata.name', operator: 'In', values: ['n'] }] }), undefined],
  [requiring({}), 'not matching its node affinity'],
] as [object, string | undefined][])('whether a node is ruled out, case %#', ([spec, why]) => {
  expect(exclusion({ spec } as any, TAINTED)).toBe(why);
});

test.for([
  [{}, 'shop', ['host']],
  [{}, 'blog', []],
  [{ namespaceSelector: {} }, 'blog', ['host']],
  [{ namespaceSelector: { matchLabels: { team: 'a' } } }, 'blog', []],
  [{ matchLabelKeys: ['hash'] }, 'shop', []],
] as [object, string, string[]][])('anti-affinity with %j against a pod in %s', ([more, namespace, keys]) => {
  const term = { topologyKey: 'host', labelSelector: { matchLabels: { app: 'web' } }, ...more };
  const ours: any = {
    metadata: { namespace: 'shop', labels: { app: 'web', hash: 'new' } },
    spec: { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } },
  };
  const theirs: any = { metadata: { namespace, labels: { app: 'web', hash: 'old' } } };
  expect([keysThatSeparate(ours, theirs), keysThatSeparate(theirs, ours)]).toEqual([keys, keys]);
});

test.for([
  [{ minAvailable: 3 }, 0, 0, 3],
  [{ minAvailable: '50%' }, 0, 0, 3],
  [{ maxUnavailable: '50%' }, 0, 0, 2],
  [{ maxUnavailable: 1 }, 2, 0, 4],
  [{ maxUnavailable: 1 }, 1, 1, 5],
  [{ minAvailable: 3 }, 2, 0, 1],
] as [object, number, number, number][])(
  'a budget of %j over 5 pods, with %i ready and %i unready others, has the floor %i',
  ([spec, ready, unready, floor]) => {
    const pods = (length: number, status: string): any[] =>
      Array.from({ length }, (_, index) => ({
        metadata: { uid: `${status}${length}${index}` },
        status: { conditions: [{ type: 'Ready', status }] },
      }));
    const own = pods(5, 'True');
    const budget: any = { metadata: { name: 'b' }, spec: { selector: {}, ...spec } };
    expect(budgetFloors([budget], [...own, ...pods(ready, 'True'), ...pods(unready, 'False')], own, 5)).toMatchObject([
      { floor },
    ]);
  },
);

test('docs/reference/findings.md has a row for each finding code, and no other', () => {
  const [declaration = ''] =
    /export type FindingCode =[^;]+;/.exec(readFileSync('src/model/findings.ts', 'utf8')) ?? [];
  const codes = [...declaration.matchAll(/'(\w+)'/g)].map(([, code]) => code);
  const rows = [
    ...readFileSync('docs/reference/findings.md', 'utf8').matchAll(/^\| `(\w+)` +\|[^|]+\|[^|]+\|[^|]+\|$/gm),
  ].map(([, code]) => code);
  expect(codes.length).toBeGreaterThan(30);
  expect(rows.sort()).toEqual(codes.sort());
});
