import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { readCorrection } from '../../src/cli/files/correction.js';
import { readPipelineSource } from '../../src/cli/files/pipeline-file.js';
import type { Problem } from '../../src/model/findings.js';
import { readPipeline } from '../../src/pipeline/read.js';

const folder = mkdtempSync(join(tmpdir(), 'rollward-pipeline-'));
afterAll(() => rmSync(folder, { recursive: true }));

function write(name: string, text: string) {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

async function read(text: string) {
  const source = await readPipelineSource({ filename: [write(`${randomUUID()}-p.yaml`, text)] });
  return { ...source, input: source.input as any, pipeline: readPipeline(source.input, 'home', source.locate) };
}

const faultsOf = (text: string) =>
  read(text).then(
    () => 'no fault',
    (thrown: unknown) => (thrown as Problem).findings.map(({ message, remedy }) => `${message} ${remedy}`).join('\n'),
  );

const ROLL = 'rollout: {target: deploy/web, image: "web:v2"}';
const stages = (...lines: string[]) => `name: up\nstages:\n${lines.map((line) => `  - {${line}}\n`).join('')}`;
const object = (kind: string, name: string, annotations = {}, rest = {}) =>
  `${JSON.stringify({ apiVersion: kind === 'Job' ? 'batch/v1' : 'v1', kind, metadata: { name, annotations }, ...rest })}\n`;
const deployment = (name: string) =>
  object(
    'Deployment',
    name,
    {},
    {
      apiVersion: 'apps/v1',
      spec: {
        selector: { matchLabels: { app: name } },
        template: { metadata: { labels: { app: name } }, spec: { containers: [{ name: 'app', image: 'web:v2' }] } },
      },
    },
  );
const SECRET = object('Secret', 'key', {}, { stringData: { password: 'hunter2' } });

describe('a pipeline file', () => {
  it('is sorted by its needs, with defaults filled in', async () => {
    const { pipeline } = await read(
      stages(
        `name: b, needs: [a], clusters: [{name: us, wave: 2}, eu], soak: 1h, ${ROLL}`,
        `name: a, window: {days: [monday], from: 9:00, to: 16:00}, ${ROLL}`,
      ),
    );
    expect(pipeline).toMatchObject({ name: 'up', concurrency: 4, onFailure: 'hold', dryRun: false });
    expect(pipeline.stages).toMatchObject([
      {
        name: 'a',
        index: 1,
        placements: [{ cluster: 'home' }],
        window: { days: ['Mon'], from: '09:00', to: '16:00', timeZone: 'UTC' },
      },
      {
        name: 'b',
        soakMs: 3_600_000,
        placements: [
          { cluster: 'eu', wave: 1 },
          { cluster: 'us', wave: 2 },
        ],
      },
    ]);
  });

  it.each([
    [`name: b, needs: [b], ${ROLL}`, 'cycle: b -> b'],
    [`name: b, needs: [firs], ${ROLL}`, 'Did you mean first?'],
    [`name: first, ${ROLL}`, 'stage name first is repeated'],
    [`name: b, approval: go, ${ROLL}`, 'gate name go is repeated'],
    [`name: b, clusters: [eu, {name: eu}], ${ROLL}`, 'cluster name eu is repeated'],
    [`name: b, window: {from: "09:00", to: 9:00}, ${ROLL}`, 'never opens'],
    [`name: b, window: {days: [], from: 09:00, to: 10:00}, ${ROLL}`, 'never opens'],
    [`name: b, window: {from: 09:00, to: 960}, ${ROLL}`, 'in quotes'],
    [`name: b, window: {from: 09:00, to: 10:00, timeZone: Europe/Berln}, ${ROLL}`, 'a known time zone'],
    [`name: b, clusters: [eu, us], soak: 1h, ${ROLL}`, 'only one wave'],
    [`name: b, need: [first], ${ROLL}`, 'Did you mean needs?'],
    ['name: b', 'does nothing'],
    ['name: b, rollout: {target: deploy/web, restart: true, dryRun: true}', 'dryRun cannot be given'],
    ['name: b, schedulerUpgrade: {target: deploy/s, to: 1.20, image: s}', 'in quotes'],
    [`name: b, clusters: [{name: us, with: {maxSurg: 1}}], ${ROLL}`, 'Stage b on us: Unknown field "maxSurg"'],
    ['name: b, apply: {manifests: [gone.yaml]}', 'Cannot read'],
  ])('is refused, with the line, for %s', async (stage, fault) => {
    const faults = await faultsOf(stages(`name: first, approval: go, ${ROLL}`, stage));
    expect(faults).toContain(fault);
    expect(faults).toContain('p.yaml:4: ');
  });

  it('shows a cycle without the stages that only lead to it', async () => {
    const chain = ['a, needs: [b]', 'b, needs: [c]', 'c, needs: [d]', 'd, needs: [b]'];
    expect(await faultsOf(stages(...chain.map((stage) => `name: ${stage}, ${ROLL}`)))).toContain(
      'cycle: b -> c -> d -> b.',
    );
  });

  it('takes a chain of 1,000 children, and no more children or bytes than its limits', () => {
    const rollout = { target: 'deploy/web', restart: true };
    const chain = Array.from({ length: 1000 }, (_, n) => ({
      name: `s${n}`,
      needs: n < 999 ? [`s${n + 1}`] : [],
      rollout,
    }));
    expect(readPipeline({ stages: chain }, 'home').stages[0]?.name).toBe('s999');
    const wider = [{ ...chain[0], clusters: ['eu', 'us'] }, ...chain.slice(1)];
    expect(() => readPipeline({ stages: wider }, 'home')).toThrow('the limit is 1000');
    expect(() => readPipeline({ stages: chain, reason: 'x'.repeat(2 ** 20) }, 'home')).toThrow('the limit is 1024 KiB');
  });

  it('is the same request whoever sends it', () => {
    const digestOf = (more: object) =>
      readPipeline({ stages: [{ name: 'a', rollout: { target: 'deploy/web', restart: true } }], ...more }, 'home')
        .digest;
    expect(digestOf({ actor: 'kim', reason: 'why', concurrency: '4' })).toBe(digestOf({}));
    expect(digestOf({ namespace: 'shop' })).not.toBe(digestOf({}));
  });

  it('takes in the files and folders that it names, and places a fault in its own file', async () => {
    write('config/a.yaml', object('ConfigMap', 'a') + object('ConfigMap', 'b'));
    write('web.yaml', deployment('web'));
    const { input } = await read(
      stages(
        `name: a, apply: {manifests: [config, ${object('Service', 'c').trim()}]}`,
        'name: b, rollout: {manifest: web.yaml}',
      ),
    );
    expect(input.stages[0].apply.manifests.map(({ metadata }: any) => metadata.name)).toEqual(['a', 'b', 'c']);
    expect(input.stages[1].rollout.manifest.kind).toBe('Deployment');

    write('mixed.yaml', object('ConfigMap', 'a') + SECRET);
    const faults = await faultsOf(stages('name: a, apply: {manifests: [config, mixed.yaml]}'));
    expect(faults).toContain('mixed.yaml:2: ');
    expect(faults).not.toContain('hunter2');
  });
});

describe('plain manifests', () => {
  it('become the stages of a Helm upgrade', async () => {
    const hook = (name: string, events: string, weight = '0') =>
      object('ConfigMap', name, { 'helm.sh/hook': events, 'helm.sh/hook-weight': weight });
    const { input, findings } = await read(
      [
        hook('after', 'post-upgrade'),
        deployment('web'),
        hook('second', 'pre-install, pre-upgrade'),
        hook('first', 'pre-upgrade', '-5'),
        hook('probe', 'test'),
        object('Service', 'web'),
        deployment('api'),
      ].join(''),
    );
    expect(input.name).toBe('web');
    expect(input.stages.map(({ name, needs, apply }: any) => [name, needs, apply?.manifests[0].metadata.name])).toEqual(
      [
        ['pre-upgrade', [], 'first'],
        ['pre-upgrade-2', ['pre-upgrade'], 'second'],
        ['objects', ['pre-upgrade-2'], 'web'],
        ['deployment-web', ['objects'], undefined],
        ['deployment-api', ['objects'], undefined],
        ['post-upgrade', ['deployment-web', 'deployment-api'], 'after'],
      ],
    );
    expect(findings).toMatchObject([{ code: 'NotApplied', message: expect.stringContaining('configmap/probe') }]);
  });
});

describe("a retry's correction", () => {
  it('merges flags over a file, and keeps versions as text', async () => {
    const options = {
      with: write('fix.yaml', 'images: {a: "a:1", b: "b:1"}'),
      set: ['images.b=b:2', 'to=1.20', 'force=true', 'steps=null'],
    };
    expect((await readCorrection(options)).fields).toEqual({
      images: { a: 'a:1', b: 'b:2' },
      to: '1.20',
      force: true,
      steps: null,
    });
  });

  it.each(['manifests', 'manifets'])("is not sent with a Secret's values under %s", async (field) => {
    await expect(readCorrection({ with: write(`${field}.yaml`, `${field}: [${SECRET.trim()}]`) })).rejects.toThrow(
      /secret/i,
    );
  });
});
