import { pathOfObject } from '../src/kubernetes/api.js';
import type { FindingCode } from '../src/model/findings.js';
import { ROLLWARD, startWorkerProcess } from '../src/sandbox/command.js';
import { findPrograms, KUBERNETES } from '../src/sandbox/programs.js';
import { run } from '../test/support/programs.js';
import { manifestOf } from '../test/support/workloads.js';
import type { Row } from './figures.js';
import type { Lab } from './lab.js';

const LIMIT_SECONDS = 30;
let serial = 0;

/** From the command to its exit, with default settings. Beside it, kubectl makes the same change to a twin. */
export async function badVersion(lab: Lab, runs: number, words: string, code: FindingCode): Promise<Row> {
  const worker = await startWorkerProcess(lab.env);
  const { kubectl } = await findPrograms(KUBERNETES);
  const image = `web:v2-${words}`;
  const times = { ours: [] as number[], theirs: [] as number[] };
  const reports = new Set<string>();

  const ours = async (target: string) => {
    const { json } = await run(process.execPath, [ROLLWARD, 'start', target, '--image', image, '-o', 'json'], lab.env);
    if (json.outcome !== 'rolled-back' || json.findings.find(({ severity }) => severity === 'error')?.code !== code)
      throw new Error(`Expected a rollback for ${code}: ${JSON.stringify(json)}`);
  };
  const theirs = async (target: string) => {
    await run(kubectl, ['set', 'image', target, `app=${image}`], lab.env);
    const status = await run(kubectl, ['rollout', 'status', target, `--timeout=${LIMIT_SECONDS}s`], lab.env);
    if (status.code !== 0 && !status.stderr.includes('timed out')) throw new Error(status.stderr);
    reports.add(status.code === 0 ? 'reports success' : 'names no cause before its timeout');
  };

  for (let round = 0; round < runs; round++) {
    const twins = { ours: await create(lab), theirs: await create(lab) };
    await lab.quiet();
    const started = performance.now();
    await Promise.all(
      (['ours', 'theirs'] as const).map(async (side) => {
        await { ours, theirs }[side](`deployment/${twins[side].metadata.name}`);
        times[side].push((performance.now() - started) / 1000);
      }),
    );
    for (const twin of Object.values(twins)) await lab.api.call({ method: 'DELETE', path: pathOfObject(twin) });
  }
  await worker.kill();
  return {
    work: `Name \`${words}\` as ${code}, and roll back`,
    unit: 's',
    ...times,
    peer: `\`kubectl rollout status\` ${[...reports].join(' or ')}`,
    limit: { worst: LIMIT_SECONDS },
  };
}

/** With no readiness probe, which is the harder case: an app that exits late is Ready until then. */
async function create(lab: Lab) {
  const name = `twin-${++serial}`;
  const image = `web:${name}`;
  const manifest = manifestOf('Deployment', { name, image, probe: false, labels: { name } });
  const ready = lab.whenReady(image, manifest.spec.replicas);
  const deployment = await lab.api.create({ ...manifest, metadata: { name, namespace: 'default' } });
  await ready;
  return deployment;
}
