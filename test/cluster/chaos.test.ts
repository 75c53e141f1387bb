import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Crew, hireCrew } from '../chaos/crew.js';
import { type Draw, draw } from '../chaos/draw.js';
import { drawRelease, OLD_IMAGE } from '../chaos/draw-release.js';
import { drawRouted } from '../chaos/draw-routed.js';
import { replayHistories } from '../chaos/histories.js';
import { type Lab, openLab } from '../chaos/lab.js';
import { explain } from '../chaos/report.js';
import { runOnce } from '../chaos/run.js';
import type { Break } from '../chaos/sabotage.js';
import { ONE_BY_ONE, V2 } from '../support/workloads.js';

/** Between them: every kind, a bad version, and each fault of a process. */
const SEEDS = [8, 13, 17, 18, 20, 23, 26, 45];

const PLAIN: Draw = {
  seed: 0,
  kind: 'Deployment',
  size: 3,
  limits: ONE_BY_ONE,
  image: V2,
  steps: [],
  spec: {},
  faults: [],
  features: {},
};
/** The first scale-down stays in the network until the rollback is over. */
const OVERTAKEN: Draw = { ...PLAIN, faults: [{ type: 'late-write', write: 4, lastsMs: 120_000, abort: true }] };

/** No new pod exists until the first old ones have gone, so none can make up for a step that is too large. */
const OLD_FIRST: Draw = { ...PLAIN, kind: 'ReplicaSet', size: 4, limits: { updatePercent: -25 } };

/** It prunes a workload and moves a selector, and its worker is killed as it records the revision. */
const RELEASE_SEED = 1259;
/** Pods are replaced under the new configuration, and then the Job fails before their workload's turn. */
const EVICTED: Draw = {
  ...PLAIN,
  seed: 1,
  size: 2,
  faults: [{ type: 'pod-deleted', write: 1, aim: 'PUT configmaps', delayMs: 200, count: 4 }],
  release: {
    firstInstall: false,
    reader: { kind: 'Deployment', size: 2, limits: ONE_BY_ONE, image: OLD_IMAGE },
    movesSelector: false,
    jobExit: 1,
  },
};

/** A weighted Deployment of two pods, whose route is applied again as its first pod begins to drain. */
const ROUTED_SEED = 100_343;

// Servers of its own, since they are restarted.
let lab: Lab;
let crew: Crew;
beforeAll(async () => {
  lab = await openLab();
  crew = await hireCrew(lab);
});
afterAll(async () => {
  await crew.dismiss();
  await lab.close();
});

async function expectCaught(broken: Break, draw: Draw, promise: number, words: string) {
  const saboteurs = await hireCrew(lab, { size: 1, broken });
  try {
    const report = await runOnce(lab, saboteurs, draw, { settlingMs: 0 });
    const violation = { promise, message: expect.stringContaining(words) };
    expect(report.violations, explain(report, { events: true })).toContainEqual(violation);
  } finally {
    await saboteurs.dismiss();
  }
}

// By itself, since a run that starts while it restarts the API server is refused.
test('a few seeds keep the promises, and so does the run that exposes a broken fence', {
  concurrent: false,
}, async () => {
  const draws = [...SEEDS.map(draw), OVERTAKEN, drawRelease(RELEASE_SEED), EVICTED];
  const reports = await Promise.all(draws.map((drawn) => runOnce(lab, crew, drawn)));

  expect(
    reports.filter(({ violations }) => violations.length > 0).map((report) => explain(report, { events: true })),
  ).toEqual([]);
  expect(lab.outages).not.toEqual([]);
  const { replayed, faults } = await replayHistories(lab);
  expect(faults).toEqual([]);
  expect(replayed).toBeGreaterThan(SEEDS.length);
});

// Not among the seeds above: Traefik backs off for long after a restart of the API server.
test('a routed seed keeps the promises', async () => {
  const report = await runOnce(lab, crew, drawRouted(ROUTED_SEED));
  expect(report.violations, explain(report, { events: true })).toEqual([]);
  expect(report.hits.map(({ type }) => type)).toContain('route-reapplied');
});

test('the referee catches a worker whose fence is broken', () =>
  expectCaught('fence', OVERTAKEN, 4, 'still has "rollward/fence"'));

test('the referee catches a worker whose floor is broken', () =>
  expectCaught('floor', OLD_FIRST, 1, 'left 2 ready, below the floor of 3'));
